"""Stretch the features that the labels depend on, and shrink the rest.

Each half of a pilot proposes weights, and they are kept only if they clearly help the other half.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from multilat.features.scaler import Scaler
from multilat.linalg.arrays import to_numpy
from multilat.linalg.products import product
from multilat.models.tuning import Pilot, Shape, Trial

_FEWEST_ROWS = 60
_PROBES = 512
_SURE = 2.0  # standard errors
_WORTH_ANOTHER_ROUND = 0.03  # share of the error that the last round saved
_MOST_ROUNDS = 4
FLOOR = 0.3
POWER = 0.25


@dataclass(frozen=True)
class Relevance:
    """The scaler with weights from both halves, and with those of the even and of the odd rows."""

    scaler: Scaler
    halves: tuple[Scaler, Scaler]
    gain: float  # share of the held-out error that the weights saved


def weigh_features(pilot: Pilot, scaler: Scaler, shape: Shape) -> Relevance | None:
    if len(pilot.weights) < _FEWEST_ROWS or scaler.width < 2:
        return None
    halves = [pilot.take(slice(start, None, 2)) for start in (0, 1)]
    fits = [_Fitted.of(half, scaler, shape) for half in halves]
    weights = [np.ones(scaler.width), np.ones(scaler.width)]
    errors = unweighted = np.concatenate([fit.errors for fit in fits])
    found = None
    for _ in range(_MOST_ROUNDS):
        weights = [weight * fit.stretch() for weight, fit in zip(weights, fits, strict=True)]
        even, odd = (scaler.reweighted(weight) for weight in weights)
        crossed = [Trial(halves[0], odd).solve(shape)[1], Trial(halves[1], even).solve(shape)[1]]
        saved = errors - np.concatenate(crossed)
        if saved.sum() <= _SURE * saved.std() * len(saved) ** 0.5 + 1e-9:
            break
        errors = errors - saved
        both = scaler.reweighted(((weights[0] ** 4 + weights[1] ** 4) / 2) ** 0.25)
        found = Relevance(both, (even, odd), 1 - errors.sum() / unweighted.sum())
        if saved.sum() < _WORTH_ANOTHER_ROUND * errors.sum() or scaler.is_sparse:
            break
        fits = [_Fitted.of(half, own, shape) for half, own in zip(halves, (even, odd), strict=True)]
    return found


@dataclass(frozen=True)
class _Fitted:
    trial: Trial
    shape: Shape
    coefficients: np.ndarray
    errors: np.ndarray

    @classmethod
    def of(cls, pilot: Pilot, scaler: Scaler, shape: Shape) -> "_Fitted":
        trial = Trial(pilot, scaler)
        solution, errors = trial.solve(shape)
        return cls(trial, shape, to_numpy(solution.coefficients), errors)

    def stretch(self) -> np.ndarray:
        """The fourth root of the fitted function's mean squared slope along each feature."""
        slopes = self._linear_slopes() if sparse.issparse(self.trial.rows) else self._slopes()
        slopes = slopes / (slopes.mean() or 1)
        stretch = (slopes + (FLOOR if sparse.issparse(self.trial.rows) else 1e-3)) ** POWER
        return stretch / np.sqrt(np.mean(stretch**2))

    def _linear_slopes(self) -> np.ndarray:
        """Among sparse rows the function is nearly linear, so one gradient serves for all."""
        rows = self.trial.rows
        used = np.unique(rows.indices)
        slopes = np.zeros(rows.shape[1])
        gradient = rows[:, used].T @ (self.coefficients - self.coefficients.mean(axis=0))
        slopes[used] = np.einsum("ij,ij->i", gradient, gradient)
        return slopes

    def _slopes(self) -> np.ndarray:
        """Estimated at the first rows, each time along a random mix of the labels."""
        rows, kernel = self.trial.rows, self.shape.kernel(self.trial.rows)
        probes = np.arange(_PROBES) % len(rows)
        squares = to_numpy(self.trial.squares[probes])
        pull = kernel(squares)
        if kernel.shape == "laplace":
            pull /= np.sqrt(np.where(squares > 0, squares, np.inf))
        signs = np.random.default_rng(0).choice([-1, 1], (_PROBES, self.coefficients.shape[1]))
        pull *= product(signs.astype(rows.dtype), self.coefficients.T)
        gradients = product(pull, rows) - pull.sum(axis=1, keepdims=True) * rows[probes]
        return np.mean(gradients.astype(np.float64) ** 2, axis=0)
