"""The inverse of a positive-definite matrix, kept as a triangular factor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from array_api_compat import is_torch_array
from scipy.linalg import get_lapack_funcs

from multilat.errors import MultilatError
from multilat.linalg.arrays import HOST, Array, like, namespace
from multilat.linalg.blocks import PRODUCT_BYTES, blocks_of
from multilat.linalg.cores import cores
from multilat.linalg.products import triangular_product

_ATTEMPTS = 8


def copies_to_invert(device: str) -> int:
    """How many matrices of G's size exist at once. Only LAPACK works in place."""
    return 1 if device == HOST else 3


@dataclass(frozen=True)
class Inverse:
    """G⁻¹ = RᵀR, where R is the inverse of G's Cholesky factor."""

    factor: Array

    @classmethod
    def of(cls, build: Callable[[], Array], ridge: Array | float) -> "Inverse":
        """Invert G + diag(ridge), working in the memory of G = build().

        Only G's lower triangle is read. If rounding has left G indefinite, it is built again
        with a ridge just large enough to cover the rounding.
        """
        for attempt in range(_ATTEMPTS):
            matrix = build()
            xp = namespace(matrix)
            diagonal = xp.arange(matrix.shape[0], device=matrix.device)
            trace = max(float(xp.sum(matrix[diagonal, diagonal])), 1.0)
            rounding = float(xp.finfo(matrix.dtype).eps) * trace * 10 ** (attempt - 1)
            matrix[diagonal, diagonal] += like(ridge, matrix) + (rounding if attempt else 0.0)
            if (factor := _inverse_cholesky(matrix)) is not None:
                return cls(factor)
            del matrix
        raise MultilatError("The fit is numerically singular. Use a larger penalty.")

    def times(self, right: Array) -> Array:
        """G⁻¹ @ right."""
        return triangular_product(self.factor, triangular_product(self.factor, right), True)

    def diagonal(self) -> Array:
        einsum = namespace(self.factor).einsum
        parts = (self.factor[block] for block in blocks_of(self.factor, PRODUCT_BYTES))
        return sum(einsum("ij,ij->j", part, part) for part in parts)

    def quadratic(self, rows: Array) -> Array:
        """xᵀG⁻¹x for each row x."""
        whitened = triangular_product(self.factor, rows.T)
        return namespace(rows).einsum("ij,ij->j", whitened, whitened)


def _inverse_cholesky(matrix: Array) -> Array | None:
    if is_torch_array(matrix):
        import torch

        lower, failed = torch.linalg.cholesky_ex(matrix)
        if failed:
            return None
        matrix.zero_().fill_diagonal_(1)
        return torch.linalg.solve_triangular(lower, matrix, upper=False, out=matrix)
    # LAPACK reads a C-ordered lower triangle as a Fortran-ordered upper one, with no copy.
    potrf, trtri = get_lapack_funcs(("potrf", "trtri"), (matrix,))
    with cores.for_blas(2 / 3 * len(matrix) ** 3):
        upper, failed = potrf(np.ascontiguousarray(matrix).T, overwrite_a=True)
        return None if failed else trtri(upper, overwrite_c=True)[0].T
