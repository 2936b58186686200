"""Euclidean distances from rows to a fixed set of points, dense or sparse."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import (
    HOST,
    Array,
    Matrix,
    densify,
    is_traced,
    like,
    namespace,
    on_device,
)
from multilat.linalg.blocks import (
    PRODUCT_BYTES,
    blocks_of,
    empty,
    empty_on,
    fill,
    map_blocks,
    row_blocks,
)
from multilat.linalg.products import squared_norms, times_sparse, without_columns

# A sparse column that is fuller than this is quicker to multiply as a dense one.
_DENSE_SHARE = 0.1
# ‖a‖² + ‖b‖² − 2a·b is only known to a few roundings; below that, points count as equal.
_ROUNDINGS = 8
_STRIP, _TILE = 2000, 250  # columns


class Points:
    """Points laid out for repeated distance queries on one device."""

    def __init__(self, points: Matrix, device: str = HOST) -> None:
        self.count = points.shape[0]
        self._shrink = 1 - _ROUNDINGS * float(np.finfo(points.dtype).eps)
        self._common: np.ndarray | None = None
        self._rare: sparse.csr_array | None = None
        norms = squared_norms(points) * self._shrink
        if sparse.issparse(points):
            present = np.bincount(points.indices, minlength=points.shape[1])
            is_common = present > _DENSE_SHARE * self.count
            self._common = np.flatnonzero(is_common)
            rare = -2 * without_columns(points, is_common)
            self._rare = rare.T.tocsr() if rare.nnz else None
        # Two extra columns let the one product add both norms as well.
        columns = [-2 * self._dense_part(points), np.ones_like(norms), norms]
        self._dense = on_device(np.column_stack(columns), device)

    def squared_distances(self, rows: Matrix) -> Array:
        """Shape (rows, points), for one block of rows."""
        norms = squared_norms(rows) * self._shrink
        extended = np.column_stack([self._dense_part(rows), norms, np.ones_like(norms)])
        squares = like(extended, self._dense) @ self._dense.T
        if self._rare is not None:
            rows = rows if is_traced(rows) else sparse.csr_array(rows)
            squares += like(times_sparse(rows, self._rare), squares)
        return namespace(squares).clip(squares, 0, None)

    def table(self, rows: Matrix, of_squares: Callable[[Array], Array]) -> Array:
        """A function of the squared distances, shape (rows, points), for any number of rows."""
        if is_traced(rows):
            return of_squares(self.squared_distances(rows))
        return fill(
            empty(rows.shape[0], self.count, self._dense),
            lambda block: of_squares(self.squared_distances(rows[block])),
            PRODUCT_BYTES // 2,
        )

    def _dense_part(self, rows: Matrix) -> np.ndarray:
        return densify(rows if self._common is None else rows[:, self._common])


def lower_table(points: Matrix, of_squares: Callable[[Array], Array], device: str) -> Array:
    """`Points(points).table(points, ...)`, but only the lower triangle is sure to be filled in."""
    count = points.shape[0]
    table = empty_on(device, count, count, points.dtype)

    def fill_strip(strip: slice) -> None:
        columns = Points(points[strip], device)
        for rows in blocks_of(table[strip.start :, strip], PRODUCT_BYTES // 4):
            rows = slice(strip.start + rows.start, strip.start + rows.stop)
            table[rows, strip] = of_squares(columns.squared_distances(points[rows]))

    map_blocks(fill_strip, _strips(count))
    return table


def symmetric_table(points: Matrix, of_squares: Callable[[Array], Array], device: str) -> Array:
    """`Points(points).table(points, ...)` at little more than half the cost."""
    table = lower_table(points, of_squares, device)

    def mirror(strip: slice) -> None:
        for rows in row_blocks(points.shape[0] - strip.stop, 1, _TILE):
            rows = slice(strip.stop + rows.start, strip.stop + rows.stop)
            table[strip, rows] = table[rows, strip].T

    map_blocks(mirror, _strips(points.shape[0]))
    return table


def _strips(count: int) -> list[slice]:
    return row_blocks(count, 1, min(_STRIP, max(count // 8, _TILE)))


def mean_squared_distance(rows: Matrix) -> float:
    """Over all pairs of rows: twice their total variance."""
    centre = np.ravel(rows.sum(axis=0)).astype(np.float64) / rows.shape[0]
    return max(2 * (float(np.mean(squared_norms(rows))) - float(np.sum(centre**2))), 0.0)
