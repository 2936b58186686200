"""Label columns that say yes or no: 1 and 0, TRUE and FALSE, x and blank."""

import numpy as np
import polars as pl

from multilat.data.contents import Columns, as_text
from multilat.errors import MultilatError

_BLANK, _UNREADABLE = 2, 3
_SPELLINGS = {
    **dict.fromkeys(["1", "+1", "true", "t", "yes", "y", "x", "✓", "✔", "是"], 1),
    **dict.fromkeys(["0", "false", "f", "no", "n", "否"], 0),
    **dict.fromkeys(["", "-", "?", "na", "n/a", "nan", "null"], _BLANK),
}


def holds_flags(cells: pl.Series) -> bool:
    if cells.dtype.is_nested() or cells.null_count() == len(cells):
        return False
    return all(_coded(part).max() != _UNREADABLE for part in (cells.head(20), cells))


def marked(cells: pl.Series) -> np.ndarray:
    return _coded(cells).eq_missing(1).to_numpy()


def read_flags(columns: Columns, row_numbers: np.ndarray) -> Columns:
    """Columns of 0, 1 and null."""
    flags = {}
    for name, cells in columns.items():
        coded = _coded(cells)
        if (highest := coded.max()) == _UNREADABLE:
            row = coded.arg_max() or 0
            raise MultilatError(
                f"Label column {name!r} holds {cells[row]!r} in row {row_numbers[row]:,}. With "
                "several label columns, each holds 0/1, true/false, yes/no or x/blank. Correct "
                "the cell, or choose other columns with --labels (labels=)."
            )
        flags[name] = coded.replace(_BLANK, None) if highest == _BLANK else coded
    return flags


def _coded(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Boolean or (
        cells.dtype.is_integer() and {cells.min(), cells.max()} <= {0, 1}
    ):
        return cells.cast(pl.UInt8, wrap_numerical=True)  # unchecked, which is faster
    if cells.dtype.is_numeric():
        cells = cells.cast(pl.Float64).fill_nan(None)
        return (cells == 1).cast(pl.UInt8) + ((cells != 0) & (cells != 1)).cast(pl.UInt8) * 3
    text = as_text(cells).fill_null("").str.strip_chars().str.to_lowercase()
    text = text.str.replace(r"^([01])[.,]0+$", "$1")
    return text.replace_strict(_SPELLINGS, default=_UNREADABLE, return_dtype=pl.UInt8)
