"""Linear ridge regression on wide sparse rows, by conjugate gradients."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import Array, like, namespace
from multilat.linalg.products import SplitMatrix


@dataclass(frozen=True)
class LinearRidge:
    """Minimises Σ weight·(target − x·slopes − intercept)² + penalty·‖slopes‖².

    X is centred only implicitly, so that it stays sparse.
    """

    X: SplitMatrix
    weights: np.ndarray
    penalty: float
    scale: np.ndarray  # the preconditioner, (features,)

    @classmethod
    def of(cls, X: sparse.csr_array, weights: np.ndarray, penalty: float) -> "LinearRidge":
        """Evening out the diagonal lets rare features converge nearly as soon as common ones."""
        return cls(SplitMatrix.of(X), weights, penalty, (weights @ X.power(2) + penalty) ** -0.5)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.X.transposed_times(self.weights[:, None] / self.weights.sum())[:, 0]

    def without(self, rows: slice) -> "LinearRidge":
        weights = self.weights.copy()
        weights[rows] = 0
        return replace(self, weights=weights) if weights.any() else self

    def solve(self, targets: Array, steps: int, start: Array | None = None) -> tuple[Array, Array]:
        """Slopes and intercepts. Each output takes its own steps, but they share the passes over X.

        Shapes: targets (rows, outputs); slopes and start (features, outputs).
        """
        xp, X = namespace(targets), self.X.like(targets)
        weights, scale = like(self.weights[:, None], targets), like(self.scale[:, None], targets)
        shares = like(self.weights / self.weights.sum(), targets)

        def pulled_back(outputs: Array) -> Array:
            outputs -= shares @ outputs
            outputs *= weights
            return X.transposed_times(outputs)

        if start is None:
            residual = pulled_back(xp.asarray(targets, copy=True))
            slopes = xp.zeros_like(residual)
        else:
            residual = pulled_back(targets - X.times(start)) - self.penalty * start
            slopes = xp.asarray(start, copy=True)
        direction = residual * scale
        size = xp.einsum("ij,ij->j", residual, direction)
        for _ in range(steps):
            change = pulled_back(X.times(direction))
            change += self.penalty * direction
            stride = size / (xp.einsum("ij,ij->j", direction, change) + 1e-30)
            slopes += stride * direction
            change *= stride
            residual -= change
            scaled = residual * scale
            size, previous = xp.einsum("ij,ij->j", residual, scaled), size
            direction *= size / (previous + 1e-30)
            direction += scaled
        return slopes, shares @ targets - like(self.mean, targets) @ slopes
