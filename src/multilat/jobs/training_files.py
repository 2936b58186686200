"""Read a file to learn from: whole or streamed, with the column kinds that the user gave."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from multilat.data import streams
from multilat.data.dataset import Dataset
from multilat.data.layout import ColumnType, Layout
from multilat.data.names import match_names
from multilat.data.options import Options
from multilat.data.reading import read_files
from multilat.data.shards import Shards, open_shards
from multilat.data.sources import File, blaming, find_files
from multilat.linalg.memory import budget_in_bytes

_WHOLE_SHARE = 1 / 8  # of the budget; the fit needs the rest
_TYPES: dict[str, ColumnType] = {
    "number": "number",
    "boolean": "boolean",
    "date": "date",
    "image": "image",
}


def open_training(source: str, memory: str | float | None, **settings: Any) -> Dataset | Shards:
    """All the rows if they take little of the budget, and otherwise shards to stream."""
    limit = budget_in_bytes(memory) * _WHOLE_SHARE
    source, options = rereadable(source), Options(**settings)
    files = find_files(source, options)
    if hasattr(files[0].reader, "parts") and sum(_size(file, options) for file in files) > limit:
        return open_shards(source, memory=memory, **settings)
    return read_files(files, options)


def rereadable(source: str) -> str:
    """A named pipe can be opened only once, so its contents go to a file."""
    return str(streams.pipe(Path(source))) if Path(source).is_fifo() else source


def types_for(kinds: Mapping[str, str]) -> dict[str, ColumnType]:
    """How to read columns of these kinds. Categories, texts and ids stay as they are written."""
    return {name: _TYPES.get(kind, "string") for name, kind in kinds.items()}


def spelled_as_in(layout: Layout, kinds: Mapping[str, str]) -> dict[str, str]:
    """The reader forgives a name's case and spaces, but an estimator does not."""
    spelling = match_names(kinds, layout.columns)
    return {spelling.get(name, name): kind for name, kind in kinds.items()}


def _size(file: File, options: Options) -> int:
    with blaming(file.name):
        return file.reader.size_bytes(file.path, options)
