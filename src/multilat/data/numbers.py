"""Numbers as people type them: decimal commas, thousands separators, a unit alongside."""

import polars as pl

from multilat.data.options import option
from multilat.errors import MultilatError

_CURRENCY = r"(?:[A-Z]{0,2}\$|\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|Rs\.?)"
# Few units may touch their number, since 4G, 2nd and 12b are names.
_TOUCHING = r"[\p{Sc}%元円원]|°[CF]?|[kcm]m|[km]g|ml|lbs?|[ck]?m[23]"
_UNIT = rf"^{_CURRENCY} ?|(?: ?(?:{_TOUCHING})| [\p{{L}}°][\p{{L}}/]{{0,4}})$"
_GROUPING = {".": r"[, '’]", ",": r"[. '’]"}
_SPELLING = {
    mark: rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{2,3}})*{grouping}\d{{3}})"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$|^[+-]?(?i:inf|infinity)$".replace(
        r"\d", "[0-9]"
    )
    for mark, grouping in _GROUPING.items()
}
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_ACCOUNTANTS_NEGATIVE = r"^\(([^()]*\d[^()]*)\)$|^(.*\d)-$"  # (5) and 5-
_CODE = r"^0\d+$|^\d{16,}$"  # as a number it would lose its zeros, or its last digits


def are_numbers(cells: pl.Series) -> pl.Series:
    if (plain := cells.cast(pl.Float64, strict=False).is_not_null()).all():
        return plain
    return _bare(cells).str.contains("|".join(_SPELLING.values()))


def holds_codes(cells: pl.Series) -> bool:
    return cells.str.contains(_CODE).any()


def decimal_mark(cells: pl.Series) -> str | None:
    """The decimal mark, if some cell can be read in only one way."""
    if not len(marked := cells.filter(cells.str.contains("[.,]")).head(10_000)):
        return None
    cells = _bare(marked)
    point, comma = (cells.str.contains(_SPELLING[mark]).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def read_numbers(cells: pl.Series, mark: str | None, presumed: str | None) -> pl.Series:
    """Integers if all are, and null for what is no number.

    `mark` is the decimal mark if it is known. If not, `presumed` may still settle 1.234.
    """
    if (whole := cells.cast(pl.Int64, strict=False)).null_count() == cells.null_count():
        return whole
    if mark == ".":
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain
    is_percent, written, cells = unit(cells) == "%", cells, _bare(cells)
    if mark is None:
        _refuse_doubt(cells, presumed)
    first, second = ",." if mark == "," else ".,"
    digits = _digits(cells, first).fill_null(_digits(cells, second))
    if is_percent:  # as a spreadsheet holds it
        _refuse_bare_fractions(written, digits.cast(pl.Float64))
        return digits.cast(pl.Float64) / 100
    whole = digits.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == digits.null_count() else digits.cast(pl.Float64)


def unit(cells: pl.Series) -> str | None:
    """The unit beside the numbers, provided that there is only one."""
    if cells.cast(pl.Float64, strict=False).count() == cells.count():
        return None
    return _only_unit(_tidied(cells))


def check_unit(found: str | None, trained: str | None) -> None:
    """Bare numbers are taken to be in training's unit."""
    if found and trained and found.casefold() != trained.casefold():
        raise MultilatError(
            f"the numbers are in {found}, but the training rows had them in {trained}. "
            f"Convert them to {trained}."
        )


def _only_unit(cells: pl.Series) -> str | None:
    cells = cells.filter(cells.str.contains(rf"^{_CURRENCY}?\W*\d"))
    units = cells.str.extract(_UNIT, 0).str.strip_chars().drop_nulls().unique()
    return units[0] if len(units) == 1 else None


def _tidied(cells: pl.Series) -> pl.Series:
    cells = cells.str.normalize("NFKC").str.replace("−", "-", literal=True)
    cells = cells.str.replace(_ACCOUNTANTS_NEGATIVE, "-$1$2")
    return cells.str.replace(f"^-({_CURRENCY} ?)", "${1}-")


def _bare(cells: pl.Series) -> pl.Series:
    cells = _tidied(cells)
    return cells.str.replace(_UNIT, "") if _only_unit(cells) else cells


def _digits(cells: pl.Series, mark: str) -> pl.Series:
    cells = cells.set(~cells.str.contains(_SPELLING[mark]).fill_null(False), None)
    return cells.str.replace_all(_GROUPING[mark], "").str.replace(",", ".", literal=True)


def _refuse_doubt(cells: pl.Series, presumed: str | None) -> None:
    doubtful = cells.filter(cells.str.contains(_EITHER_WAY))
    if presumed:
        doubtful = doubtful.filter(~doubtful.str.contains(presumed, literal=True))
    if len(doubtful):
        raise MultilatError(
            f"{doubtful[0]!r} may have decimals or thousands. Name the decimal mark with "
            f"{option('decimal', '.')} or {option('decimal', ',')}."
        )


def _refuse_bare_fractions(cells: pl.Series, values: pl.Series) -> None:
    is_doubtful = ~cells.str.contains("[%％]") & values.abs().is_between(0, 1, closed="right")
    if len(doubtful := cells.filter(is_doubtful)):
        raise MultilatError(
            f"{doubtful[0]!r} stands among percentages, and may be one or a fraction. "
            "Write it with a % sign."
        )
