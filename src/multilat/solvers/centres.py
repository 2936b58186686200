"""Landmarks that cover the rows better than a random choice of them."""

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import Matrix, namespace, to_numpy
from multilat.linalg.blocks import PRODUCT_BYTES, map_blocks, row_blocks
from multilat.linalg.distances import Points

_ROWS_PER_CENTRE = 16


def cluster_centres(X: Matrix, count: int, device: str) -> Matrix:
    """One step of k-means from the first `count` rows, which gives most of the gain of many."""
    X = X[: count * _ROWS_PER_CENTRE]
    seeds = Points(X[:count], device)

    def nearest(rows: slice) -> np.ndarray:
        squares = seeds.squared_distances(X[rows])
        return to_numpy(namespace(squares).argmin(squares, axis=1))

    blocks = row_blocks(X.shape[0], seeds.count * X.dtype.itemsize, PRODUCT_BYTES // 2)
    _, cluster, sizes = np.unique(
        np.concatenate(map_blocks(nearest, blocks)), return_inverse=True, return_counts=True
    )
    shares = (1 / sizes[cluster]).astype(X.dtype)
    return sparse.csr_array((shares, (cluster, np.arange(len(cluster))))) @ X
