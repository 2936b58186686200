"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from multilat.data import limits, streams
from multilat.data.contents import Table, named
from multilat.data.header import find_header, without_padding
from multilat.data.names import fold
from multilat.data.options import Options
from multilat.errors import MultilatError, listing

_HEAD_ROWS = 200
_CELL_ADDRESS = re.compile(rb"""r=["']([A-Z]{1,3})([0-9]+)["']""")


def read(path: Path, options: Options) -> Table:
    if zipfile.is_zipfile(path):
        streams.check_archive(path)
        _check_extent(path)
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    sheet, others = _choose_sheet(workbook, options)
    rows = sheet.to_python()
    header = find_header([[_text(cell) or "" for cell in row] for row in rows[:_HEAD_ROWS]])
    body = rows[header.rows_before_data :]
    columns = (_column([row[index] for row in body]) for index in range(len(header.names)))
    notes = [f"Read the sheet {sheet.name!r}, not {listing(others)}."] if others else []
    numbers = sheet.start[0] + header.rows_before_data + 1 + np.arange(len(body))
    table = Table(
        named(header.names, columns), notes + header.notes, folder=path.parent, sheet_rows=numbers
    )
    return without_padding(table, options)


def _choose_sheet(workbook: CalamineWorkbook, options: Options) -> tuple[Any, list[str]]:
    """The sheet named after the split, or else the one with the most cells."""
    sheets = {
        sheet.name: workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    }
    sizes = {name: sheet.height * sheet.width for name, sheet in sheets.items() if sheet.height}
    if not sizes:
        raise MultilatError("It is empty. Give a workbook with column names and rows.")
    best = max(sizes, key=lambda name: (fold(name) == options.split, sizes[name]))
    return sheets[best], [name for name in sizes if name != best]


def _check_extent(path: Path) -> None:
    """The reader lays out every cell up to the furthest, and aborts if that is too many."""
    with zipfile.ZipFile(path) as archive:
        for member in filter(re.compile(r"xl/worksheets/[^/]+").fullmatch, archive.namelist()):
            rows = columns = 0
            with archive.open(member) as xml:
                while chunk := xml.read(limits.BLOCK_BYTES // 8):
                    cells = _CELL_ADDRESS.findall(chunk)
                    rows = max([rows, *map(int, {row for _, row in cells})])
                    columns = max([columns, *map(_column_number, {name for name, _ in cells})])
            limits.check(rows * columns, limits.SHEET_CELLS, "cells up to a sheet's furthest one")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _column(cells: list[Any]) -> pl.Series:
    """Numbers if all cells are, or else text, to be typed as a CSV file's is."""
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        numbers = pl.Series([None if cell == "" else cell for cell in cells], dtype=pl.Float64)
        whole = numbers.cast(pl.Int64, strict=False)
        return whole if whole.eq_missing(numbers).all() else numbers
    return pl.Series([_text(cell) for cell in cells], dtype=pl.String)


def _text(cell: Any) -> str | None:
    return (str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)) or None
