"""Refuse values that no distance can be taken of."""

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError, RowError
from multilat.features.encoder import Encoder
from multilat.linalg.arrays import Matrix

_INFINITY = "an infinity", "Correct it, or drop the row."
_MISSING = (
    "a missing value (NaN)",
    "Fill it in, drop the row, or use the default method, which accepts missing values.",
)


def check_finite(
    matrix: Matrix, encoder: Encoder, allow_missing: bool, row_numbers: np.ndarray | range | None
) -> None:
    """Name the first infinity, or NaN unless allowed. `row_numbers` are the user's, if known."""
    values = matrix.data if sparse.issparse(matrix) else matrix
    if values.dtype.kind != "f":
        return
    wrong = np.isinf(values) if allow_missing else ~np.isfinite(values)
    if not wrong.any():
        return
    if sparse.issparse(matrix):
        entries = np.flatnonzero(wrong)
        rows, columns = (
            np.searchsorted(matrix.indptr, entries, "right") - 1,
            matrix.indices[entries],
        )
    else:
        rows, columns = np.nonzero(wrong)
    numbers = rows if row_numbers is None else np.asarray(row_numbers)[rows]
    first = numbers.argmin()
    fault, remedy = _INFINITY if np.isinf(matrix[rows[first], columns[first]]) else _MISSING
    rest = f"column {encoder.source_of(columns[first])}. {remedy}"
    if row_numbers is None:
        raise MultilatError(f"There is {fault} in {rest}")
    raise RowError(f"There is {fault} in ", int(numbers[first]), f", {rest}")
