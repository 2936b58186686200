"""One column's values as numbers, categories or parts of a date, whatever type they came in."""

import numpy as np
import polars as pl

from multilat.errors import MultilatError

DATE_PARTS = 7
_MICROSECONDS_A_DAY = 86_400e6
_CYCLES_IN_DAYS = (365.2425, 7, 1)


def as_numbers(columns: list[pl.Series], rows: int) -> np.ndarray:
    """Shape (rows, columns). What is missing or not a number becomes NaN."""
    matrix = np.empty((len(columns), rows))
    for index, column in enumerate(columns):
        matrix[index] = (column if column.dtype.is_numeric() else _numeric(column)).to_numpy()
    return matrix.T


def as_categories(column: pl.Series) -> pl.Series:
    """Strings, in which case, stray spaces and 1 against 1.0 make no difference."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0").fill_null("")
    return column.cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("")


def date_parts(column: pl.Series) -> np.ndarray:
    """The day itself, and its place in the year, the week and the day as points on circles."""
    try:
        moments = column.str.to_datetime() if column.dtype == pl.String else column
        moments = moments if moments.dtype == pl.Datetime else moments.cast(pl.Datetime)
    except pl.exceptions.PolarsError as error:
        if column.null_count() == len(column):
            return np.full((len(column), DATE_PARTS), np.nan)
        raise MultilatError(
            f"Column {column.name!r} should hold dates. Write them like 2024-01-31."
        ) from error
    days = moments.dt.replace_time_zone(None).dt.epoch("us").to_numpy() / _MICROSECONDS_A_DAY
    angles = 2 * np.pi * (days[:, None] / _CYCLES_IN_DAYS % 1)
    return np.column_stack([days, np.sin(angles), np.cos(angles)])


def _numeric(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds()
    if column.dtype in (pl.Null, pl.Boolean, pl.Time):
        return column.to_physical().cast(pl.Float64)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        raise MultilatError(f"Column {column.name!r} should hold numbers, but has {column.dtype}.")
    texts = as_categories(column).replace({"true": "1", "false": "0"})
    numbers = texts.cast(pl.Float64, strict=False)
    # A blank or "n/a" is a missing value, but "1,5" or "12 kg" is a number that was not understood.
    if (garbled := numbers.is_null() & texts.str.contains(r"\d")).any():
        raise MultilatError(
            f"Column {column.name!r} should hold numbers, but has {column.filter(garbled)[0]!r}. "
            "Correct it, or fit with the column's kind set to 'category'."
        )
    return numbers
