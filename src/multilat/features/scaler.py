"""The default model's scaling, which makes distances between rows mean something."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import (
    Matrix,
    densify,
    is_sparse,
    is_traced,
    lookup,
    of_columns,
    sparse_beside,
    with_values,
)
from multilat.linalg.blocks import CACHE_BYTES, map_blocks, row_blocks
from multilat.linalg.products import unit_rows

_FARTHEST = 1e6  # keeps squares finite in float32; such a row is far from every reference anyway
KNOTS = 32  # a power of two, for the search in Curve


@dataclass(frozen=True)
class Line:
    """(value − centre) / unit, with a centre for each column and one unit for all."""

    centre: np.ndarray
    unit: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return _bounded(values - self.centre, 1 / self.unit)


@dataclass(frozen=True)
class Curve:
    """Straight pieces through (knot, level), flat beyond the ends. Shapes: (columns, KNOTS)."""

    knots: np.ndarray
    levels: np.ndarray

    @cached_property
    def _slopes(self) -> np.ndarray:
        run = np.diff(self.knots, append=self.knots[:, -1:])
        return np.diff(self.levels, append=self.levels[:, -1:]) / np.where(
            run > 1e-300, run, np.inf
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = np.clip(values, self.knots[:, 0], self.knots[:, -1])
        # A binary search in all columns at once, for the last knot that the value reaches.
        knots, place = self.knots.ravel(), np.arange(0, self.knots.size, KNOTS)
        for step in KNOTS >> np.arange(1, KNOTS.bit_length()):
            place = place + step * (values >= lookup(knots, place + step))
        rise = (values - lookup(knots, place)) * lookup(self._slopes.ravel(), place)
        return lookup(self.levels.ravel(), place) + rise


@dataclass(frozen=True)
class Scaler:
    """Measures go through `curve`; the other columns (0/1, counts, terms) keep their zeros.

    The output holds the measures, a 0/1 column for each measure that had gaps, then the others.
    It may then be projected, weighted, and brought to unit length.
    """

    measures: np.ndarray  # column numbers
    fill: np.ndarray  # for each measure, what stands in for a missing value
    gappy: np.ndarray  # places among the measures
    curve: Line | Curve
    factors: np.ndarray  # for each of the other columns
    is_sparse: bool
    dtype: str
    projection: np.ndarray | None = None
    weights: np.ndarray | None = None
    unit: bool = False

    allows_missing: ClassVar[bool] = True

    @cached_property
    def _others(self) -> np.ndarray:
        return np.delete(np.arange(len(self.measures) + len(self.factors)), self.measures)

    @property
    def width(self) -> int:
        if self.projection is not None:
            return self.projection.shape[1]
        return len(self.measures) + len(self.gappy) + len(self.factors)

    def reweighted(self, weights: np.ndarray) -> "Scaler":
        return replace(self, weights=weights.astype(self.dtype))

    def __call__(self, matrix: Matrix) -> Matrix:
        if is_traced(matrix):  # all at once, and dense columns stay dense
            stays_sparse = self.is_sparse and is_sparse(matrix)
            scaled = self._sparse(matrix) if stays_sparse else self._dense(densify(matrix))
            return scaled.astype(self.dtype)
        if self.is_sparse:
            return self._sparse(sparse.csr_array(matrix))
        scaled = np.empty((matrix.shape[0], self.width), dtype=self.dtype)

        def scale(rows: slice) -> None:
            scaled[rows] = self._dense(densify(matrix[rows]))

        map_blocks(scale, row_blocks(matrix.shape[0], 8 * matrix.shape[1], 2 * CACHE_BYTES))
        return scaled

    def _dense(self, matrix: np.ndarray) -> np.ndarray:
        if not len(self.measures):
            matrix = _bounded(_known(matrix), self.factors).astype(self.dtype, copy=False)
        elif len(self.factors):
            others = _bounded(_known(matrix[:, self._others]), self.factors)
            matrix = np.hstack([self._measured(matrix[:, self.measures]), others], dtype=self.dtype)
        else:
            matrix = self._measured(matrix)
        if self.projection is not None:
            matrix = matrix @ self.projection
        if self.weights is not None:
            matrix *= self.weights
        return unit_rows(matrix) if self.unit else matrix

    def _sparse(self, matrix: sparse.csr_array) -> sparse.csr_array:
        others = matrix[:, self._others] if len(self.measures) else matrix
        values = _bounded(_known(others.data), of_columns(self.factors, others))
        scaled = with_values(others, values.astype(self.dtype))
        if len(self.measures):
            scaled = sparse_beside([self._measured(matrix[:, self.measures].toarray()), scaled])
        if self.weights is not None:
            scaled = with_values(scaled, scaled.data * of_columns(self.weights, scaled))
        return unit_rows(scaled) if self.unit else scaled

    def _measured(self, values: np.ndarray) -> np.ndarray:
        missing = np.isnan(values)
        curved = self.curve(_filled(values, missing, self.fill))
        return np.hstack([curved, missing[:, self.gappy]], dtype=self.dtype)


def _filled(values: np.ndarray, missing: np.ndarray, fill: np.ndarray | int) -> np.ndarray:
    return np.where(missing, fill, values) if is_traced(values) or missing.any() else values


def _known(values: np.ndarray) -> np.ndarray:
    return _filled(values, np.isnan(values), 0)


def _bounded(values: np.ndarray, factors: np.ndarray | float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.clip(values * factors, -_FARTHEST, _FARTHEST)
