"""Matrix products that use structure: sparsity, symmetry or a triangle."""

import numpy as np
from array_api_compat import is_torch_array
from scipy import sparse
from scipy.linalg import get_blas_funcs

from multilat.linalg.arrays import Array, Matrix, like, namespace

# A matrix that is fuller than this multiplies quicker as a dense one.
_DENSE_SHARE = 0.05


def product(left: Array, right: Array) -> Array:
    """left @ right, for large products between factorisations.

    NumPy and SciPy each bring a BLAS whose idle threads spin for a while, so a fit that
    alternates between them runs at half speed. This uses SciPy's, as the factorisations do.
    """
    if is_torch_array(left):
        return left @ right
    (first, flip_first), (second, flip_second) = _for_fortran(right.T), _for_fortran(left.T)
    gemm = get_blas_funcs("gemm", (left, right))
    return gemm(1.0, first, second, trans_a=flip_first, trans_b=flip_second).T


def lower_gram(rows: Array) -> Array:
    """The lower triangle of rowsᵀ @ rows, with zeros above. It costs half a full product."""
    if is_torch_array(rows):
        return (rows.T @ rows).tril_()
    columns, flip = _for_fortran(rows.T)
    return get_blas_funcs("syrk", (rows,))(1.0, columns, trans=flip, lower=0).T


def triangular_product(lower: Array, right: Array, transpose: bool = False) -> Array:
    """lower @ right, or lowerᵀ @ right. May overwrite `right`."""
    if is_torch_array(lower):
        return (lower.T if transpose else lower) @ right
    trmm = get_blas_funcs("trmm", (lower,))
    if right.flags.f_contiguous:
        return trmm(1.0, lower.T, right, trans_a=not transpose, overwrite_b=True)
    return trmm(1.0, lower.T, right.T, side=1, trans_a=transpose, overwrite_b=True).T


def sparse_product(left: sparse.csr_array, right: Array) -> Array:
    """left @ right, on the device of `right`."""
    if _is_full(left):
        return like(left, right) @ right
    if not is_torch_array(right):
        return left.astype(right.dtype, copy=False) @ right
    import torch

    entries = left.tocoo()
    places = torch.asarray(np.stack(entries.coords), device=right.device)
    tensor = torch.sparse_coo_tensor(
        places, like(entries.data, right), left.shape, device=right.device, check_invariants=False
    )
    return torch.sparse.mm(tensor, right)


def transposed_product(left: Array, right: Matrix) -> Array:
    """leftᵀ @ right, for a large `left` and a dense or sparse host `right`."""
    if sparse.issparse(right) and not _is_full(right):
        return sparse_product(right.T.tocsr(), left).T
    return product(left.T, like(right, left))


def times(rows: Matrix, right: Array) -> Array:
    """rows @ right, for dense or sparse host rows."""
    return sparse_product(rows, right) if sparse.issparse(rows) else like(rows, right) @ right


def squared_norms(rows: Matrix | Array) -> Array:
    if sparse.issparse(rows):
        squares = sparse.csr_array((rows.data**2, rows.indices, rows.indptr), shape=rows.shape)
        return squares @ np.ones(rows.shape[1], dtype=rows.dtype)
    return namespace(rows).sum(rows * rows, axis=1)


def unit_rows(rows: Matrix) -> Matrix:
    """Scale each row to length 1, in place. Rows of zeros stay as they are."""
    lengths = np.sqrt(squared_norms(rows))
    lengths[lengths == 0] = 1
    if sparse.issparse(rows):
        rows.data /= np.repeat(lengths, np.diff(rows.indptr))
    else:
        rows /= lengths[:, None]
    return rows


def _is_full(matrix: sparse.csr_array) -> bool:
    return matrix.nnz > _DENSE_SHARE * matrix.shape[0] * matrix.shape[1]


def _for_fortran(matrix: np.ndarray) -> tuple[np.ndarray, bool]:
    """A view that BLAS reads without a copy, and whether it is the transpose."""
    return (matrix, False) if matrix.flags.f_contiguous else (matrix.T, True)
