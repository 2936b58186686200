"""Turn any form of `y` into one sparse 0/1 matrix, and back."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Literal

import narwhals as nw
import numpy as np
from scipy import sparse

from multilat.errors import MultilatError

Form = Literal["classes", "lists", "matrix", "sparse"]
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


@dataclass(frozen=True)
class LabelSpace:
    """The labels' names, in column order, and the form in which the user gave them."""

    names: np.ndarray
    form: Form
    dtype: str = "int8"  # of a 0/1 matrix

    @property
    def exclusive(self) -> bool:
        return self.form == "classes"

    @property
    def has_columns(self) -> bool:
        return self.form in ("matrix", "sparse")

    @property
    def written(self) -> list[str]:
        """The names as a file has them. Classes that are floats are always whole numbers."""
        return [str(int(name) if isinstance(name, float) else name) for name in self.names.tolist()]

    def union(self, other: "LabelSpace") -> "LabelSpace":
        """The labels of two batches of one data set, which need not each have them all."""
        if np.array_equal(self.names, other.names) or not len(other.names):
            return self
        names = np.union1d(self.names, other.names) if len(self.names) else other.names
        return LabelSpace(names, self.form, self.dtype)

    def decode(self, matrix: sparse.csr_array) -> Any:
        """Give 0/1 rows the user's form. A row without a class becomes None."""
        if self.form == "lists":
            return self.as_lists(matrix)
        if self.form == "sparse":
            return matrix.astype(self.dtype)
        if self.form == "matrix":
            return matrix.astype(self.dtype).toarray()
        if matrix.nnz == matrix.shape[0]:
            return self.names[matrix.indices]
        classes = np.full(matrix.shape[0], None, dtype=object)
        classes[np.diff(matrix.indptr) > 0] = self.names[matrix.indices]
        return classes

    def as_lists(self, matrix: sparse.csr_array) -> list[list[Any]]:
        names = self.names[matrix.indices].tolist()
        return [names[start:stop] for start, stop in pairwise(matrix.indptr.tolist())]


