"""Exact solvers: one factorisation gives the fit and every row's leave-one-out prediction.

Equal rows come merged into one, with their summed weight and mean target. Leaving one row out
therefore leaves all its copies out with it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from multilat.linalg.arrays import Array, like, namespace
from multilat.linalg.blocks import PRODUCT_BYTES, blocks_of, fill
from multilat.linalg.inverse import Inverse
from multilat.linalg.products import lower_gram, product


@dataclass(frozen=True)
class Solution:
    """Shapes: coefficients (features, outputs); held_out (rows, outputs); slack (rows,).

    A row's slack is 1 minus its leverage: the share of its fitted value that other rows supply.
    """

    coefficients: Array
    held_out: Array
    slack: Array


def kernel_ridge(
    kernel: Callable[[], Array], targets: Array, weights: np.ndarray, penalty: float
) -> Solution:
    """Solve (K + penalty / weights) A = T, where K = kernel(). Overwrites the targets T.

    With M the inverse of that matrix, row i's held-out prediction is T[i] − A[i] / M[i, i].
    """
    ridge = penalty / weights
    inverse = Inverse.of(kernel, ridge)
    coefficients, diagonal = inverse.times(targets), inverse.diagonal()
    held_out = fill(targets, lambda rows: targets[rows] - coefficients[rows] / diagonal[rows, None])
    return Solution(coefficients, held_out, diagonal * like(ridge, diagonal))


def dual_ridge(features: Array, targets: Array, weights: np.ndarray, penalty: float) -> Solution:
    """Ridge regression on as many features Φ as rows, as kernel ridge with K = ΦΦᵀ.

    This needs no hat matrix. Overwrites the targets.
    """
    dual = kernel_ridge(lambda: lower_gram(features.T), targets, weights, penalty)
    return Solution(product(features.T, dual.coefficients), dual.held_out, dual.slack)


def interpolate(distances: Array, targets: Array) -> Solution:
    """Solve D B = T for the distances D among three or more rows. Overwrites the targets.

    A held-out row stops being a reference too, which gives T[i] − B[i] / D⁻¹[i, i]. D is
    indefinite, so its inverse is taken as (DD)⁻¹D.
    """
    xp, inverse = namespace(targets), Inverse.of(lambda: lower_gram(distances), 0.0)
    coefficients = product(distances, inverse.times(targets))
    blocks = blocks_of(distances, PRODUCT_BYTES)
    factors = (inverse.factor[rows] for rows in blocks)
    diagonal = sum(xp.einsum("ij,ij->j", product(part, distances), part) for part in factors)
    diagonal = xp.where(xp.abs(diagonal) > 1e-12, diagonal, 1e-12)
    held_out = fill(targets, lambda rows: targets[rows] - coefficients[rows] / diagonal[rows, None])
    return Solution(coefficients, held_out, xp.zeros_like(diagonal))
