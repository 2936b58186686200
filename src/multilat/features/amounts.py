"""Strings that are numbers in another dress: $1,200.50, 12,5 kg, 09:30."""

from dataclasses import dataclass

import polars as pl

from multilat.data import numbers
from multilat.errors import MultilatError
from multilat.features.values import as_texts, refuse_garbled

_CLOCK = r"^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"
_NANOSECONDS = (3600e9, 60e9, 1e9)  # as a typed time of day is counted
_MOSTLY = 0.9


@dataclass(frozen=True)
class Amounts:
    """How training wrote a column's numbers, so that no later batch has to show it again."""

    decimal: str | None = None
    unit: str | None = None
    clock: bool = False

    @classmethod
    def find(cls, column: pl.Series) -> "Amounts | None":
        """None for plain numbers, and for what are not numbers at all."""
        if column.dtype != pl.String:
            return None
        cells = _with_digits(column).drop_nulls()
        enough = _MOSTLY * len(cells)
        if cells.cast(pl.Float64, strict=False).count() >= enough:
            return None
        if cells.str.contains(_CLOCK).sum() >= enough:
            return cls(clock=True)
        if numbers.are_numbers(cells).sum() >= enough and not numbers.holds_codes(cells):
            return cls(numbers.decimal_mark(cells), numbers.unit(cells))
        return None

    def __call__(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column
        cells = _with_digits(column)
        try:
            values = _read_clock(cells) if self.clock else self._read_numbers(cells)
        except MultilatError as error:
            raise MultilatError(
                f"In column {column.name!r}, {error} In a data frame, give it as plain numbers."
            ) from error
        refuse_garbled(column, values, "times such as 09:30" if self.clock else "numbers")
        return values

    def _read_numbers(self, cells: pl.Series) -> pl.Series:
        numbers.check_unit(numbers.unit(cells), self.unit)
        return numbers.read_numbers(cells, self.decimal, None)


def _with_digits(column: pl.Series) -> pl.Series:
    cells = as_texts(column).str.strip_chars()
    return cells.set(~cells.str.contains(r"\d").fill_null(False), None)


def _read_clock(cells: pl.Series) -> pl.Series:
    hours, minutes, seconds = (
        cells.str.extract(_CLOCK, group).cast(pl.Float64, strict=False) * factor
        for group, factor in enumerate(_NANOSECONDS, 1)
    )
    return hours + minutes + seconds.fill_null(0)
