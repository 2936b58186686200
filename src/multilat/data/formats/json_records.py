"""JSON Lines, and JSON as a list of records or as pandas writes it."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from multilat.data import limits, streams
from multilat.data.contents import Table, named, stack
from multilat.data.options import Options
from multilat.errors import MultilatError

_PYTHON_OVERHEAD = 4  # parsed records take several times the room of their text


def read(path: Path, options: Options) -> Table:
    return stack(list(_blocks(path, options)))


def parts(path: Path, options: Options) -> list[Callable[[], Iterator[Table]]]:
    return [partial(_blocks, path, options)]


def size_bytes(path: Path, options: Options) -> int:
    return streams.expanded_size(path)


def _blocks(path: Path, options: Options) -> Iterator[Table]:
    row = 1
    for records in _record_blocks(path, options):
        rows = [dict(_leaves(r)) if dict in map(type, r.values()) else r for r in records]
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        limits.check(len(names) * len(rows), limits.DENSE_CELLS, "cells")
        columns = named(names, (_column([row.get(name) for row in rows]) for name in names))
        if names:
            yield Table(columns, folder=path.parent, first_row=row, omits_blanks=True)
        elif rows:
            raise MultilatError(f"The records from number {row:,} on are empty. Remove them.")
        row += len(rows)
    if row == 1:
        raise MultilatError("It has no records. Give a file that has.")


def _record_blocks(path: Path, options: Options) -> Iterator[list[dict[str, Any]]]:
    with streams.open_text(path, options.encoding) as text:
        if not _is_line_by_line(path, options):
            yield _document_records(_parse(text.read(), 1))
            return
        line = 1
        while block := streams.read_lines(text, options.block_bytes // _PYTHON_OVERHEAD):
            lines = enumerate(block.split("\n"), start=line)
            yield [_record(_parse(row, n), f"Line {n:,}") for n, row in lines if row.strip()]
            line += block.count("\n")


def _is_line_by_line(path: Path, options: Options) -> bool:
    with streams.open_text(path, options.encoding) as text:
        first, _, rest = text.read(limits.CELL_CHARACTERS).strip().partition("\n")
    if streams.format_suffix(path) in (".jsonl", ".ndjson") and not first.startswith("["):
        return True
    return first.rstrip().endswith("}") and first.startswith("{") and rest.lstrip().startswith("{")


def _parse(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise MultilatError(
            f"Line {first_line + error.lineno - 1:,} is not valid JSON at character "
            f"{error.colno:,} ({error.msg}). The file may be cut short; if not, correct that line."
        ) from error


def _document_records(document: Any) -> list[dict[str, Any]]:
    if isinstance(document, dict) and document:
        values = list(document.values())
        tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
        if {"columns", "data"} <= document.keys():
            names = list(map(str, document["columns"]))
            document = [dict(zip(names, row, strict=True)) for row in document["data"]]
        elif len(tables) == 1:
            document = tables[0]
        elif all(isinstance(v, list) for v in values):
            document = [dict(zip(document, r, strict=True)) for r in zip(*values, strict=True)]
        elif all(isinstance(v, dict) for v in values) and all(map(str.isdigit, document)):
            document = values
        elif all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
            document = [{name: v[key] for name, v in document.items()} for key in values[0]]
    records = document if isinstance(document, list) else [document]
    return [_record(record, f"Item {index:,}") for index, record in enumerate(records, start=1)]


def _record(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise MultilatError(f'{where} is not a record. Write each row as {{"column": value, ...}}.')
    return value


def _leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _column(values: list[Any]) -> pl.Series:
    """A typed column if the values agree, or else text, as a CSV file would hold them."""
    kinds = set(map(type, values)) - {type(None)}
    if list in kinds:
        lists = [
            v if v is None or isinstance(v, list) else [v] if v != "" else None for v in values
        ]
        items = _column([item for row in lists for item in row or ()])
        if not items.dtype.is_nested():
            written = iter(items.to_list())
            lists = [row and [next(written) for _ in row] for row in lists]
            return pl.Series(lists, dtype=pl.List(items.dtype if len(items) else pl.String))
    elif kinds <= {int, float} or kinds == {bool}:
        with suppress(TypeError, OverflowError):  # an integer too long for 64 bits
            dtype = pl.Float64 if float in kinds else pl.Int64 if int in kinds else None
            return pl.Series(values, dtype=dtype)
    text = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
    return pl.Series(text, dtype=pl.String)
