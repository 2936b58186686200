"""Matrix products that use structure: sparsity, symmetry or a triangle."""

from dataclasses import dataclass, replace

import numpy as np
from array_api_compat import is_torch_array
from scipy import sparse

from multilat.linalg.arrays import Array, Matrix, is_sparse, is_traced, like, namespace
from multilat.linalg.blocks import empty, map_blocks, row_blocks, strips
from multilat.linalg.traced.entries import Entries

# A matrix that is fuller than this multiplies quicker as a dense one.
_DENSE_SHARE = 0.1
_FEWEST_FULL_COLUMNS = 16
_MOST_GATHERED = 2**18  # products at a time, so that they stay in the cache


def product(left: Array, right: Array) -> Array:
    """left @ right, on all cores."""
    result = empty(left.shape[0], right.shape[1], right)

    def multiply(rows: slice) -> None:
        result[rows] = left[rows] @ right

    map_blocks(multiply, strips(left, right.shape[1]))
    return result


def lower_gram(rows: Array, total: Array | None = None) -> Array:
    """rowsᵀ @ rows at half the cost: only the lower triangle is right. Adds to any `total`."""
    width = rows.shape[1]
    if total is None:
        total = namespace(rows).zeros((width, width), dtype=rows.dtype, device=rows.device)

    def multiply(strip: slice) -> None:
        columns = rows[:, strip]
        total[strip, : strip.start] += columns.T @ rows[:, : strip.start]
        total[strip, strip] += columns.T @ columns

    map_blocks(multiply, strips(rows.T, width)[::-1])  # the longest first, to finish together
    return total


def triangular_product(lower: Array, right: Array, transpose: bool = False) -> Array:
    """lower @ right, or lowerᵀ @ right, skipping the zeros."""
    result = empty(right.shape[0], right.shape[1], right)

    def multiply(rows: slice) -> None:
        if transpose:
            result[rows] = lower[rows.start :, rows].T @ right[rows.start :]
        else:
            result[rows] = lower[rows, : rows.stop] @ right[: rows.stop]

    map_blocks(multiply, strips(lower, right.shape[1])[:: 1 if transpose else -1])
    return result


def sparse_product(left: sparse.csr_array, right: Array) -> Array:
    """left @ right, on the device of `right`."""
    if isinstance(left, Entries):
        return left.times_dense(right)
    if is_traced(right) or _is_full(left):
        return like(left, right) @ right
    if not is_torch_array(right):
        return left.astype(right.dtype, copy=False) @ right
    import torch

    return torch.sparse.mm(sparse_tensor(left, right), right)


def sparse_tensor(matrix: sparse.csr_array, other: Array) -> Array:
    """A COO tensor with the device and number type of the tensor `other`."""
    import torch

    entries, device = matrix.tocoo(), other.device
    places = torch.asarray(np.stack(entries.coords), device=device)
    return torch.sparse_coo_tensor(
        places, like(entries.data, other), matrix.shape, device=device, check_invariants=False
    )


@dataclass(frozen=True)
class SplitMatrix:
    """A sparse matrix for repeated products, with its full columns set apart as a dense block."""

    rest: sparse.csr_array
    full: np.ndarray  # column numbers
    block: Array

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "SplitMatrix":
        is_full = np.bincount(matrix.indices, minlength=matrix.shape[1]) > matrix.shape[0] / 2
        if np.count_nonzero(is_full) < _FEWEST_FULL_COLUMNS:
            return cls(matrix, np.arange(0), np.empty((matrix.shape[0], 0), matrix.dtype))
        full = np.flatnonzero(is_full)
        return cls(without_columns(matrix, is_full), full, matrix[:, full].toarray())

    def like(self, other: Array) -> "SplitMatrix":
        return replace(self, block=like(self.block, other))

    def times(self, right: Array) -> Array:
        result = sparse_product(self.rest, right)
        if len(self.full):
            result += self.block @ right[self.full]
        return result

    def transposed_times(self, right: Array) -> Array:
        result = sparse_product(self.rest.T, right)
        if len(self.full):
            result[self.full] = self.block.T @ right
        return result


def without_columns(matrix: sparse.csr_array, unwanted: np.ndarray) -> sparse.csr_array:
    """A copy of the same shape, with zeros in the columns that the mask marks."""
    rest = matrix.copy()
    rest.data[unwanted[rest.indices]] = 0
    rest.eliminate_zeros()
    return rest


def transposed_product(left: Array, right: Matrix) -> Array:
    """leftᵀ @ right, for a large `left` and a dense or sparse host `right`."""
    if sparse.issparse(right) and not _is_full(right):
        return sparse_product(right.T.tocsr(), left).T
    return product(left.T, like(right, left))


def times(rows: Matrix, right: Array) -> Array:
    """rows @ right, for dense or sparse host rows."""
    return sparse_product(rows, right) if is_sparse(rows) else like(rows, right) @ right


def times_sparse(rows: Matrix, right: sparse.csr_array) -> Matrix:
    """rows @ right, as a dense array on the host.

    Each entry gathers its row of `right`, and `toarray` adds up those that share a place. That is
    three times as quick as SciPy's product, which first works out where the result is not zero.
    """
    if is_traced(rows):
        return Entries.of(rows).times_sparse(right)
    if not sparse.issparse(rows):
        return rows @ right
    result = np.empty((rows.shape[0], right.shape[1]), np.result_type(rows.dtype, right.dtype))
    lengths = right.indptr[rows.indices + 1] - right.indptr[rows.indices]
    for block in row_blocks(len(result), int(lengths.sum()) // max(len(result), 1), _MOST_GATHERED):
        starts = rows.indptr[block.start : block.stop + 1]
        entries = slice(starts[0], starts[-1])
        gathered = right[rows.indices[entries]]
        terms = np.repeat(rows.data[entries].astype(result.dtype, copy=False), lengths[entries])
        terms *= gathered.data
        parts = (terms, gathered.indices, gathered.indptr[starts - starts[0]])
        sparse.csr_array(parts, result[block].shape).toarray(out=result[block])
    return result


def squared_norms(rows: Matrix | Array) -> Array:
    if isinstance(rows, Entries):
        return squared_norms(rows.data)
    if sparse.issparse(rows):
        squares = sparse.csr_array((rows.data**2, rows.indices, rows.indptr), shape=rows.shape)
        return squares @ np.ones(rows.shape[1], dtype=rows.dtype)
    return namespace(rows).sum(rows * rows, axis=1)


def unit_rows(rows: Matrix) -> Matrix:
    """Scale each row to length 1, in place. Rows of zeros stay as they are."""
    if isinstance(rows, Entries):
        return replace(rows, data=unit_rows(rows.data))
    lengths = np.sqrt(squared_norms(rows))
    lengths = np.where(lengths == 0, 1, lengths)
    if sparse.issparse(rows):
        rows.data /= np.repeat(lengths, np.diff(rows.indptr))
    else:
        rows /= lengths[:, None]
    return rows


def _is_full(matrix: sparse.csr_array) -> bool:
    return matrix.nnz > _DENSE_SHARE * matrix.shape[0] * matrix.shape[1]
