"""Row fingerprints: they find equal rows, and give an order that no shuffle of the file changes."""

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import Matrix
from multilat.linalg.blocks import CACHE_BYTES, map_blocks, row_blocks

_ODD = np.uint64(0x9E3779B97F4A7C15)


def hash_rows(matrix: Matrix) -> np.ndarray:
    """64 bits per row that depend on its values alone, not on their type or on sparse storage."""
    keys = scramble(np.arange(1, matrix.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    if sparse.issparse(matrix):
        sums = np.zeros(matrix.nnz + 1, dtype=np.uint64)
        np.cumsum(_terms(matrix.data, keys[matrix.indices]), out=sums[1:])
        return np.diff(sums[matrix.indptr])
    blocks = row_blocks(matrix.shape[0], 8 * matrix.shape[1], CACHE_BYTES)
    return np.concatenate(map_blocks(lambda rows: _terms(matrix[rows], keys).sum(axis=1), blocks))


def scramble(bits: np.ndarray) -> np.ndarray:
    """Spread every bit over the whole word, in place. Zero stays zero."""
    for _ in range(2):
        bits *= _ODD
        bits ^= bits >> np.uint64(32)
    return bits


def _terms(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # adding 0 turns −0 into 0
    bits ^= bits >> np.uint64(32)
    bits *= keys
    bits ^= bits >> np.uint64(29)
    bits *= _ODD
    return bits
