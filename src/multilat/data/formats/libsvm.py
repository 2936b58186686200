"""LIBSVM, and the extreme-classification format: the same rows below a line of sizes."""

import io
import re
from bisect import bisect_left
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from multilat.data import limits, streams
from multilat.data.contents import Matrix
from multilat.data.notes import counted
from multilat.data.options import Options
from multilat.errors import MultilatError
from multilat.labels.forms import indicator_matrix

_SIZES = re.compile(r"(\d+) (\d+) (\d+) *(?:\n|$)")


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
    if not options.labelled or not any(labels):
        return Matrix(kept, None, notes=notes, first_index=first)
    if options.trained.label_form in (None, "classes") and all(len(row) == 1 for row in labels):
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


def _parse(body: str, first_line: int) -> tuple[sparse.csr_array, list[tuple[float, ...]]]:
    if (parsed := _load(body)) is None:
        lines = body.split("\n")
        bad = bisect_left(
            range(len(lines)), True, key=lambda n: not _load("\n".join(lines[: n + 1]))
        )
        raise MultilatError(
            f"Line {first_line + bad:,} is not numbered labels followed by index:value pairs in "
            f"rising order: {lines[bad][:60]!r}. The file may be cut short; if not, correct it."
        )
    X, labels = parsed
    limits.check(X.shape[1], limits.SPARSE_FEATURES, "features")
    index = np.int32 if X.nnz < 2**31 else np.int64
    X = sparse.csr_array((X.data, X.indices.astype(index), X.indptr.astype(index)), shape=X.shape)
    return X, labels


def _load(body: str) -> Any:
    try:
        return load_svmlight_file(io.BytesIO(body.encode()), multilabel=True, zero_based=True)
    except (ValueError, OverflowError, IndexError):
        return None


def _resized(X: sparse.csr_array, width: int) -> sparse.csr_array:
    X = X.copy()
    X.resize(X.shape[0], width)
    return X


def _whole_numbers(labels: list[tuple[float, ...]]) -> np.ndarray:
    values = np.fromiter(chain.from_iterable(labels), dtype=float)
    if (wrong := values[(values != np.round(values)) | (np.abs(values) > 2**53)]).size:
        raise MultilatError(f"The label {wrong[0]} is no whole number. Number the labels.")
    return values.astype(np.int64)


def _indicators(labels: list[tuple[float, ...]], at_least: int) -> sparse.csr_array:
    indices = _whole_numbers(labels)
    if indices.min(initial=0) < 0:
        raise MultilatError(f"The label {indices.min()} is negative. Number the labels from 0.")
    count = max(at_least, indices.max(initial=-1) + 1)
    limits.check(count, limits.LABELS, "labels")
    rows = np.repeat(np.arange(len(labels)), [len(row) for row in labels])
    return indicator_matrix(rows, indices, (len(labels), count))
