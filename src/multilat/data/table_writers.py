"""Write blocks of rows as CSV, JSON, Parquet or Excel."""

import io
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import polars as pl
from xopen import xopen

from multilat.atomic import atomic_path
from multilat.data import formulas, streams
from multilat.data.contents import named
from multilat.errors import MultilatError

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_STREAMED = (*_DELIMITERS, ".jsonl", ".ndjson", ".json")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767


def check_table_name(path: Path) -> None:
    is_whole = path.suffix.lower() in (".parquet", ".pq", ".xlsx")
    if not is_whole and streams.format_suffix(path) not in _STREAMED:
        raise MultilatError(
            f"Cannot tell in which format to write {path}. "
            "End the name with .csv, .tsv, .jsonl, .json, .parquet or .xlsx."
        )


def write_frames(frames: Iterable[pl.DataFrame], path: Path, metadata: dict[str, str]) -> None:
    check_table_name(path)
    suffix = streams.format_suffix(path)
    if suffix in _STREAMED:
        with open_output(path) as file:
            for text in _as_text(frames, suffix):
                file.write(text.encode())
    elif path.suffix.lower() == ".xlsx":
        with atomic_path(path) as scratch:
            _write_excel(frames, scratch)
    else:
        with atomic_path(path) as scratch:
            _write_parquet(frames, scratch, metadata)


@contextmanager
def open_output(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that appears only once it is complete, compressed as its suffix says."""
    if path.suffix.lower() == ".zip":
        raise MultilatError(f"Cannot write {path}: compress with .gz, .bz2, .xz or .zst instead.")
    with atomic_path(path) as scratch, xopen(scratch, "wb", threads=0) as file:
        yield file


def _as_text(frames: Iterable[pl.DataFrame], suffix: str) -> Iterator[str]:
    if suffix in _DELIMITERS:
        yield from delimited(frames, _DELIMITERS[suffix])
    elif suffix == ".json":
        yield "["
        for index, frame in enumerate(filter(len, frames)):
            yield ("," if index else "") + frame.write_json()[1:-1]
        yield "]\n"
    else:
        yield from (frame.write_ndjson() for frame in frames)


def delimited(frames: Iterable[pl.DataFrame], delimiter: str) -> Iterator[str]:
    for index, frame in enumerate(frames):
        names = formulas.escape(pl.Series(frame.columns))
        cells = [formulas.escape(c) if c.dtype == pl.String else c for c in _flat_columns(frame)]
        if len(cells) == 1:  # a blank line would be lost; "" is a row
            cells = [cells[0].cast(pl.String).fill_null("")]
        safe = pl.DataFrame(dict(zip(names, cells, strict=True)))
        yield safe.write_csv(separator=delimiter, include_header=index == 0)


def _flat_columns(frame: pl.DataFrame) -> Iterator[pl.Series]:
    for cells in named(frame.columns, frame).values():
        if cells.dtype == pl.List:
            yield cells.cast(pl.List(pl.String)).list.join("|")
        else:
            yield cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path, metadata: dict[str, str]) -> None:
    """Blocks wait on disk, as a later one may widen a column's type."""
    blocks = []
    for index, frame in enumerate(frames):
        frame.write_ipc(block := path.with_name(f"{index}.arrow"))
        blocks.append(pl.scan_ipc(block, glob=False))
    rows = pl.concat(blocks or [pl.LazyFrame()], how="vertical_relaxed")
    rows.sink_parquet(path, metadata=metadata or None)


def _write_excel(frames: Iterable[pl.DataFrame], path: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    settings = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "nan_inf_to_errors": True,
        "remove_timezone": True,
        "tmpdir": path.parent,
    }
    # Zipped in memory, as an archive that failed on a full disk fails again when it is collected.
    try:
        with Workbook(zipped := io.BytesIO(), settings) as workbook:
            _fill_sheet(workbook.add_worksheet(), frames)
    except FileCreateError as error:
        traceback.clear_frames(error.args[0].__traceback__)  # closes the archive before its buffer
        raise error.args[0] from None  # the OSError, as for every other format
    path.write_bytes(zipped.getbuffer())


def _fill_sheet(sheet: Any, frames: Iterable[pl.DataFrame]) -> None:
    for row, values in enumerate(_excel_rows(frames)):
        for column, value in enumerate(values):
            # Excel keeps 15 digits, which would change a long id.
            is_text = isinstance(value, str) or (type(value) is int and abs(value) >= 10**15)
            failed = (
                sheet.write_string(row, column, str(value))
                if is_text
                else sheet.write(row, column, value)
            )
            if failed:
                raise MultilatError(
                    f"Row {row:,} does not fit in Excel, which holds {_EXCEL_ROWS:,} rows, "
                    f"{_EXCEL_COLUMNS:,} columns and {_EXCEL_CHARACTERS:,} characters in a "
                    "cell. Write .csv or .parquet instead."
                )


def _excel_rows(frames: Iterable[pl.DataFrame]) -> Iterator[Iterable[Any]]:
    for index, frame in enumerate(frames):
        if index == 0:
            yield frame.columns
        yield from zip(*(cells.to_list() for cells in _flat_columns(frame)), strict=True)
