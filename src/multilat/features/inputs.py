"""Bring whatever the user passes as X to one of three forms: frame, dense or sparse matrix."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from types import NoneType
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from scipy import sparse

from multilat.errors import MultilatError, listing
from multilat.features.values import as_texts

Input = Any  # a Polars frame, a NumPy matrix or a CSR array

# The names of columns that came without one, which are matched by position.
TEXTS = "(text)"
_UNNAMED = "(column {})"
_BYTES_PER_TEXT_BYTE = 8
EMBEDDED_BYTES = 8192  # what an embedding or a small image adds to a row, at a guess
_STORABLE = (str, bool, date, time, timedelta, list, tuple, dict, np.ndarray)


def as_input(X: Any) -> Input:
    if isinstance(X, pl.DataFrame):
        return X
    if sparse.issparse(X):
        return _from_sparse(X)
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
    if not isinstance(X, np.ndarray):
        try:
            table = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
        except nw.exceptions.DuplicateError:
            _check_distinct(getattr(X, "column_names", X.columns))
            raise
        if isinstance(table, nw.DataFrame):
            return _from_pandas(X) if table.implementation.is_pandas() else table.to_polars()
        if isinstance(table, nw.Series):
            X = table.to_list()
        elif isinstance(X, list | tuple) and X and isinstance(X[0], dict):
            return _from_records(X)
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


def check_paired(X: Input, truth: sparse.csr_array) -> None:
    if X.shape[0] != truth.shape[0]:
        raise MultilatError(
            f"X has {X.shape[0]:,} rows but y has {truth.shape[0]:,}. "
            "Give the same rows in the same order."
        )


def is_unnamed(names: list[str]) -> bool:
    return names == [TEXTS] or set(names) == set(_positions(len(names)))


def column_name(key: str | int, names: list[str]) -> str:
    """The name of the column that the user calls `key`, which may be a position."""
    if isinstance(key, str) or str(key) in names:
        return str(key)
    if is_unnamed(names) and names != [TEXTS]:
        return _UNNAMED.format(key)
    return names[key] if key in range(len(names)) else str(key)


def _positions(count: int) -> list[str]:
    return [_UNNAMED.format(index) for index in range(count)]


def _as_array(X: Any) -> np.ndarray:
    if not (isinstance(X, Sequence) or hasattr(X, "__array__")):
        raise MultilatError(
            f"X is a {type(X).__name__}. Give an array, a sparse matrix, a data frame, "
            "or a list of rows or texts."
        )
    is_list = isinstance(X, list | tuple)
    # As a string array, every text would take the room of the longest.
    if is_list and (not X or any(isinstance(row, str | bytes) for row in X)):
        return np.array(X, dtype=object)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise MultilatError(
            "The rows of X differ in length. Give each the same columns."
        ) from error
    return np.array(X, dtype=object) if is_list and array.dtype.kind == "U" else array


def _from_records(records: Any) -> pl.DataFrame:
    if not all(isinstance(record, dict) for record in records):
        raise MultilatError("Some rows of X are dictionaries and some are not. Make them alike.")
    keys = dict.fromkeys(key for record in records for key in record)
    columns = {str(key): [record.get(key) for record in records] for key in keys}
    return pl.DataFrame({name: _from_objects("", values) for name, values in columns.items()})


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
        return pl.DataFrame(list(map(_from_objects, _positions(array.shape[1]), array.T)))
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


def _check_distinct(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise MultilatError(f"X has several columns called {listing(repeated)}. Rename them.")


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, because Polars' own conversion needs PyArrow and refuses mixed columns."""
    names = [str(name) for name in frame.columns]
    _check_distinct(names)
    if set(frame.columns) == set(range(len(names))):
        names = [_UNNAMED.format(name) for name in names]
    if names and all(isinstance(kind, np.dtype) and kind.kind == "f" for kind in frame.dtypes):
        return pl.from_numpy(frame.to_numpy(np.float64), schema=names, orient="row")
    columns = (_from_pandas_column(column) for _, column in frame.items())
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _from_pandas_column(column: Any) -> pl.Series:
    dtype = column.dtype
    if dtype.name == "category":
        values = _from_pandas_column(dtype.categories.to_series())
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return as_texts(values).gather(codes).cast(pl.Categorical)
    if dtype.kind in "mM":  # in UTC
        return pl.Series(
            column.to_numpy(
                dtype=f"{dtype.kind}8[us]", na_value=np.array("NaT", f"{dtype.kind}8")[()]
            )
        )
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    return _from_objects("", column.to_numpy(dtype=object, na_value=None))


def _from_objects(name: str, objects: np.ndarray | list[Any]) -> pl.Series:
    values = objects.tolist() if isinstance(objects, np.ndarray) else objects
    if not (types := set(map(type, values)) - {NoneType}) <= {str}:
        values = list(map(_plain, values))
        types = set(map(type, values)) - {NoneType}
    if types and types != {bool} and all(issubclass(kind, Real | Decimal) for kind in types):
        if types != {int} or max(abs(value or 0) for value in values) >= 2**63:
            values = [None if value is None else float(value) for value in values]
    elif len(types) > 1 or not all(issubclass(kind, _STORABLE) for kind in types):
        values = [None if value is None else str(value) for value in values]
    try:
        return pl.Series(name, values, strict=False)
    except UnicodeEncodeError:  # half of a surrogate pair, as a cut through an emoji leaves
        return pl.Series(name, [text and text.encode(errors="replace").decode() for text in values])


def _plain(value: Any) -> Any:
    """As one of Python's own types, with None for what is missing."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")  # or `item` may give an integer
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value
