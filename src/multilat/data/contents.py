"""What a format's reader hands on: a table of cells or a matrix, not yet interpreted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from multilat.data import limits
from multilat.data.notes import merge_notes
from multilat.errors import MultilatError, listing

# Polars takes a name such as "*" or "^a.*$" for a pattern, even inside a Series method. So the
# user's names are keys here, and the series themselves carry a harmless one.
Columns = dict[str, pl.Series]


@dataclass(frozen=True)
class Table:
    columns: Columns
    notes: list[str] = field(default_factory=list)
    typed: bool = False  # the format has types, so its strings are not numbers or dates
    omits_blanks: bool = False  # a column that is not there is blank, as in JSON
    label_columns: list[str] = field(default_factory=list)  # if the file names them
    label_names: list[str] = field(default_factory=list)  # if listed, even those never used
    decimal: str | None = "."  # what to presume of 1.234
    folder: Path = Path()  # where to look for image files
    first_row: int = 1  # of this block, among the file's rows of data
    sheet_rows: np.ndarray | None = None  # where headers and blank lines take numbers too

    @property
    def height(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def row_numbers(self) -> np.ndarray:
        """What the user calls each row."""
        if self.sheet_rows is None:
            return np.arange(self.first_row, self.first_row + self.height)
        return self.sheet_rows


@dataclass(frozen=True)
class Matrix:
    X: Any
    y: Any  # classes, a 0/1 matrix, `Columns` still to be read, or None
    label_names: list[str] = field(default_factory=list)
    feature_names: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    first_index: int | None = None


def named(names: Sequence[str], series: Iterable[pl.Series]) -> Columns:
    check_names(names)
    return {name: cells.alias("") for name, cells in zip(names, series, strict=True)}


def check_names(names: Sequence[str]) -> None:
    limits.check(len(names), limits.COLUMNS, "columns")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise MultilatError(f"More than one column is called {listing(repeated)}. Rename them.")


def stack(tables: Sequence[Table]) -> Table:
    """Join blocks end to end. A column that a block lacks is blank there."""
    if len(tables) == 1:
        return tables[0]
    columns = {
        name: _stack_column([table.columns.get(name, blanks(table.height)) for table in tables])
        for name in dict.fromkeys(name for table in tables for name in table.columns)
    }
    notes = merge_notes(note for table in tables for note in table.notes)
    numbers = np.concatenate([table.row_numbers for table in tables])
    return replace(tables[0], columns=columns, notes=notes, sheet_rows=numbers)


def blanks(count: int) -> pl.Series:
    return pl.Series("", [None]).new_from_index(0, count)


def as_text(cells: pl.Series) -> pl.Series:
    """Write cells as a CSV file would hold them."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested():
        rows = [row if row is None else repr(row) for row in cells.to_list()]
        return pl.Series(rows, dtype=pl.String)
    return cells.cast(pl.String)


def _stack_column(pieces: list[pl.Series]) -> pl.Series:
    types = {piece.dtype for piece in pieces} - {pl.Null()}
    if len(types) > 1 and not all(dtype.is_numeric() for dtype in types):
        pieces = [as_text(piece) for piece in pieces]
    return pl.concat([piece.to_frame("") for piece in pieces], how="vertical_relaxed").to_series()