def encode_labels(y: Any, *, allow_blank: bool = False) -> tuple[LabelSpace, sparse.csr_array]:
    """Read classes, lists of names, or a 0/1 matrix (dense, sparse or a data frame).

    With `allow_blank`, a class may be None or NaN, which gives a row of zeros.
    """
    if y is None:
        raise MultilatError("Fitting requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        return _from_matrix(sparse.csr_array(y), None)
    y = nw.from_native(y, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(y, nw.DataFrame):
        if y.shape[1] > 1:
            return _from_matrix(y.to_numpy(), [str(name) for name in y.columns])
        y = y[:, 0]
    if isinstance(y, nw.Series):
        y = y.to_list() if y.dtype == nw.List else y.to_numpy()
    if _holds_name_lists(y):
        return _from_lists(y)
    values = np.asarray(y, dtype=object if _would_be_coerced(y) else None)
    if values.ndim == 1 and values.size and isinstance(values[0], _COLLECTIONS):
        values = np.array(values.tolist())
    if values.ndim == 2 and values.shape[1] == 1:
        _warn_of_column_vector()
        values = values[:, 0]
    if values.ndim == 1:
        return _from_classes(values, allow_blank)
    if values.ndim == 2:
        return _from_matrix(values, None)
    raise MultilatError(
        f"y has {values.ndim} dimensions. Give one class per row, lists of names or a 0/1 matrix."
    )


def indicator_matrix(rows: np.ndarray, labels: np.ndarray, shape: tuple[int, int]) -> Any:
    """The sparse 0/1 matrix with a 1 at each (row, label), however often the pair is named."""
    index = sparse.get_index_dtype(maxval=max(len(rows), *shape))
    places = np.asarray(rows, dtype=index), np.asarray(labels, dtype=index)
    return sparse.csr_array((np.ones(len(rows), dtype=bool), places), shape=shape)


def reorder_labels(matrix: Any, names: Sequence[Any], wanted: Sequence[Any]) -> sparse.csr_array:
    """Move columns called `names` to their places in `wanted`, which must hold them all."""
    place = {name: index for index, name in enumerate(wanted)}
    columns = np.array([place[name] for name in names], dtype=np.intp)
    rows, labels = matrix.nonzero()
    return indicator_matrix(rows, columns[labels], (matrix.shape[0], len(wanted)))


def _holds_name_lists(y: Any) -> bool:
    """Nested lists are names, unless they are equally long and hold only numbers: a matrix."""
    is_objects = isinstance(y, np.ndarray) and y.dtype == object and y.ndim == 1
    if not (is_objects or isinstance(y, list | tuple)):
        return False
    is_collection = [issubclass(kind, _COLLECTIONS) for kind in set(map(type, y))]
    if not any(is_collection):
        return False
    if not all(is_collection):
        index = next(index for index, row in enumerate(y) if not isinstance(row, _COLLECTIONS))
        raise MultilatError(
            f"y[{index}] is {y[index]!r}, but other rows are lists. Make it a list too; "
            "[] means no labels."
        )
    return (
        len(set(map(len, y))) > 1
        or len(y[0]) == 0
        or isinstance(y[0], set | frozenset)
        or isinstance(next(iter(y[0])), str)
    )


def _would_be_coerced(y: Any) -> bool:
    """NumPy would turn a NaN or a 1 among strings into the class "nan" or "1"."""
    return isinstance(y, list | tuple) and len({isinstance(value, str) for value in y}) > 1


def _are_strings(values: Any) -> bool:
    return set(map(type, values)) <= {str}


def _is_blank(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return not math.isfinite(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _warn_of_column_vector() -> None:
    from sklearn.exceptions import DataConversionWarning

    warnings.warn(
        "A column-vector y was passed when a 1d array was expected. It is read as classes.",
        DataConversionWarning,
        stacklevel=2,
    )


def _sorted_names(values: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct names, and each value's place among them."""
    try:
        names = sorted(set(values))
    except TypeError as error:
        raise MultilatError(
            "Unknown label type: y mixes text with other values. Make every label a string."
        ) from error
    place = {name: index for index, name in enumerate(names)}
    codes = np.fromiter(map(place.__getitem__, values), dtype=np.intp, count=len(values))
    is_text = bool(names) and isinstance(names[0], str)
    return np.array(names, dtype=object if is_text else None), codes


def _from_lists(lists: Any) -> tuple[LabelSpace, sparse.csr_array]:
    values = list(chain.from_iterable(lists))
    rows = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), dtype=np.intp))
    if not _are_strings(values) and any(map(_is_blank, values)):
        row = rows[list(map(_is_blank, values)).index(True)]
        raise MultilatError(f"y[{row}] holds a missing value. Remove it; [] means no labels.")
    names, codes = _sorted_names(values)
    return LabelSpace(names, "lists"), indicator_matrix(rows, codes, (len(lists), len(names)))


def _from_classes(values: np.ndarray, allow_blank: bool) -> tuple[LabelSpace, sparse.csr_array]:
    blank = blanks(values)
    if blank.any() and not allow_blank:
        raise MultilatError(
            f"y[{blank.argmax()}] is missing, NaN or infinity. Give the row a class, or drop it."
        )
    rows = np.flatnonzero(~blank)
    if values.dtype == object:
        names, codes = _sorted_names(values[rows].tolist())
    else:
        names, codes = np.unique(values[rows], return_inverse=True)
    if names.dtype.kind == "c" or (names.dtype.kind == "f" and np.any(names % 1)):
        raise MultilatError(
            "Unknown label type: y is continuous. Classes are names or whole numbers."
        )
    return LabelSpace(names, "classes"), indicator_matrix(rows, codes, (len(values), len(names)))


def blanks(values: np.ndarray) -> np.ndarray:
    """Which values are missing: None, NaN, infinity, NaT or pandas' NA."""
    if values.dtype == object and not _are_strings(values.flat):
        return np.vectorize(_is_blank, otypes=[bool])(values)
    return ~np.isfinite(values) if values.dtype.kind in "fmM" else np.zeros(values.shape, bool)


def _from_matrix(values: Any, names: list[str] | None) -> tuple[LabelSpace, sparse.csr_array]:
    if sparse.issparse(values):
        entries = values.tocoo()
        entries.sum_duplicates()
        entries.eliminate_zeros()
        rows, labels, present = entries.row, entries.col, entries.data
    else:
        if values.dtype == object:
            values = np.where(blanks(values), np.nan, values)
        rows, labels = np.divmod(np.flatnonzero(values != 0), max(values.shape[1], 1))
        present = values[rows, labels]
    if (wrong := np.flatnonzero(present != 1)).size:
        row, label = rows[wrong[0]], labels[wrong[0]]
        raise MultilatError(
            f"y holds {present[wrong[0]]} in row {row}, column {names[label] if names else label}. "
            "A label matrix holds only 0 and 1; otherwise give lists of names or one class per row."
        )
    space = LabelSpace(
        np.array(names, dtype=object) if names else np.arange(values.shape[1]),
        "sparse" if sparse.issparse(values) else "matrix",
        "int8" if values.dtype == object else values.dtype.name,
    )
    return space, indicator_matrix(rows, labels, values.shape)
