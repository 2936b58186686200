"""Reduce the many column types of Parquet and JSON to the few that features have."""

from collections.abc import Iterator

import polars as pl

from multilat.data.contents import Columns, named
from multilat.errors import MultilatError


def flatten(columns: Columns) -> Columns:
    """A struct becomes a column per field, and a vector a column per element."""
    flat = [pair for name, cells in columns.items() for pair in _flatten(name, cells)]
    return named([name for name, _ in flat], (cells for _, cells in flat))


def _flatten(name: str, cells: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    dtype = cells.dtype
    if isinstance(dtype, pl.Array):
        yield from _flatten(name, cells.arr.to_list())
    elif isinstance(dtype, pl.Struct):
        for field in cells.struct.unnest():
            yield from _flatten(f"{name}.{field.name}", field.alias(""))
    elif isinstance(dtype, pl.List) and dtype.inner.is_numeric() and (length := _length(cells)):
        for index in range(length):
            yield f"{name}.{index}", cells.list.get(index, null_on_oob=True)
    elif isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        yield name, cells.cast(pl.List(pl.String)).list.join(" ")
    elif isinstance(dtype, pl.Datetime) and dtype.time_zone:
        yield name, cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    elif isinstance(dtype, pl.Duration):
        yield name, cells.dt.total_microseconds() / 1e6
    elif isinstance(dtype, pl.Decimal):
        yield name, cells.cast(pl.Float64)
    elif isinstance(dtype, pl.Binary):
        raise MultilatError(f"Column {name!r} holds raw bytes. Remove it, or name files instead.")
    else:
        yield name, cells


def _length(lists: pl.Series) -> int:
    """The length that all the lists share, or 0."""
    lengths = lists.list.len().drop_nulls().unique()
    return lengths[0] if len(lengths) == 1 else 0
