"""What the first lines of a CSV file show: delimiter, column names, columns of numbers."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from multilat.data import formulas, limits, streams
from multilat.data.header import Header, find_header, usual_width
from multilat.data.label_choice import may_hold_classes
from multilat.data.names import match_names
from multilat.data.options import Options

_HEAD_CHARACTERS = 250_000
_HEAD_LINES = 40  # unless they are enormous
_NO_DELIMITER = "\x1f"
_CELL_BYTES = 8
_INTEGERS = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]{0,14}))?\n)*+")
_DECIMALS = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)?\n)*+")
_MAYBE_THOUSANDS = re.compile(r"(?:(?:-?[1-9][0-9]{0,2}(?:\.[0-9]{3})?|0)?\n)*+")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True
    spaced: bool = False  # spaces come before opening quotes, which hides them from Polars

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_CHARACTERS))
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=True, strict=strict
        )


@dataclass(frozen=True)
class Plan:
    """What the first lines show about the whole file."""

    dialect: Dialect
    header: Header
    lines_before_data: int
    delimiters_before_data: int
    schema: dict[str, Any]  # by position, as the names may look like patterns
    growth: float


def make_plan(path: Path, options: Options) -> Plan:
    head = _first_lines(path, options)
    dialect = _find_dialect(head, options)
    reader = dialect.reader(head, strict=False)
    rows, ends = [], [0]
    for row in reader:
        limits.check(len(row), limits.COLUMNS, "columns")
        rows.append([] if re.match(r"(?i)sep=.$", head[ends[-1]]) else row)
        ends.append(reader.line_num)
    header = find_header(rows)
    header = replace(header, names=formulas.unescape(pl.Series(header.names)).to_list())
    start = header.rows_before_data
    spaced = re.search(
        rf'(?m)(?:^|[{dialect.delimiter}]) +"[^"{dialect.delimiter}\n]', "".join(head)
    )
    schema = _schema(header.names, rows[start:], options)
    delimiters = "".join(head[: ends[start]]).count(dialect.delimiter)
    dialect = replace(dialect, spaced=bool(spaced))
    return Plan(dialect, header, ends[start], delimiters, schema, growth(path))


def growth(path: Path) -> float:
    """Roughly the bytes in memory for each character in the file."""
    start = streams.first_bytes(path, _HEAD_CHARACTERS)
    cells = max(map(start.count, b",\t;|")) + start.count(b"\n")
    return max(1, _CELL_BYTES * cells / max(len(start) - start.count(0), 1))


def _first_lines(path: Path, options: Options) -> list[str]:
    head: list[str] = []
    size = 0
    with streams.open_text(path, options.encoding) as text:
        for line in streams.lines(text):
            head.append(line)
            size += len(line)
            if size > (_HEAD_CHARACTERS if len(head) >= _HEAD_LINES else limits.CELL_CHARACTERS):
                break
    return head


def _find_dialect(head: list[str], options: Options) -> Dialect:
    """The delimiter that cuts the most rows, the header among them, to one width."""
    if head and match_names(options.trained.columns, [head[0].strip('"\n')]):
        return Dialect(_NO_DELIMITER)  # the only column, so its commas need no quotes

    def evenness(delimiter: str) -> tuple[bool, bool, float, bool]:
        rows = [row for row in Dialect(delimiter).reader(head[:200], strict=False) if row]
        width = usual_width(rows)
        if width < 2:
            return False, False, 0, False
        share = sum(len(row) == width for row in rows) / len(rows)
        return share >= 0.5, len(rows[0]) == width, share, delimiter in "\t;"

    # "|" also joins labels, so it is a delimiter only where the first line has one.
    delimiter = max(",\t;|" if head and "|" in head[0] else ",\t;", key=evenness)
    if delimiter == "\t" and len({line.count("\t") for line in head if line.strip()}) == 1:
        # Every line is a whole row, so a quote that does not close its cell is only text.
        cells = (cell for line in head if '"' in line for cell in line.rstrip("\n").split("\t"))
        quoted = all(re.fullmatch(r'"(?:[^"]|"")*+"', c) for c in cells if c.startswith('"'))
        return Dialect(delimiter, quoted)
    return Dialect(delimiter)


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
            if len(lengths := set(map(len, column))) > 1 or max(lengths) < 3:
                schema[place] = pl.Int64
        elif _DECIMALS.fullmatch(cells) and not _MAYBE_THOUSANDS.fullmatch(cells):
            schema[place] = pl.Float64
    return schema
