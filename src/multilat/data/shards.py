"""Read data of any size, a block of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from multilat.data.columns import infer_type
from multilat.data.contents import Table
from multilat.data.dataset import Dataset
from multilat.data.layout import ColumnType, Layout
from multilat.data.names import match_names
from multilat.data.notes import merge_notes
from multilat.data.options import Options
from multilat.data.reading import NO_ROWS, interpret, read_files
from multilat.data.sources import File, Source, blaming, find_files
from multilat.errors import MultilatError
from multilat.linalg.memory import budget_in_bytes


@dataclass(frozen=True)
class _Part:
    """Called, it reads one shard. Other processes can unpickle and call it."""

    file: File
    tables: Callable[[], Iterator[Table]]
    options: Options

    def __call__(self) -> Iterator[Dataset]:
        return filter(len, self.blocks())

    def blocks(self) -> Iterator[Dataset]:
        """Even those with no labelled row, whose notes count what was left out."""
        options = self.options
        with blaming(self.file.name):
            for table in filter(lambda table: table.height, self.tables()):
                block = interpret(table, options)
                options = _knowing(options, block.layout)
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
        seen = self.layout
        for part in self.parts:
            if isinstance(part, _Part):
                part = replace(part, options=_knowing(part.options, seen)).blocks
            for block in part():
                notes = merge_notes(notes + block.notes)
                names = list(dict.fromkeys(seen.label_names + block.label_names))
                seen = replace(block.layout, label_names=names)
                if len(block):
                    yield block
        self.notes[:] = notes


def open_shards(
    source: Source,
    labels: str | Sequence[str] | None = None,
    *,
    memory: str | float | None = None,
    **settings: Any,
) -> Shards:
    """Open a file or a folder of shards, in blocks that suit the budget `memory`.

    The other arguments are those of `read_dataset`. The first block settles the columns' types
    and the labels' form, unless `like` does.
    """
    options = Options(labels, budget=budget_in_bytes(memory), **settings)
    files = find_files(source, options)
    if not hasattr(files[0].reader, "parts") or _is_small_test_file(files, options):
        whole = read_files(files, options)
        return Shards(whole.layout, _size_in_memory(whole), [partial(_only, whole)], whole.notes[:])

    parts, size = [], 0
    for file in files:
        file = replace(file, path=file.path.absolute())  # a worker may start in another folder
        with blaming(file.name):
            parts += [_Part(file, t, options) for t in file.reader.parts(file.path, options)]
            size += file.reader.size_bytes(file.path, options)
    first = _first_block(parts)
    if options.like is None:
        layout = replace(first.layout, columns=first.layout.columns | _late_types(first, parts))
        following = replace(options, labels=None if options.labelled else labels, like=layout)
        parts = [replace(part, options=following) for part in parts]
        return Shards(layout, size, list(parts), first.notes)
    return Shards(first.layout, size, list(parts), first.notes)


def _is_small_test_file(files: list[File], options: Options) -> bool:
    """Streaming reads two blocks to open a file, and then reads them again."""
    if options.like is None or len(files) > 1:
        return False
    with blaming(files[0].name):
        return files[0].reader.size_bytes(files[0].path, options) <= 2 * options.block_bytes


def _tables(parts: list[_Part]) -> Iterator[tuple[_Part, Table]]:
    for part in parts:
        with blaming(part.file.name):
            yield from ((part, table) for table in part.tables())


def _first_block(parts: list[_Part]) -> Dataset:
    """The first block that has rows. A file to predict on may have none."""
    for part, table in _tables(parts):
        if table.height or not part.options.labelled:
            with blaming(part.file.name):
                block = interpret(table, part.options)
            if len(block):
                return block
    if parts[0].options.labelled:
        raise MultilatError(f"Cannot read {parts[0].file.name}: {NO_ROWS}")
    return block


def _late_types(first: Dataset, parts: list[_Part]) -> dict[str, ColumnType]:
    """The types of columns that are blank in the first block, from where they start."""
    blank = {c.name for c in first.X if c.dtype == pl.String and c.null_count() == len(c)}
    blank -= set(match_names(blank, parts[0].options.types or ()))
    types: dict[str, ColumnType] = {}
    for _, table in _tables(parts) if blank else ():
        for name in blank.intersection(table.columns).difference(types):
            if table.columns[name].count():
                types[name] = infer_type(table.columns[name], table)
        if len(types) == len(blank):
            break
    return types


def _knowing(options: Options, seen: Layout) -> Options:
    """Let later blocks spell labels, numbers and dates as an earlier one did."""
    if (like := options.like) is None:
        return options
    names = like.label_names + ([] if like.label_form == "flags" else seen.label_names)
    like = replace(like, label_names=list(dict.fromkeys(names)))
    return replace(options, like=replace(like, decimal=seen.decimal, date_order=seen.date_order))


def _only(dataset: Dataset) -> Iterator[Dataset]:
    yield dataset


def _size_in_memory(dataset: Dataset) -> int:
    X = dataset.X
    if isinstance(X, pl.DataFrame):
        return int(X.estimated_size())
    return X.nnz * 12 if dataset.layout.sparse else X.nbytes
