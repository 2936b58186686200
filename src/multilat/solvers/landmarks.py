"""Ridge regression on a limited number of features, from sums that add up over blocks of rows.

Memory, a stream of files and a Dask cluster all reduce their rows to the same `Sums`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import Array, Matrix, like, namespace
from multilat.linalg.inverse import Inverse
from multilat.linalg.products import lower_gram, product, transposed_product
from multilat.solvers.exact import Solution


@dataclass(frozen=True)
class Sums:
    """The lower triangle of ΦᵀWΦ, and ΦᵀWT, in float64, for features Φ, weights W and targets T."""

    gram: Array
    cross: Array

    def __iadd__(self, other: "Sums") -> "Sums":
        self.gram[...] += other.gram
        self.cross[...] += other.cross
        return self


def sum_blocks(
    features: Callable[[slice], Array],
    targets: Callable[[slice], Matrix],
    weights: np.ndarray,
    blocks: list[slice],
) -> Sums:
    """Each block is multiplied in the features' own precision, and added up in float64."""
    gram = cross = None
    for block in blocks:
        roots = np.sqrt(weights[block])[:, None]
        weighted = features(block)
        if np.any(roots != 1):
            weighted *= like(roots, weighted)
        wanted = targets(block) * roots
        wanted = wanted.tocsr() if sparse.issparse(wanted) else wanted
        if gram is None:
            xp, width = namespace(weighted), weighted.shape[1]
            gram, cross = (
                xp.zeros((width, columns), dtype=xp.float64, device=weighted.device)
                for columns in (width, wanted.shape[1])
            )
        cross += transposed_product(weighted, wanted)
        lower_gram(weighted, total=gram)
        del weighted
    return Sums(gram, cross)


def solve(sums: Sums, ridge: float, penalty: Array | float = 0.0) -> tuple[Array, Inverse]:
    """Coefficients that solve (ΦᵀWΦ + penalty + ridge·I) B = ΦᵀWT, and that matrix's inverse."""
    inverse = Inverse.of(lambda: sums.gram + penalty, ridge)
    return inverse.times(sums.cross), inverse


def leave_out(
    coefficients: Array,
    inverse: Inverse,
    features: Callable[[slice], Array],
    targets: Array,
    weights: np.ndarray,
    blocks: list[slice],
) -> Solution:
    """Exact leave-one-out for some of the summed rows, equal ones merged. Overwrites the targets.

    With leverage h = w·φᵀG⁻¹φ, a row's held-out prediction is t − (t − φᵀB) / (1 − h).
    """
    xp = namespace(targets)
    coefficients, inverse = like(coefficients, targets), Inverse(like(inverse.factor, targets))
    slack = xp.empty_like(targets[:, 0])
    for block in blocks:
        rows = features(block)
        residuals = targets[block] - product(rows, coefficients)
        leverage = inverse.quadratic(rows) * like(weights[block], targets)
        slack[block] = xp.clip(1 - leverage, 10 * xp.finfo(targets.dtype).eps, None)
        targets[block] -= residuals / slack[block, None]
        del rows
    return Solution(coefficients, targets, slack)
