"""Parquet."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from multilat.data import limits
from multilat.data.contents import Table, check_names, named
from multilat.data.options import Options
from multilat.linalg.memory import total_memory

LABELS_KEY = "multilat.label_columns"
_BLOCKS_IN_A_PART = 8
_SAMPLE_ROWS = 1000


def read(path: Path, options: Options) -> Table:
    with _scanning(path) as scan:
        cells = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        limits.check(cells, total_memory() // 2, "cells to hold in memory")
        return _table(scan.collect(), path, 0)


def parts(path: Path, options: Options) -> list[Callable[[], Iterator[Table]]]:
    rows, row_bytes = _measure(path)
    # Decoding takes less room than parsing text, and each slice decodes its first pages again.
    block = max(1, int(min(3 * options.block_bytes, limits.BLOCK_BYTES) / row_bytes))
    part = block * _BLOCKS_IN_A_PART
    starts = range(0, max(rows, 1), part)
    return [partial(_blocks, path, start, min(start + part, rows), block) for start in starts]


def size_bytes(path: Path, options: Options) -> int:
    rows, row_bytes = _measure(path)
    return int(rows * row_bytes)


@contextmanager
def _scanning(path: Path) -> Iterator[pl.LazyFrame]:
    """Polars maps an open file. Given a path, it would load a whole row group for any slice."""
    with path.open("rb") as file:
        scan = pl.scan_parquet(file)
        check_names(scan.collect_schema().names())
        yield scan


def _measure(path: Path) -> tuple[int, float]:
    """The number of rows, and roughly the bytes that each takes in memory."""
    with _scanning(path) as scan:
        sample = scan.head(_SAMPLE_ROWS).collect()
        row_bytes = sample.estimated_size() / max(len(sample), 1)
        return scan.select(pl.len()).collect().item(), max(row_bytes, 8 * sample.width)


def _blocks(path: Path, start: int, stop: int, block: int) -> Iterator[Table]:
    with _scanning(path) as scan:
        for offset in range(start, max(stop, 1), block):
            yield _table(scan.slice(offset, min(block, stop - offset)).collect(), path, offset)


def _table(frame: pl.DataFrame, path: Path, offset: int) -> Table:
    with path.open("rb") as file:
        labels = json.loads(pl.read_parquet_metadata(file).get(LABELS_KEY, "[]"))
    columns = named(frame.columns, frame)
    return Table(
        columns, typed=True, label_columns=labels, folder=path.parent, first_row=offset + 1
    )
