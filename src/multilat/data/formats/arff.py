"""ARFF, dense or sparse, with labels named by Mulan's XML or MEKA's -C."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.data import dates, streams
from multilat.data.contents import Matrix, Table, named
from multilat.data.formats.arff_header import (
    QUOTED,
    Attribute,
    Header,
    declared_labels,
    read_header,
    split_values,
    unquote,
    without_comment,
)
from multilat.data.label_choice import stated_label_columns
from multilat.data.matrices import densify
from multilat.data.options import Options
from multilat.errors import MultilatError

_PAIR = re.compile(rf"\s*+([0-9]{{1,9}})\s++({QUOTED}|[^,\s]++)\s*+(?:,|$)")
_PLAIN_SPARSE_ROW = r"^\{(?:[0-9]{1,9} [-+.0-9eE]+(?:, ?[0-9]{1,9} [-+.0-9eE]+)*)?\}$"


def read(path: Path, options: Options) -> Table | Matrix:
    with streams.open_text(path, options.encoding) as text:
        header = read_header(streams.lines(text))
        body = text.read()
    labels = declared_labels(header, path, options.label_file)
    if next(_rows(body, header), (0, ""))[1].startswith("{"):
        return _from_sparse(body, header, labels, options)
    return _table(_dense_columns(body, header), header, labels)


def _rows(body: str, header: Header) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.finditer(r".*\n?", body), start=header.lines + 1):
        if row := without_comment(line[0]):
            yield number, row


def _table(columns: list[pl.Series], header: Header, labels: list[str]) -> Table:
    names = [attribute.name for attribute in header.attributes]
    for index, attribute in enumerate(header.attributes):
        cells = columns[index]
        if attribute.kind == "date" and dates.are_dates(cells).all():
            columns[index] = dates.read_dates(cells, "dmy" if attribute.day_first else "mdy")
    return Table(named(names, columns), typed=True, label_columns=labels)


def _dense_columns(body: str, header: Header) -> list[pl.Series]:
    attributes = header.attributes
    types = {"numeric": pl.Float64, "binary": pl.UInt8}
    schema: Any = {str(i): types.get(a.kind, pl.String) for i, a in enumerate(attributes)}
    if not any(mark in body for mark in "'\"%{ \t"):
        with suppress(pl.exceptions.PolarsError):
            data = body.strip().encode()
            frame = pl.read_csv(data, has_header=False, schema=schema, null_values="?")
            is_whole = not frame[:, -1].has_nulls()
            if is_whole and all(map(_is_as_declared, frame, attributes)):
                return frame.get_columns()
    rows = []
    for number, row in _rows(body, header):
        values = split_values(row if "," in row else row.replace("\t", ","))
        if len(values) != len(attributes):
            raise MultilatError(
                f"Line {number:,} has {len(values):,} values, but {len(attributes):,} attributes "
                "are declared. The file may be cut short, or a value needs quotes."
            )
        rows.append([_value(v, a, number) for v, a in zip(values, attributes, strict=True)])
    return pl.DataFrame(rows, schema=schema, orient="row").get_columns()


def _is_as_declared(cells: pl.Series, attribute: Attribute) -> bool:
    if attribute.kind == "binary":
        return cells.max() in (0, 1, None)
    return attribute.kind != "nominal" or {*cells.to_list()} <= attribute.allowed | {None}


def _value(written: str, attribute: Attribute, line: int) -> Any:
    if written in ("?", ""):
        return None
    value = unquote(written)
    if attribute.is_number:
        with suppress(ValueError):
            number = float(value)
            if attribute.kind == "numeric":
                return number
            if number in (0, 1):
                return int(number)
    elif attribute.kind == "nominal":
        if value in attribute.allowed:
            return value
    elif value != written or written[0] not in "'\"":
        return value
    raise MultilatError(
        f"Line {line:,} has {written[:60]!r} for {attribute.name!r}, which its declaration does "
        "not allow. Correct the value or its quotes, or write ? if it is missing."
    )


def _from_sparse(body: str, header: Header, labels: list[str], options: Options) -> Table | Matrix:
    attributes = header.attributes
    # A word is stored as its place in its column's list, so one left out is the first of them.
    words = [{v: i for i, v in enumerate(a.values or ("",))} for a in attributes]
    matrix = _plain_entries(body, attributes)
    if matrix is None:
        matrix = _entries(body, header, words)

    names = [attribute.name for attribute in attributes]
    chosen = stated_label_columns(names, labels, options)
    place = {name: index for index, name in enumerate(names)}
    targets = [place.pop(name) for name in chosen]
    features = list(place.values())
    has_types = options.types or set(options.trained.columns.values()) - {"number"}
    has_words = not all(attributes[i].is_number for i in features)
    if has_types or has_words or (options.labelled and not chosen):
        return _table(list(map(_column, densify(matrix).T, attributes, words)), header, labels)
    y = matrix[:, targets]
    if (
        len(targets) == 1
        or np.any(y.data != 1)
        or not all(attributes[i].is_number for i in targets)
    ):
        cells = zip(targets, densify(y).T, strict=True)
        y = named(chosen, (_column(values, attributes[i], words[i]) for i, values in cells))
    return Matrix(matrix[:, features], y, chosen, list(place))


def _column(values: np.ndarray, attribute: Attribute, words: dict[str, int]) -> pl.Series:
    cells = pl.Series(values, nan_to_null=True)
    if attribute.is_number:
        return cells
    return pl.Series(list(words), dtype=pl.String).gather(cells.cast(pl.Int64))


def _plain_entries(body: str, attributes: list[Attribute]) -> sparse.csr_array | None:
    """Parse rows of nothing but numbers all at once, or give up."""
    rows = pl.Series(body.split("\n")).str.strip_chars()
    rows = rows.filter(rows != "")
    if not all(a.is_number for a in attributes) or not rows.str.contains(_PLAIN_SPARSE_ROW).all():
        return None
    counts = (rows.str.count_matches(",", literal=True) + (rows != "{}")).to_numpy()
    pairs = ",".join(rows.filter(rows != "{}").str.strip_chars("{}").to_list()).replace(", ", ",")
    schema = {"column": pl.Int32, "value": pl.Float64}
    try:
        frame = pl.read_csv(
            pairs.encode(), has_header=False, schema=schema, separator=" ", eol_char=","
        )
    except pl.exceptions.PolarsError:
        return None
    columns, values = (cells.to_numpy(writable=True) for cells in frame)
    if columns.max(initial=0) >= len(attributes):
        return None
    matrix = _matrix(values, columns, counts, len(attributes))
    is_binary = np.array([attribute.kind == "binary" for attribute in attributes])
    is_sound = matrix.has_canonical_format and np.all(matrix.data[is_binary[matrix.indices]] == 1)
    return matrix if is_sound else None


def _entries(body: str, header: Header, words: list[dict[str, int]]) -> sparse.csr_array:
    attributes, columns, values, counts = header.attributes, [], [], []
    for number, row in _rows(body, header):
        pairs = _pairs(row, number, len(attributes))
        for column, written in pairs:
            value = _value(written, attributes[column], number)
            if isinstance(value, str):
                value = words[column].setdefault(value, len(words[column]))
            columns.append(column)
            values.append(np.nan if value is None else value)
        counts.append(len(pairs))
    return _matrix(np.array(values, dtype=float), np.array(columns, int), counts, len(attributes))


def _pairs(row: str, line: int, width: int) -> list[tuple[int, str]]:
    inside, pairs, position = row[1:-1].strip(), {}, 0
    while (match := _PAIR.match(inside, position)) and (column := int(match[1])) not in pairs:
        pairs[column], position = match[2], match.end()
    if row[0] + row[-1] != "{}" or position < len(inside) or max(pairs, default=0) >= width:
        raise MultilatError(
            f"Line {line:,} is not a sparse row such as {{0 1, 5 2.5}}, with each index below "
            f"{width:,} and used once. The file may be cut short; if not, correct that line."
        )
    return sorted(pairs.items())


def _matrix(values: np.ndarray, columns: np.ndarray, counts: Any, width: int) -> sparse.csr_array:
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
    index = np.int32 if len(values) < 2**31 else np.int64  # scikit-learn insists where it fits
    matrix = sparse.csr_array(
        (values, columns.astype(index), starts.astype(index)), shape=(len(counts), width)
    )
    matrix.eliminate_zeros()
    return matrix
