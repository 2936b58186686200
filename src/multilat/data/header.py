"""Find the row of column names in a sheet of cells, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from multilat.data.columns import MISSING
from multilat.data.contents import Columns, Table, as_text, check_names
from multilat.data.notes import counted
from multilat.data.options import Options
from multilat.errors import MultilatError, listing

Rows = Sequence[Sequence[str]]
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")
_LONGEST_PREAMBLE = 30


@dataclass(frozen=True)
class Header:
    names: list[str]
    rows_before_data: int
    notes: list[str]


def find_header(rows: Rows) -> Header:
    """Look at the first rows of a sheet."""
    filled = [index for index, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if not filled:
        raise MultilatError("It is empty. Give a file with column names and rows.")
    width = usual_width(rows)
    used = sum(any(cell.strip() for cell in column) for column in _columns(rows, width))
    start = next((i for i in filled[:_LONGEST_PREAMBLE] if _spans(rows[i], used)), filled[0])
    cells = [cell.strip() for cell in rows[start]]
    notes = counted("Lines above the column names, skipped", filled.index(start))
    if _is_data(cells, rows[start + 1 :]):
        names = [f"column_{place}" for place in range(1, len(cells) + 1)]
        return Header(names, start, [*notes, "There are no column names; the first row is data."])
    names = [cell or f"Unnamed: {index}" for index, cell in enumerate(cells)]
    check_names(names)
    _refuse_second_header([rows[index] for index in filled if index > start], len(cells))
    return Header(names, start + 1, notes)


def usual_width(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def without_padding(table: Table, options: Options, is_last: bool = True) -> Table:
    """Drop the empty rows and nameless empty columns that spreadsheets leave behind."""
    columns = {
        name: cells
        for name, cells in table.columns.items()
        if not name.startswith("Unnamed: ") or cells.count() or name in options.trained.columns
    }
    repeats = _repeats_of_names(columns, table.height)
    table = _without(replace(table, columns=columns), repeats)
    empty = np.ones(table.height, dtype=bool)
    for cells in sorted(table.columns.values(), key=lambda cells: cells.null_count()):
        empty &= cells.is_null().to_numpy()
        if not empty.any():
            break
    if not options.labelled:  # predictions must line up with the rows, so only the tail may go
        empty &= np.logical_and.accumulate(empty[::-1])[::-1] & is_last
    notes = [*table.notes, *counted("Empty rows left out", int(empty.sum()))]
    notes += counted("Repeats of the column names, left out", int(repeats.sum()))
    table = replace(_without(table, empty), notes=notes)
    if is_last and table.height > 2:
        _refuse_totals(table)
    return table


def _without(table: Table, unwanted: np.ndarray) -> Table:
    if not unwanted.any():
        return table
    columns = {name: cells.filter(~unwanted) for name, cells in table.columns.items()}
    return replace(table, columns=columns, sheet_rows=table.row_numbers[~unwanted])


def _repeats_of_names(columns: Columns, height: int) -> np.ndarray:
    """Files joined end to end keep their headers."""
    if len(columns) < 2 or any(cells.dtype != pl.String for cells in columns.values()):
        return np.zeros(height, dtype=bool)
    repeated = pl.Series([True])
    for name, cells in columns.items():
        repeated = cells.eq_missing(name) & repeated
        if not repeated.any():
            break
    return repeated.to_numpy()


def _refuse_second_header(rows: Rows, width: int) -> None:
    """Refuse a first row that has words above most columns of numbers: units, or the names."""
    if not rows or sum(map(_is_word, rows[0])) < 2:
        return
    tops = [
        top
        for top, *below in _columns(rows[:20], width)
        if len(below) > 1 and all(_NUMBER.fullmatch(cell.strip()) for cell in below)
    ]
    words = [top.strip() for top in tops if _is_word(top)]
    if len(words) >= max(2, len(tops) / 2):
        raise MultilatError(
            f"The row below the column names has {listing(words)} where the others have numbers. "
            "Keep one row of names, and delete the other."
        )


def _is_word(cell: str) -> bool:
    cell = cell.strip()
    return bool(cell) and not (_NUMBER.fullmatch(cell) or re.match(MISSING, cell))


def _refuse_totals(table: Table) -> None:
    first, *others = table.columns.values()
    if not re.fullmatch(r"(?i)(grand )?totals?:?|sum|合计|总计", str(first[-1]).strip()):
        return
    for cells in others:
        values = as_text(cells).cast(float, strict=False).fill_null(0).to_numpy()
        if values[-1] and np.isclose(values[:-1].sum(), values[-1], rtol=1e-3):
            raise MultilatError(f"The last row, {first[-1]!r}, adds up the others. Delete it.")


def _columns(rows: Rows, width: int) -> zip:
    return zip(*(row for row in rows if len(row) == width), strict=True)


def _spans(row: Sequence[str], used: int) -> bool:
    """Whether a row has too many cells for a title or comment. An index column has no name."""
    count = sum(bool(cell.strip()) for cell in row)
    if row[0].startswith("# ") and len(row) < used:
        return False
    return 2 * count > used or (count == used - 1 and not row[0].strip())


def _is_data(cells: list[str], below: Rows) -> bool:
    """Numbers can be names too (years, 0 to n), but not beside a word that recurs below."""
    numbers = [float(cell.replace(",", ".")) for cell in cells if _NUMBER.fullmatch(cell)]
    if not numbers:
        return False
    words = [
        cell in map(str.strip, column)
        for cell, column in zip(cells, _columns(below, len(cells)), strict=False)
        if cell and not _NUMBER.fullmatch(cell)
    ]
    if words:
        return any(words)
    return numbers != list(range(len(numbers)))
