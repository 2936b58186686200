"""Read data of any size, a block of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from multilat.data import streams
from multilat.data.contents import Table
from multilat.data.dataset import Dataset
from multilat.data.layout import Layout
from multilat.data.notes import merge_notes
from multilat.data.options import Options
from multilat.data.reading import interpret, read_files
from multilat.data.sources import File, Source, blaming, find_files
from multilat.errors import MultilatError


@dataclass(frozen=True)
class _Part:
    """Called, it reads one shard. Other processes can unpickle and call it."""

    file: File
    tables: Callable[[], Iterator[Table]]
    options: Options

    def __call__(self) -> Iterator[Dataset]:
        options = self.options
        with blaming(self.file.name):
            for table in self.tables():
                block = interpret(table, options)
                options = _knowing(options, block.label_names)
                if len(block) or block.notes:
                    yield block


@dataclass(frozen=True)
class Shards:
    """Blocks of rows with the same features, in file order. It can be iterated many times.

    `layout` names the labels of the first block; later blocks may add others. `notes` start as the
    first block's, and after a full pass they cover all rows.
    """

    layout: Layout
    size_bytes: int
    parts: list[Callable[[], Iterator[Dataset]]]
    notes: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Dataset]:
        notes: list[str] = []
        names: dict[str, None] = {}
        for part in self.parts:
            if isinstance(part, _Part):
                part = replace(part, options=_knowing(part.options, list(names)))
            for block in part():
                notes = merge_notes(notes + block.notes)
                names |= dict.fromkeys(block.label_names)
                if len(block):
                    yield block
        self.notes[:] = notes


def open_shards(
    source: Source, labels: str | Sequence[str] | None = None, **settings: Any
) -> Shards:
    """Open a file or a folder of shards. The arguments are those of `read_dataset`.

    The first block settles the columns' types and the labels' form, unless `like` does.
    """
    options = Options(labels, **settings)
    files = find_files(source, options)
    if not hasattr(files[0].reader, "parts"):
        whole = read_files(files, options)
        return Shards(whole.layout, _size_in_memory(whole), [partial(_only, whole)], whole.notes[:])

    parts, size = [], 0
    for file in files:
        file = replace(file, path=file.path.absolute())  # a worker may start in another folder
        with blaming(file.name):
            parts += [_Part(file, t, options) for t in file.reader.parts(file.path, options)]
            size += getattr(file.reader, "size_bytes", streams.expanded_size)(file.path)
    blocks = (block for part in parts for block in part())
    first = next((block for block in blocks if len(block)), None) or next(parts[0](), None)
    if first is None or (options.labelled and not len(first)):
        raise MultilatError(f"Cannot read {source}: It has no labelled rows. Give a file that has.")
    if options.like is None:
        parts = [replace(part, options=replace(options, like=first.layout)) for part in parts]
    return Shards(first.layout, size, list(parts), first.notes[:])


def _knowing(options: Options, label_names: list[str]) -> Options:
    """Let later blocks spell the labels as earlier ones did."""
    if options.like is None or options.like.label_form == "flags":
        return options
    names = list(dict.fromkeys(options.like.label_names + label_names))
    return replace(options, like=replace(options.like, label_names=names))


def _only(dataset: Dataset) -> Iterator[Dataset]:
    yield dataset


def _size_in_memory(dataset: Dataset) -> int:
    X = dataset.X
    if hasattr(X, "estimated_size"):
        return int(X.estimated_size())
    return X.nnz * 12 if dataset.layout.sparse else X.nbytes
