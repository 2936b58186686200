"""Lay a `Dataset` out as columns again, or write it as ARFF, LIBSVM or NumPy arrays."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.atomic import atomic_path
from multilat.data import streams
from multilat.data.contents import Columns, as_text, named
from multilat.data.dataset import Dataset
from multilat.data.matrices import densify
from multilat.data.table_writers import open_output
from multilat.errors import MultilatError
from multilat.labels.forms import encode_labels, reorder_labels


def feature_columns(dataset: Dataset) -> Columns:
    if isinstance(dataset.X, pl.DataFrame):
        return named(dataset.X.columns, dataset.X)
    return named(_feature_names(dataset), map(pl.Series, densify(dataset.X).T))


def label_columns(dataset: Dataset, path: Path) -> Columns:
    """Under the names that they were read from, so that the same options read them again."""
    y, name = dataset.y, dataset.layout.label_column or "labels"
    if y is None:
        return {}
    if isinstance(y, pl.DataFrame):
        return named(y.columns, y)
    if isinstance(y, np.ndarray):
        return {name: pl.Series(y.tolist())}
    if sparse.issparse(y):
        space, matrix = encode_labels(y)
        y = [[dataset.label_names[index] for index in row] for row in space.as_lists(matrix)]
    if streams.format_suffix(path) in (".parquet", ".pq", ".json", ".jsonl", ".ndjson"):
        return {name: pl.Series(y, dtype=pl.List(pl.String))}
    has_plain_names = not re.search(r"[|\[\]{}()]", "".join(dataset.label_names))
    if has_plain_names and all(y) and any(len(row) > 1 for row in y):
        return {name: pl.Series(["|".join(row) for row in y])}
    return {name: pl.Series([json.dumps(row, ensure_ascii=False) for row in y])}


def _feature_names(dataset: Dataset) -> list[str]:
    return dataset.feature_names or [f"x{index}" for index in range(dataset.X.shape[1])]


def _has_classes(dataset: Dataset) -> bool:
    return isinstance(dataset.y, np.ndarray)


def _indicators(dataset: Dataset) -> sparse.csr_array:
    if not isinstance(dataset.y, list):
        return encode_labels(dataset.y)[1].astype(np.uint8)
    space, matrix = encode_labels(dataset.y)
    return reorder_labels(matrix, space.names.tolist(), dataset.label_names).astype(np.uint8)


def _numbers(dataset: Dataset, path: Path) -> Any:
    if not isinstance(dataset.X, pl.DataFrame):
        return dataset.X
    if not all(dtype.is_numeric() for dtype in dataset.X.dtypes):
        raise MultilatError(f"{path} can hold only numbers. Write .csv or .parquet instead.")
    return dataset.X.to_numpy()


def _write_arrays(dataset: Dataset, path: Path) -> None:
    X, y = _numbers(dataset, path), dataset.y
    arrays: dict[str, Any] = {"X": X}
    if sparse.issparse(X):  # as scipy.sparse.save_npz does
        arrays = {key: getattr(X, key) for key in ("data", "indices", "indptr", "shape", "format")}
    if dataset.feature_names:
        arrays["feature_names"] = dataset.feature_names
    arrays["y"] = y.tolist() if _has_classes(dataset) else densify(_indicators(dataset))
    if dataset.layout.label_form in ("flags", "lists"):
        arrays["label_names"] = dataset.label_names
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _write_libsvm(dataset: Dataset, path: Path) -> None:
    """Classes as LIBSVM; label lists below a line of sizes, which keeps the unused labels."""
    X = sparse.csr_array(_numbers(dataset, path))
    if not all(re.fullmatch(r"-?\d+", name) for name in dataset.label_names):
        raise MultilatError(f"{path} cannot hold label names. Write .arff or .parquet instead.")
    if _has_classes(dataset):
        first, head, labels = 1, "", [str(label) for label in dataset.y]
    else:
        space, y = encode_labels(_indicators(dataset))
        numbers = [int(name) for name in dataset.label_names]
        labels = [",".join(str(numbers[i]) for i in row) for row in space.as_lists(y)]
        first, head = 0, f"{len(dataset)} {X.shape[1]} {max(numbers) + 1}\n"
    with open_output(path) as file:
        file.write(head.encode())
        for label, pairs in zip(labels, _pairs(X), strict=True):
            cells = " ".join(f"{index + first}:{value}" for index, value in pairs or [(0, "0")])
            file.write(f"{label} {cells}\n".encode())


def _pairs(X: sparse.csr_array) -> Iterator[list[tuple[int, str]]]:
    X = X.sorted_indices()
    values = as_text(pl.Series(X.data.astype(float))).fill_null("nan").to_list()
    pairs = list(zip(X.indices.tolist(), values, strict=True))
    return (pairs[start:stop] for start, stop in pairwise(X.indptr.tolist()))


def _write_arff(dataset: Dataset, path: Path) -> None:
    """With the labels last, as MEKA's -C declares."""
    if _has_classes(dataset):
        classes, codes = np.unique(dataset.y.astype(str), return_inverse=True)
        words = [_quoted(name) for name in classes]
        labels = {dataset.layout.label_column or "class": f"{{{','.join(words)}}}"}
        y = sparse.csr_array(codes[:, None])
    else:
        words, labels, y = [], dict.fromkeys(dataset.label_names, "{0,1}"), _indicators(dataset)
    types = dict.fromkeys(_feature_names(dataset), "numeric")
    if sparse.issparse(dataset.X):
        rows = _sparse_arff_rows(sparse.hstack([dataset.X, y], format="csr"), words)
    else:
        features = feature_columns(dataset)
        types = {name: _arff_type(cells) for name, cells in features.items()}
        cells = [*map(_arff_values, features.values()), *densify(y).T.astype(str)]
        cells[-1] = [words[int(code)] for code in cells[-1]] if words else cells[-1]
        rows = map(",".join, zip(*cells, strict=True))
    with open_output(path) as file:
        file.write(f"@relation 'multilat: -C -{len(labels)}'\n".encode())
        for name, declaration in [*types.items(), *labels.items()]:
            file.write(f"@attribute {_quoted(name)} {declaration}\n".encode())
        file.write(b"@data\n")
        file.writelines(f"{row}\n".encode() for row in rows)


def _sparse_arff_rows(matrix: sparse.csr_array, classes: list[str]) -> Iterator[str]:
    class_column = matrix.shape[1] - 1 if classes else None
    for pairs in _pairs(matrix):
        cells = (f"{i} {classes[int(value)] if i == class_column else value}" for i, value in pairs)
        yield f"{{{','.join(cells)}}}"


def _arff_type(cells: pl.Series) -> str:
    if cells.dtype == pl.String:
        return "string"
    return "date" if cells.dtype.is_temporal() else "numeric"


def _arff_values(cells: pl.Series) -> list[str]:
    if _arff_type(cells) == "numeric":
        cells = cells.cast(pl.UInt8) if cells.dtype == pl.Boolean else cells
        return as_text(cells).fill_null("?").to_list()
    return ["?" if cell is None else _quoted(cell) for cell in as_text(cells)]


def _quoted(text: str) -> str:
    escapes = {"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r"}
    return f"'{text.translate(str.maketrans(escapes))}'"


MATRIX_WRITERS = {
    ".arff": _write_arff,
    ".npz": _write_arrays,
    **dict.fromkeys([".svm", ".libsvm", ".txt"], _write_libsvm),
}
