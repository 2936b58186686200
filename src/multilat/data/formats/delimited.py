"""CSV and TSV.

Polars parses what it can. It pads short rows and cannot name a line, so any block on which it
fails, or that may hide a short row, goes to the slower `csv` module.
"""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from multilat.data import formulas, limits, streams
from multilat.data.contents import Table, named, stack
from multilat.data.formats.delimited_plan import Dialect, Plan, growth, make_plan
from multilat.data.header import without_padding
from multilat.data.options import Options
from multilat.errors import MultilatError


def read(path: Path, options: Options) -> Table:
    plan = make_plan(path, options)
    if path.stat().st_size > limits.BLOCK_BYTES and _is_plain_utf8(path, options):
        frame = _parse_fast(path, plan, plan.schema, plan.lines_before_data)
        if frame is not None and not _is_padded(frame, plan, lambda: _delimiters(path, plan)):
            return without_padding(_table(frame, plan, path, 1), options)
    return without_padding(stack(list(_blocks(path, plan, options))), options)


def parts(path: Path, options: Options) -> list[Callable[[], Iterator[Table]]]:
    return [partial(_tidy_blocks, path, options)]


def size_bytes(path: Path, options: Options) -> int:
    return int(streams.expanded_size(path) * growth(path))


def _tidy_blocks(path: Path, options: Options) -> Iterator[Table]:
    blocks = _blocks(path, make_plan(path, options), options)
    block = next(blocks)
    for following in blocks:
        yield without_padding(block, options, is_last=False)
        block = following
    yield without_padding(block, options)


def _is_plain_utf8(path: Path, options: Options) -> bool:
    with path.open("rb") as file:
        start = file.read(1 << 20)
    is_uncompressed = start == streams.first_bytes(path, len(start))
    encoding = options.encoding or streams.detect_encoding(path)
    return is_uncompressed and streams.is_utf8(encoding) and b"\n" in start


def _blocks(path: Path, plan: Plan, options: Options) -> Iterator[Table]:
    with streams.open_text(path, options.encoding) as text:
        line, row, blanks_before = plan.lines_before_data, 1, 0
        for _ in range(line):
            streams.read_line(text)
        while block := _next_block(text, plan, options.block_bytes):
            frame, lines = _parse_whole_rows(block, plan), block.count("\n")
            blanks: list[int] = []
            if frame is None:
                frame, lines, blanks = _parse_carefully(block, text, plan, line)
            if len(frame):
                skipped = blanks_before + np.searchsorted(blanks, np.arange(len(frame)), "right")
                yield _table(frame, plan, path, row, skipped)
            line, row, blanks_before = line + lines, row + len(frame), blanks_before + len(blanks)
        if row == 1:
            yield _table(pl.DataFrame(schema=plan.schema), plan, path, row)


def _next_block(text: IO[str], plan: Plan, size: int) -> str:
    """Whole lines, and unless a quote is stray, whole rows."""
    pieces = [streams.read_lines(text, int(size / plan.growth))]
    for line in islice(
        streams.lines(text), 1000 if _leaves_quote_open(pieces[0], plan.dialect) else 0
    ):
        pieces.append(line)
        if line.count('"') % 2:
            break
    return "".join(pieces)


def _leaves_quote_open(text: str, dialect: Dialect) -> bool:
    return dialect.quoted and '"' in text and text.count('"') % 2 == 1


def _table(frame: pl.DataFrame, plan: Plan, path: Path, first_row: int, skipped: Any = 0) -> Table:
    """`skipped` counts the blank lines before each row."""
    return Table(
        named(plan.header.names, map(formulas.unescape, frame)),
        plan.header.notes if first_row == 1 else [],
        decimal=None if plan.dialect.delimiter == ";" else ".",
        folder=path.parent,
        first_row=first_row,
        sheet_rows=plan.header.rows_before_data + first_row + np.arange(len(frame)) + skipped,
    )


def _parse_fast(source: Path | bytes, plan: Plan, schema: Any, skip: int = 0) -> Any:
    if not plan.dialect.spaced:
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return pl.read_csv(
                source,
                has_header=False,
                schema=schema,
                separator=plan.dialect.delimiter,
                quote_char='"' if plan.dialect.quoted else None,
                skip_lines=skip,
                null_values="",
                glob=False,
            )
    return None


def _parse_whole_rows(block: str, plan: Plan) -> pl.DataFrame | None:
    if _leaves_quote_open(block, plan.dialect):
        return None
    data = block.encode()
    frame = _parse_fast(data, plan, plan.schema)
    is_text = frame is None
    if is_text:
        frame = _parse_fast(data, plan, dict.fromkeys(plan.schema, pl.String))
    if frame is None or _is_padded(frame, plan, lambda: block.count(plan.dialect.delimiter)):
        return None
    return _with_numbers(frame, plan) if is_text else frame


def _is_padded(frame: pl.DataFrame, plan: Plan, count_delimiters: Callable[[], int]) -> bool:
    """Whether some line was short. Only counting tells that from a blank last cell."""
    if not frame[:, -1].has_nulls():
        return False
    text = (cells for cells in frame if cells.dtype == pl.String)
    quoted = sum(c.str.count_matches(plan.dialect.delimiter, literal=True).sum() for c in text)
    return count_delimiters() - quoted != len(frame) * (frame.width - 1)


def _delimiters(path: Path, plan: Plan) -> int:
    with path.open("rb") as file:
        chunks = (np.frombuffer(c, np.uint8) for c in iter(partial(file.read, 1 << 18), b""))
        count = sum(np.count_nonzero(chunk == ord(plan.dialect.delimiter)) for chunk in chunks)
    return int(count) - plan.delimiters_before_data


def _parse_carefully(
    block: str, rest: IO[str], plan: Plan, line: int
) -> tuple[pl.DataFrame, int, list[int]]:
    """The rows that start in the block, how many lines they take, and those that follow a blank."""
    lines, width = io.StringIO(block).readlines(), len(plan.schema)
    needed = max(
        (i + 1 for i, n in enumerate(plan.header.names) if "Unnamed: " not in n), default=0
    )
    reader = plan.dialect.reader(chain(lines, streams.lines(rest)))
    rows: list[list[str]] = []
    blanks = []
    while reader.line_num < len(lines):
        start = line + reader.line_num + 1
        try:
            row = next(reader)
        except csv.Error as error:
            raise MultilatError(
                f"The row at line {start:,} has a quote that is not closed properly ({error}). "
                'The file may be cut short; if not, double each quote inside a quoted cell ("").'
            ) from error
        if len(row) != width:
            if width > 1 and not "".join(row).strip():
                blanks.append(len(rows))
                continue
            if (row and len(row) < needed) or "".join(row[width:]).strip():
                raise MultilatError(
                    f"Line {start:,} has {len(row):,} cells, but the header has {width:,}. The "
                    f"file may be cut short, or a cell with {plan.dialect.delimiter!r} in it needs "
                    "quotes. Correct that line."
                )
            row = (row + [""] * width)[:width]
        rows.append(row)
    frame = pl.DataFrame(rows, schema=dict.fromkeys(plan.schema, pl.String), orient="row")
    return _with_numbers(frame.select(pl.all().replace("", None)), plan), reader.line_num, blanks


def _with_numbers(frame: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    """Convert the planned columns, except those in which that would lose a cell."""
    cast = frame.cast(plan.schema, strict=False)  # type: ignore[arg-type]
    pairs = zip(frame, cast, strict=True)
    return pl.DataFrame(
        [new if new.null_count() == old.null_count() else old for old, new in pairs]
    )
