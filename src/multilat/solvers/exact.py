"""Exact solvers: one factorisation gives the fit and every row's leave-one-out prediction.

Equal rows come merged into one, with their summed weight and mean target. Leaving one row out
therefore leaves all its copies out with it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from multilat.linalg.arrays import Array, like
from multilat.linalg.blocks import fill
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

    This needs no hat matrix, and stays defined at penalty 0, where it gives the pseudo-inverse
    solution and the leave-one-out predictions of that. Overwrites the targets.
    """
    dual = kernel_ridge(lambda: lower_gram(features.T), targets, weights, penalty)
    return Solution(product(features.T, dual.coefficients), dual.held_out, dual.slack)
