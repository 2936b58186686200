"""Regression on 0/1 labels that does not count overshoot: the squared hinge, by L-BFGS.

Plain least squares spends much of its features on holding easy rows at exactly 0 or 1. With many
more rows than features, letting those rows go leaves far more for the boundaries.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from multilat.linalg.arrays import Array, like, namespace
from multilat.linalg.inverse import Inverse
from multilat.linalg.products import product, triangular_product

REMEMBERED_STEPS = 8
_TINY = 1e-30


@dataclass(frozen=True)
class Slope:
    """Shapes: loss (outputs,); downhill (features, outputs). Both add up over blocks of rows."""

    loss: Array
    downhill: Array

    @classmethod
    def at(cls, coefficients: Array, features: Array, truth: Array, weights: np.ndarray) -> "Slope":
        """`truth` may be the mean over a row's copies."""
        xp, outputs = namespace(features), features @ coefficients
        short, excess = xp.clip(1 - outputs, 0, None), xp.clip(outputs, 0, None)
        row_weights = like(weights[:, None], features)
        up, down = row_weights * truth * short, row_weights * (1 - truth) * excess
        loss = xp.sum(up * short + down * excess, axis=0, dtype=xp.float64) / 2
        return cls(loss, features.T @ (up - down))

    def __add__(self, other: "Slope") -> "Slope":
        return Slope(self.loss + other.loss, self.downhill + other.downhill)


class Descent:
    """Coefficients B on their way to the least loss + Bᵀ·penalty·B / 2.

    Each output takes its own steps. They are taken in coordinates whitened by `inverse`, that of
    plain least squares, where the curvature is at most about 1 and so the first step is safe.
    """

    def __init__(self, inverse: Inverse, penalty: Array, start: Array) -> None:
        self.coefficients, self._factor, self._penalty = start, inverse.factor, penalty
        self._history: deque[tuple[Array, Array]] = deque(maxlen=REMEMBERED_STEPS)

    def run(self, slope_at: Callable[[Array], Slope], steps: int, share: float = 1.0) -> Array:
        """Calls `slope_at` once for each step, and once before.

        A later run may go on with more rows, of which the first run's were the given `share`.
        """
        xp = namespace(self.coefficients)

        def whitened_slope(coefficients: Array) -> tuple[Array, Array]:
            slope, pull = slope_at(coefficients), product(self._penalty, coefficients)
            loss = slope.loss + _dot(coefficients, pull) / 2
            return loss, triangular_product(self._factor, slope.downhill - pull) * share

        loss, downhill = whitened_slope(self.coefficients)
        for _ in range(steps):
            step = _quasi_newton_step(downhill, list(self._history))
            trial = self.coefficients + triangular_product(self._factor, step, transpose=True)
            trial_loss, trial_downhill = whitened_slope(trial)
            # A step that went too far is not kept, but what it showed of the curvature is.
            self._history.append((step, downhill - trial_downhill))
            better = trial_loss < loss
            self.coefficients = xp.where(better, trial, self.coefficients)
            loss = xp.where(better, trial_loss, loss)
            downhill = xp.where(better, trial_downhill, downhill)
        return self.coefficients


def _quasi_newton_step(downhill: Array, history: list[tuple[Array, Array]]) -> Array:
    """The two-loop recursion, over pairs of a step and the change of gradient that it made."""
    if not history:
        return downhill
    xp, step, shares = namespace(downhill), downhill, []
    curvatures = [_dot(past, change) for past, change in history]
    curvatures = [xp.where(curvature > _TINY, curvature, xp.inf) for curvature in curvatures]
    for (past, change), curvature in zip(history[::-1], curvatures[::-1], strict=True):
        shares.append(_dot(past, step) / curvature)
        step = step - shares[-1] * change
    past, change = history[-1]
    step = step * xp.clip(_dot(past, change) / (_dot(change, change) + _TINY), 1, 1e3)
    for (past, change), curvature, share in zip(history, curvatures, shares[::-1], strict=True):
        step = step + past * (share - _dot(change, step) / curvature)
    return step


def _dot(left: Array, right: Array) -> Array:
    return namespace(left).einsum("ij,ij->j", left, right)
