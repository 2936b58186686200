"""Keep text in a CSV file from running as a spreadsheet formula, and undo that on reading."""

import polars as pl

# Text that already looks escaped is escaped again, so that reading gives back what was written.
_RISKY = r"^('*[=+\-@\t\r])"
_PLAIN_NUMBER = r"^[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"


def escape(cells: pl.Series) -> pl.Series:
    is_number = cells.str.contains(_PLAIN_NUMBER).fill_null(True)
    return cells.zip_with(is_number, cells.str.replace(_RISKY, "'$1"))


def unescape(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String or not cells.str.starts_with("'").any():
        return cells
    return cells.str.replace(f"^'{_RISKY[1:]}", "$1")
