"""One column's values as numbers, categories, texts or dates, whatever type they came in."""

from typing import Literal

import numpy as np
import polars as pl

from multilat.data.dates import date_order, read_dates
from multilat.data.layout import DateOrder
from multilat.errors import MultilatError

DATE_PARTS = 7
_MICROSECONDS_A_DAY = 86_400e6
_CYCLES_IN_DAYS = (365.2425, 7, 1)
_CIRCLE_STEPS = 2**24  # equal times must give equal numbers: ranks would magnify the last bit


def nameless(column: pl.Series) -> pl.Series:
    """Polars takes a name such as "^a.*$" for a pattern, even inside a method of the series."""
    return column.alias("")


def as_numbers(columns: list[pl.Series], rows: int) -> np.ndarray:
    """Shape (rows, columns). What is missing or not a number becomes NaN."""
    matrix = np.empty((len(columns), rows))
    for index, column in enumerate(columns):
        matrix[index] = _numeric(column).to_numpy()
    return matrix.T


def as_texts(column: pl.Series) -> pl.Series:
    """Strings, in which 1 and 1.0 are alike. What is missing stays null."""
    values = nameless(column)
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype == pl.Duration:
        return values.dt.to_string()
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary):
        raise unusable(column)
    return values.cast(pl.String)


def as_items(column: pl.Series) -> list[str]:
    """Texts or paths, one by one, as a pretrained encoder or a picture's reader takes them."""
    return as_texts(column).fill_null("").to_list()


def as_categories(column: pl.Series) -> pl.Series:
    """Strings, in which case, stray spaces and the encoding of accents make no difference."""
    return as_texts(column).to_frame().select_seq(category_of(pl.first())).to_series()


def category_of(strings: pl.Expr) -> pl.Expr:
    return folded("NFC", strings).str.strip_chars()


def folded(form: Literal["NFC", "NFKC"], strings: pl.Expr) -> pl.Expr:
    """In lower case and a normal form. Null becomes empty."""
    text = strings.fill_null("")
    # Normalising is slow, and leaves ASCII as it is.
    non_ascii = pl.when(text.str.len_bytes() > text.str.len_chars()).then(text)
    return non_ascii.str.normalize(form).fill_null(text).str.to_lowercase()


def place_among(known: list[str] | pl.Series, values: pl.Expr) -> pl.Expr:
    """Each value's place, or −1. Keep the result: building it takes longer than a small query."""
    return values.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64).fill_null(-1)


def written_order(column: pl.Series) -> DateOrder | None:
    """Whether the day or the month comes first, where the dates are strings that show it."""
    return None if column.dtype.is_temporal() else date_order(as_texts(column).str.strip_chars())


def date_parts(column: pl.Series, order: DateOrder | None) -> np.ndarray:
    return parts_of_days(as_days(column, order))


def as_days(column: pl.Series, order: DateOrder | None) -> np.ndarray:
    return as_microseconds(column, order).to_numpy() / _MICROSECONDS_A_DAY


def parts_of_days(days: np.ndarray) -> np.ndarray:
    """The day itself, and its place in the year, the week and the day as points on circles."""
    angles = 2 * np.pi * (days[:, None] / _CYCLES_IN_DAYS % 1)
    circle = np.hstack([np.sin(angles), np.cos(angles)])
    return np.column_stack([days, np.rint(circle * _CIRCLE_STEPS) / _CIRCLE_STEPS])


def as_microseconds(column: pl.Series, order: DateOrder | None) -> pl.Series:
    """Since 1970. A time with a zone counts in UTC, as do the times that are read from strings."""
    is_typed = column.dtype in (pl.Date, pl.Datetime)
    return (nameless(column) if is_typed else _parsed_dates(column, order)).dt.epoch("us")


def unusable(column: pl.Series) -> MultilatError:
    return MultilatError(
        f"Column {column.name!r} holds values of type {column.dtype}, which cannot be learned "
        "from. Spread it over plain columns, or give it the kind 'ignore'."
    )


def _parsed_dates(column: pl.Series, order: DateOrder | None) -> pl.Series:
    texts = as_texts(column).str.strip_chars()
    try:
        moments = read_dates(texts, order)
    except MultilatError as error:
        raise MultilatError(
            f"The dates in column {column.name!r} may have the day or the month first. "
            "Write them like 2024-01-31."
        ) from error
    refuse_garbled(column, moments, "dates such as 2024-01-31")
    return moments


def _numeric(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_float():
        return column
    if dtype == pl.Duration:
        return nameless(column).dt.total_microseconds()
    if dtype.is_numeric() or dtype in (pl.Null, pl.Boolean):
        return column.cast(pl.Float64)
    if dtype == pl.Time:
        return column.to_physical()
    texts = as_categories(column).replace({"true": "1", "false": "0"})
    numbers = texts.cast(pl.Float64, strict=False)
    refuse_garbled(column, numbers, "numbers")
    return numbers


def refuse_garbled(column: pl.Series, read: pl.Series, wanted: str) -> None:
    """A blank or "n/a" is a missing value, but "1,5" or "12 kg" is one that was not understood."""
    if not read.has_nulls():
        return
    unread = as_texts(column).filter(read.is_null())
    if len(garbled := unread.filter(unread.str.contains(r"\d"))):
        raise MultilatError(
            f"Column {column.name!r} should hold {wanted}, but has {garbled[0]!r}. "
            "Correct it, or fit with the column's kind set to 'category'."
        )
