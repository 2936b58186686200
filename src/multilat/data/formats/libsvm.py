"""LIBSVM, and the extreme-classification format: the same rows below a line of sizes.

Parsed with Polars, as importing scikit-learn for its reader takes longer than most files do.
"""

import re
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from multilat.data import limits, streams
from multilat.data.contents import Matrix
from multilat.data.notes import counted
from multilat.data.options import Options
from multilat.errors import MultilatError
from multilat.labels.forms import indicator_matrix

_SIZES = re.compile(r"(\d+) (\d+) (\d+) *(?:\n|$)")
_START = r"^(?<start>(?:(?<labels>[^\s:]+)(?:\s+|$))?(?:qid:\S+\s*)?)"  # what precedes the pairs


def read(path: Path, options: Options) -> Matrix:
    with streams.open_text(path, options.encoding) as text:
        body = text.read()
    if sizes := _SIZES.match(body):
        return _read_with_sizes(body[sizes.end() :], *map(int, sizes.groups()))
    X, labels = _parse(body, first_line=1)
    like, notes = options.like, []
    first = options.trained.first_index
    if first is None:
        first = 0 if 0 in X.indices else 1
    width = like.width if like else X.shape[1] - first
    kept = _resized(X, first + width)[:, first:]
    notes += counted("Values ignored, of features that training lacked", X.nnz - kept.nnz)
    counts = labels.list.len()
    if not options.labelled or not counts.sum():
        return Matrix(kept, None, notes=notes, first_index=first)
    if options.trained.label_form in (None, "classes") and (counts == 1).all():
        return Matrix(kept, _whole_numbers(labels), notes=notes, first_index=first)
    y = _indicators(labels, len(options.trained.label_names))
    return Matrix(kept, y, notes=notes, first_index=first)


def _read_with_sizes(body: str, rows: int, width: int, label_count: int) -> Matrix:
    limits.check(width, limits.SPARSE_FEATURES, "features")
    limits.check(label_count, limits.LABELS, "labels")
    X, labels = _parse(body, first_line=2)
    if len(labels) < rows:  # a row with neither labels nor features is a blank line
        X, labels = _parse(re.sub(r"(?m)^ *\n", " 0:0\n", body), first_line=2)
    y = _indicators(labels, label_count)
    if (X.shape[0], max(X.shape[1], width), y.shape[1]) != (rows, width, label_count):
        raise MultilatError(
            f"Line 1 declares {rows:,} rows, {width:,} features and {label_count:,} labels, but "
            f"there are {X.shape[0]:,}, {X.shape[1]:,} and {y.shape[1]:,}. "
            "The file may be cut short; if not, correct that line."
        )
    X.eliminate_zeros()
    return Matrix(_resized(X, width), y, first_index=0)


def _parse(body: str, first_line: int) -> tuple[sparse.csr_array, pl.Series]:
    """The features, and each row's list of labels."""
    lines = pl.Series("text", [body]).str.split("\n").explode().to_frame()
    lines = lines.with_row_index("line", first_line)
    step = len(lines) * limits.BLOCK_BYTES // 8 // (len(body) + 1) + 1
    rows = pl.concat(map(_parse_lines, lines.iter_slices(step)))
    indices, values = (_flat(rows[name]) for name in ("index", "value"))
    limits.check(width := int(indices.max(initial=0)) + 1, limits.SPARSE_FEATURES, "features")
    index = np.int32 if len(indices) < 2**31 else np.int64
    starts = np.append(0, rows["index"].list.len().cast(pl.Int64).cum_sum())
    parts = values, indices.astype(index), starts.astype(index)
    return sparse.csr_array(parts, shape=(len(rows), width)), rows["labels"]


def _parse_lines(lines: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text").str.split_exact("#", 1).struct[0].str.strip_chars()
    rows = lines.with_columns(text=text).filter(pl.col("text") != "")
    parts = rows["text"].str.extract_groups(_START).struct.unnest()
    words = rows["text"].str.slice(parts["start"].str.len_chars()).str.replace_all(r"\s\s+|\t", " ")
    pairs = words.str.split(" ").list.filter(pl.element() != "").list
    pair = pl.element().str.splitn(":", 2).struct
    labels = parts["labels"].str.split(",").fill_null([])
    parsed = pl.DataFrame(
        {
            "labels": labels.cast(pl.List(pl.Float64), strict=False),
            "index": pairs.eval(pair[0].cast(pl.Int64, strict=False)),
            "value": pairs.eval(pair[1].cast(pl.Float64, strict=False)),
        }
    )
    has_gap = pl.any_horizontal(pl.all().list.eval(pl.element().is_null()).list.any())
    wrong = parsed.select(has_gap).to_series().to_numpy() | _is_unordered(parsed["index"])
    if wrong.any():
        line, written = rows.row(int(wrong.argmax()))
        raise MultilatError(
            f"Line {line:,} is not numbered labels followed by index:value pairs in "
            f"rising order: {written[:60]!r}. The file may be cut short; if not, correct it."
        )
    return parsed


def _is_unordered(lists: pl.Series) -> np.ndarray:
    """For each row, whether its indices fail to rise from 0 or above."""
    indices, rows = _flat(lists), np.repeat(np.arange(len(lists)), lists.list.len())
    falls = (indices[1:] <= indices[:-1]) & (rows[1:] == rows[:-1])
    return np.isin(np.arange(len(lists)), np.append(rows[1:][falls], rows[indices < 0]))


def _flat(lists: pl.Series) -> np.ndarray:
    return lists.explode(empty_as_null=False).to_numpy(writable=True)


def _resized(X: sparse.csr_array, width: int) -> sparse.csr_array:
    X = X.copy()
    X.resize(X.shape[0], width)
    return X


def _whole_numbers(labels: pl.Series) -> np.ndarray:
    values = _flat(labels)
    if (wrong := values[(values != np.round(values)) | (np.abs(values) > 2**53)]).size:
        raise MultilatError(f"The label {wrong[0]} is no whole number. Number the labels.")
    return values.astype(np.int64)


def _indicators(labels: pl.Series, at_least: int) -> sparse.csr_array:
    indices = _whole_numbers(labels)
    if indices.min(initial=0) < 0:
        raise MultilatError(f"The label {indices.min()} is negative. Number the labels from 0.")
    count = max(at_least, indices.max(initial=-1) + 1)
    limits.check(count, limits.LABELS, "labels")
    rows = np.repeat(np.arange(len(labels)), labels.list.len())
    return indicator_matrix(rows, indices, (len(labels), count))
