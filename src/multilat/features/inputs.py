"""Bring whatever the user passes as X to one of three forms: frame, dense or sparse matrix."""

from collections import Counter
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from scipy import sparse

from multilat.errors import MultilatError, listing

Input = Any  # a Polars frame, a NumPy matrix or a CSR array

# The names of columns that came without one, which are matched by position.
TEXTS = "(text)"
_UNNAMED = "(column {})"
_BYTES_PER_TEXT_BYTE = 8


def as_input(X: Any) -> Input:
    if isinstance(X, pl.DataFrame):
        return X
    if sparse.issparse(X):
        return _from_sparse(X)
    if not isinstance(X, np.ndarray):
        table = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
        if isinstance(table, nw.DataFrame):
            return _from_pandas(X) if table.implementation.is_pandas() else table.to_polars()
        if isinstance(table, nw.Series):
            X = table.to_list()
        elif isinstance(X, list | tuple) and X and isinstance(X[0], dict):
            return pl.from_dicts(X, infer_schema_length=None, strict=False)
        X = _as_array(X)
    return _from_array(np.asarray(X))


def row_bytes(X: Input) -> int:
    """About what a row takes once it is numbers. A number counts 8 bytes, however it is stored."""
    if sparse.issparse(X):
        return 16 + 16 * X.nnz // max(X.shape[0], 1)
    if not isinstance(X, pl.DataFrame):
        return 8 * X.shape[1]
    texts = sum(column.estimated_size() for column in X if column.dtype == pl.String)
    return 8 * X.width + int(_BYTES_PER_TEXT_BYTE * texts / max(X.height, 1))


def is_unnamed(names: list[str]) -> bool:
    return names == [TEXTS] or names == _positions(len(names))


def _positions(count: int) -> list[str]:
    return [_UNNAMED.format(index) for index in range(count)]


def _as_array(X: Any) -> np.ndarray:
    is_list = isinstance(X, list | tuple)
    # As a string array, every text would take the room of the longest.
    if is_list and any(isinstance(row, str) for row in X):
        return np.array(X, dtype=object)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise MultilatError(
            "The rows of X differ in length. Give each the same columns."
        ) from error
    return np.array(X, dtype=object) if is_list and array.dtype.kind == "U" else array


def _from_sparse(X: Any) -> sparse.csr_array:
    _check_numbers(X)
    matrix = sparse.csr_array(X)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _from_array(array: np.ndarray) -> Input:
    if array.dtype.kind in "OUT" and array.ndim == 1:
        texts = _from_objects(TEXTS, array)
        if texts.dtype in (pl.String, pl.Null):
            return texts.cast(pl.String).to_frame()
    if array.dtype.kind in "OUT" and array.ndim == 2:
        return pl.DataFrame(map(_from_objects, _positions(array.shape[1]), array.T))
    _check_numbers(array)
    return array


def _check_numbers(matrix: Any) -> None:
    if matrix.dtype.kind == "c":
        raise MultilatError("Complex data not supported. Give the two parts as separate columns.")
    if matrix.ndim != 2:
        raise MultilatError(
            f"X has shape {matrix.shape}, but must be a table of rows or a list of texts. "
            "Reshape your data to (rows, features); a single row or text goes in a list."
        )
    if matrix.dtype.kind not in "biuf":
        raise MultilatError(f"X holds values of type {matrix.dtype}. Pass it as a data frame.")


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, because Polars' own conversion needs PyArrow and refuses mixed columns."""
    names = [str(name) for name in frame.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise MultilatError(f"X has several columns called {listing(repeated)}. Rename them.")
    if list(frame.columns) == list(range(len(names))):
        names = _positions(len(names))
    if names and all(isinstance(kind, np.dtype) and kind.kind == "f" for kind in frame.dtypes):
        return pl.from_numpy(frame.to_numpy(np.float64), schema=names, orient="row")
    columns = []
    for name, (_, column) in zip(names, frame.items(), strict=True):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            columns.append(pl.Series(name, column.to_numpy()))
        else:
            values = _from_objects(name, column.to_numpy(dtype=object, na_value=None))
            is_category = column.dtype.name == "category"
            columns.append(values.cast(pl.String).cast(pl.Categorical) if is_category else values)
    return pl.DataFrame(columns)


def _from_objects(name: str, objects: np.ndarray) -> pl.Series:
    values = [value.item() if isinstance(value, np.generic) else value for value in objects]
    values = [None if _is_blank(value) else value for value in values]
    types = {type(value) for value in values} - {type(None)}
    if len(types) > 1 and all(issubclass(kind, Real) for kind in types):
        return pl.Series(name, values, dtype=pl.Float64, strict=False)
    if len(types) > 1:
        values = [None if value is None else str(value) for value in values]
    return pl.Series(name, values, strict=False)


def _is_blank(value: Any) -> bool:
    return type(value).__name__ in ("NAType", "NaTType") or (
        isinstance(value, float) and value != value
    )
