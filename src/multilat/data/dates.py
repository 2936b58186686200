"""Dates in their common spellings, with or without a time of day."""

import polars as pl

from multilat.data.layout import DateOrder
from multilat.data.options import option
from multilat.errors import MultilatError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = (
    r"(?:,?[ T](?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT|(?<sign>[+-])(?<zone_hours>\d\d):?(?<zone_minutes>\d\d)?)?)?"
)
_YEAR_FIRST = r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?"
_DOTTED = r"(?:0[1-9]|[12]\d|3[01])\.(?:0[1-9]|1[0-2])\.\d\d"  # strict, as 1.2.10 is a version
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|{_DOTTED}"
_NAMED_MONTH = rf"\d\d?[- ]{_MONTH}[- ,]+(?:\d\d)?\d\d|{_MONTH} \d\d?,? \d{{4}}"
_DATE = rf"(?i)^(?<date>{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}){_TIME}$"
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.]"


def are_dates(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_DATE)


def date_order(cells: pl.Series) -> DateOrder | None:
    """Whether the day or the month comes first, if some date shows it."""
    first, second = (
        (cells.str.extract(_DAY_AND_MONTH, group).cast(pl.Int8, strict=False) > 12).sum()
        for group in (1, 2)
    )
    if first != second:
        return "dmy" if first > second else "mdy"
    return "dmy" if cells.str.contains(r"^\d\d?\.\d\d?\.").any() else None


def read_dates(cells: pl.Series, order: DateOrder | None) -> pl.Series:
    """Dates, or times in UTC if any cell has one, and null for what is neither."""
    if order is None and len(doubtful := cells.filter(cells.str.contains(_DAY_AND_MONTH))):
        raise MultilatError(
            f"{doubtful[0]!r} may have the day or the month first. Say which with "
            f"{option('date_order', 'dmy')} or {option('date_order', 'mdy')}."
        )
    parts = cells.str.extract_groups(_DATE).struct.unnest()
    day = _day(order)
    if parts["hour"].null_count() == len(parts):
        return parts.select(day).to_series().alias("")
    return parts.select(day.cast(pl.Datetime("us")) + _time_of_day()).to_series().alias("")


def _day(order: DateOrder | None) -> pl.Expr:
    text = pl.col("date").str.to_lowercase().str.replace(r"([a-z]{3})[a-z]*", "$1")
    text = text.str.replace_all(r"[^a-z\d]+", " ").str.strip_chars()
    # %y goes before %Y, which would take "24" for the year 24.
    starts = ["%m %d" if order == "mdy" else "%d %m", "%d %b", "%b %d"]
    year_last = [f"{start} {year}" for year in ("%y", "%Y") for start in starts]
    return (
        pl.when(text.str.contains(r"^\d{4}"))
        .then(text.str.to_date("%Y %m %d", strict=False))
        .otherwise(pl.coalesce(text.str.to_date(form, strict=False) for form in year_last))
    )


def _time_of_day() -> pl.Expr:
    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Float64, strict=False).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = (number("hour") % 12 + 12 * (half == "pm")).fill_null(number("hour"))
    zone = number("zone_hours") * 60 + number("zone_minutes")
    minutes = hour * 60 + number("minute") + pl.when(sign="-").then(zone).otherwise(-zone)
    return ((minutes * 60 + number("second")) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
