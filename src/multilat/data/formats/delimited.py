"""CSV and TSV.

Polars parses what it can. It pads short rows and cannot name a line, so any block on which it
fails, or that may hide a short row, goes to the slower `csv` module.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from multilat.data import formulas, limits, streams
from multilat.data.contents import Table, named, stack
from multilat.data.header import Header, find_header, usual_width, without_padding
from multilat.data.label_choice import may_hold_classes
from multilat.data.names import match_names
from multilat.data.options import Options
from multilat.errors import MultilatError

_HEAD_CHARACTERS = 250_000
_HEAD_LINES = 40  # however wide they are
_INTEGERS = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]{0,14}))?\n)*+")
_DECIMALS = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)?\n)*+")
_MAYBE_THOUSANDS = re.compile(r"(?:(?:-?[1-9][0-9]{0,2}(?:\.[0-9]{3})?|0)?\n)*+")


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quoted: bool = True
    spaced: bool = False  # a space follows each delimiter, which hides quotes from Polars

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=True, strict=strict
        )


@dataclass(frozen=True)
class _Plan:
    """What the first lines show about the whole file."""

    dialect: _Dialect
    header: Header
    lines_before_data: int
    schema: dict[str, Any]  # by position, as the names may look like patterns


def read(path: Path, options: Options) -> Table:
    plan = _plan(path, options)
    if path.stat().st_size > limits.BLOCK_BYTES and _is_plain_utf8(path, options):
        frame = _parse_fast(path, plan, plan.schema, plan.lines_before_data)
        if frame is not None and not frame[:, -1].has_nulls():
            return without_padding(_table(frame, plan, path, 1), options)
    return without_padding(stack(list(_blocks(path, plan, options))), options)


def parts(path: Path, options: Options) -> list[Callable[[], Iterator[Table]]]:
    return [partial(_tidy_blocks, path, options)]


def _tidy_blocks(path: Path, options: Options) -> Iterator[Table]:
    blocks = _blocks(path, _plan(path, options), options)
    block = next(blocks)
    for following in blocks:
        yield without_padding(block, options, is_last=False)
        block = following
    yield without_padding(block, options)


def _plan(path: Path, options: Options) -> _Plan:
    with streams.open_text(path, options.encoding) as text:
        head = io.StringIO(streams.read_lines(text, _HEAD_CHARACTERS)).readlines()
        if len(head) < _HEAD_LINES and len(head[-1:] and head[-1]) < _HEAD_CHARACTERS * 8:
            head += islice(streams.lines(text), _HEAD_LINES - len(head))
    dialect = _find_dialect(head)
    reader = dialect.reader(head, strict=False)
    rows, ends = [], [0]
    for row in reader:
        limits.check(len(row), limits.COLUMNS, "columns")
        rows.append([] if re.match(r"(?i)sep=.$", head[ends[-1]]) else row)
        ends.append(reader.line_num)
    header = find_header(rows)
    header = replace(header, names=formulas.unescape(pl.Series(header.names)).to_list())
    start = header.rows_before_data
    spaced = f"{dialect.delimiter} " in head[max(ends[start] - 1, 0)]
    schema = _schema(header.names, rows[start:], options)
    return _Plan(replace(dialect, spaced=spaced), header, ends[start], schema)


def _find_dialect(head: list[str]) -> _Dialect:
    """The delimiter that cuts the most rows, the header among them, to one width."""

    def evenness(delimiter: str) -> tuple[bool, bool, float]:
        rows = [row for row in _Dialect(delimiter).reader(head[:200], strict=False) if row]
        width = usual_width(rows)
        if width < 2:
            return False, False, 0
        share = sum(len(row) == width for row in rows) / len(rows)
        return share >= 0.5, len(rows[0]) == width, share

    # "|" also joins labels, so it is a delimiter only where the first line has one.
    delimiter = max(",\t;|" if head and "|" in head[0] else ",\t;", key=evenness)
    if delimiter == "\t" and len({line.count("\t") for line in head if line.strip()}) == 1:
        # Every line is a whole row, so a quote that does not close its cell is only text.
        cells = (cell for line in head if '"' in line for cell in line.rstrip("\n").split("\t"))
        quoted = all(re.fullmatch(r'"(?:[^"]|"")*+"', c) for c in cells if c.startswith('"'))
        return _Dialect(delimiter, quoted)
    return _Dialect(delimiter)


def _schema(names: list[str], rows: list[list[str]], options: Options) -> dict[str, Any]:
    """Columns that start as plain numbers are parsed as such at once, which is much faster."""
    types = {**options.trained.columns, **(options.types or {})}
    as_written = may_hold_classes(names, options) | {
        found
        for name, found in match_names(types, names).items()
        if types[name] != "number" or name in options.trained.optional
    }
    schema: dict[str, Any] = {str(index): pl.String for index in range(len(names))}
    columns = zip(*(row for row in rows if len(row) == len(names)), strict=True)
    for place, name, column in zip(schema, names, columns, strict=False):
        cells = "\n".join(column) + "\n"
        if name in as_written or not any(column):
            continue
        if _INTEGERS.fullmatch(cells):
            # Integers that are all equally long may be codes, with 007 still to come.
            if len(lengths := set(map(len, column))) > 1 or lengths == {1}:
                schema[place] = pl.Int64
        elif _DECIMALS.fullmatch(cells) and not _MAYBE_THOUSANDS.fullmatch(cells):
            schema[place] = pl.Float64
    return schema


def _is_plain_utf8(path: Path, options: Options) -> bool:
    with path.open("rb") as file:
        start = file.read(_HEAD_CHARACTERS)
    is_uncompressed = start == streams.first_bytes(path, len(start))
    encoding = options.encoding or streams.detect_encoding(start)
    return is_uncompressed and streams.is_utf8(encoding) and b"\n" in start


def _blocks(path: Path, plan: _Plan, options: Options) -> Iterator[Table]:
    with streams.open_text(path, options.encoding) as text:
        line, row = plan.lines_before_data, 1
        for _ in range(line):
            streams.read_line(text)
        while block := _next_block(text, plan.dialect):
            frame, lines = _parse_whole_rows(block, plan), block.count("\n")
            if frame is None:
                frame, lines = _parse_carefully(block, text, plan, line)
            if len(frame):
                yield _table(frame, plan, path, row)
            line, row = line + lines, row + len(frame)
        if row == 1:
            yield _table(pl.DataFrame(schema=plan.schema), plan, path, row)


def _next_block(text: IO[str], dialect: _Dialect) -> str:
    """Whole lines, and unless a quote is stray, whole rows."""
    pieces = [streams.read_lines(text, limits.BLOCK_BYTES)]
    is_open = dialect.quoted and '"' in pieces[0] and pieces[0].count('"') % 2
    for line in islice(streams.lines(text), 1000 if is_open else 0):
        pieces.append(line)
        if line.count('"') % 2:
            break
    return "".join(pieces)


def _table(frame: pl.DataFrame, plan: _Plan, path: Path, first_row: int) -> Table:
    return Table(
        named(plan.header.names, map(formulas.unescape, frame)),
        plan.header.notes if first_row == 1 else [],
        decimal=None if plan.dialect.delimiter == ";" else ".",
        folder=path.parent,
        first_row=first_row,
    )


def _parse_fast(source: Path | bytes, plan: _Plan, schema: Any, skip: int = 0) -> Any:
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


def _parse_whole_rows(block: str, plan: _Plan) -> pl.DataFrame | None:
    data, delimiter = block.encode(), plan.dialect.delimiter
    frame = _parse_fast(data, plan, plan.schema)
    if frame is None:
        frame = _parse_fast(data, plan, dict.fromkeys(plan.schema, pl.String))
    if frame is None:
        return None
    if frame[:, -1].has_nulls():
        text = [cells for cells in frame if cells.dtype == pl.String]
        quoted = sum(cells.str.count_matches(delimiter, literal=True).sum() for cells in text)
        if block.count(delimiter) - quoted != len(frame) * (frame.width - 1):
            return None
    return _with_numbers(frame, plan)


def _parse_carefully(block: str, rest: IO[str], plan: _Plan, line: int) -> tuple[pl.DataFrame, int]:
    """The rows that start in the block, and the number of lines that they take."""
    lines, width = io.StringIO(block).readlines(), len(plan.schema)
    needed = max(
        (i + 1 for i, n in enumerate(plan.header.names) if "Unnamed: " not in n), default=0
    )
    reader = plan.dialect.reader(chain(lines, streams.lines(rest)))
    rows = []
    while reader.line_num < len(lines):
        start = line + reader.line_num + 1
        try:
            row = next(reader)
        except csv.Error as error:
            raise MultilatError(
                f"The row at line {start:,} has a quote that is not closed properly, or a cell of "
                f"over {limits.CELL_CHARACTERS:,} characters ({error}). The file may be cut short; "
                'if not, double each quote inside a quoted cell ("").'
            ) from error
        if len(row) != width:
            if width > 1 and not "".join(row).strip():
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
    return _with_numbers(frame.select(pl.all().replace("", None)), plan), reader.line_num


def _with_numbers(frame: pl.DataFrame, plan: _Plan) -> pl.DataFrame:
    """Convert the planned columns, except those in which that would lose a cell."""
    cast = frame.cast(plan.schema, strict=False)  # type: ignore[arg-type]
    pairs = zip(frame, cast, strict=True)
    return pl.DataFrame(
        [new if new.null_count() == old.null_count() else old for old, new in pairs]
    )
