"""The scaling of the ML-MLM paper: each feature to [0, 1] by its training range."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import (
    Matrix,
    densify,
    is_sparse,
    is_traced,
    minus_row,
    of_columns,
    with_values,
)

# Squares of larger values could overflow. Such a row is far from every reference anyway.
_FARTHEST = 1e100


@dataclass(frozen=True)
class RangeScaler:
    """A feature that was constant in training becomes 0, and 1 where a new row differs."""

    low: np.ndarray
    half_span: np.ndarray  # halved, as the whole span of huge values could overflow
    is_sparse: bool

    allows_missing: ClassVar[bool] = False

    @classmethod
    def fit(cls, matrix: Matrix, terms: int) -> "RangeScaler":
        """The last `terms` columns are TF-IDF, which has its scale already."""
        matrix = matrix.astype(np.float64, copy=False)
        low, high = (densify(end).ravel() for end in (matrix.min(axis=0), matrix.max(axis=0)))
        half_span = high / 2 - low / 2
        if terms:
            low[-terms:], half_span[-terms:] = 0, 0.5
        if sparse.issparse(matrix):
            # A shift changes no distance, and would fill the zeros.
            low[(low < 0) & (high >= 0)] = 0
        return cls(low, half_span, sparse.issparse(matrix))

    def __call__(self, matrix: Matrix) -> Matrix:
        if self.is_sparse and not is_traced(matrix):
            matrix = sparse.csr_array(matrix)
        if not (self.is_sparse and is_sparse(matrix)):
            return _scaled(
                np.divide(densify(matrix), 2, dtype=np.float64) - self.low / 2, self.half_span
            )
        matrix = matrix.astype(np.float64)
        if self.low.any():
            matrix = minus_row(matrix, self.low)
        return with_values(matrix, _scaled(matrix.data / 2, of_columns(self.half_span, matrix)))


def _scaled(half_offsets: np.ndarray, half_span: np.ndarray) -> np.ndarray:
    """May overwrite the offsets."""
    is_constant = half_span == 0
    if is_traced(is_constant) or is_constant.any():
        half_offsets = np.where(is_constant, half_offsets != 0, half_offsets)
    with np.errstate(over="ignore"):
        half_offsets /= np.where(is_constant, 1, half_span)
    return np.clip(half_offsets, -_FARTHEST, _FARTHEST, out=half_offsets)
