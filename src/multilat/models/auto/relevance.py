"""Stretch the features that the labels depend on, and shrink the rest.

Each half of a pilot proposes weights, and they are kept only if they clearly help the other half.
"""

from dataclasses import dataclass

import numpy as np

from multilat.features.scaler import Scaler
from multilat.linalg.arrays import densify, to_numpy
from multilat.linalg.blocks import PRODUCT_BYTES, map_blocks, row_blocks
from multilat.linalg.products import product
from multilat.models.auto.screening import dependence
from multilat.models.tuning import Pilot, Shape, Trial, is_clear_gain

_FEWEST_ROWS = 60
_PROBES = 512
_WORTH_ANOTHER_ROUND = 0.03  # share of the error that the last round saved
_MOST_ROUNDS = 4
# Added to each feature's share of the slope. A rare sparse column may be missing from the pilot.
_FLOOR, _SPARSE_FLOOR = 0.001, 0.3
_SCREENED_FLOOR = 0.01
_MOST_LINKED_SHARE = 0.5
_WIDEST_TABLE = 3_000


@dataclass(frozen=True)
class Relevance:
    """The scaler with weights from both halves, and with those of the even and of the odd rows."""

    scaler: Scaler
    halves: tuple[Scaler, Scaler]
    rows: int  # in the two halves
    gain: float  # share of the held-out error that the weights saved


def weigh_features(pilot: Pilot, scaler: Scaler, shape: Shape) -> Relevance | None:
    rows = len(pilot.weights)
    if rows < _FEWEST_ROWS or scaler.width < 2:
        return None
    halves = [pilot.take(slice(start, rows, 2)) for start in (0, 1)]
    fits = [_Fitted.of(half, scaler, shape) for half in halves]
    weights = [np.ones(scaler.width), np.ones(scaler.width)]
    errors = unweighted = np.concatenate([fit.errors for fit in fits])
    proposals = [] if is_bag(scaler) else _screened(fits)
    found = None

    def crossed_errors(proposal: list[np.ndarray]) -> np.ndarray:
        trials = map(Trial, halves, map(scaler.reweighted, reversed(proposal)))
        return np.concatenate([trial.solve(shape)[1] for trial in trials])

    for _ in range(_MOST_ROUNDS):
        proposals.append([old * fit.stretch() for old, fit in zip(weights, fits, strict=True)])
        judged = [(crossed_errors(proposal), proposal) for proposal in proposals]
        crossed, weights = min(judged, key=lambda pair: pair[0].sum())
        saved, errors, proposals = errors - crossed, crossed, []
        if not is_clear_gain(saved):
            break
        even, odd = map(scaler.reweighted, weights)
        both = scaler.reweighted(((weights[0] ** 4 + weights[1] ** 4) / 2) ** 0.25)
        found = Relevance(both, (even, odd), rows, 1 - errors.sum() / unweighted.sum())
        if saved.sum() < _WORTH_ANOTHER_ROUND * errors.sum() or is_bag(scaler):
            break
        fits = [_Fitted.of(half, own, shape) for half, own in zip(halves, (even, odd), strict=True)]
    return found


def _screened(fits: list["_Fitted"]) -> list[list[np.ndarray]]:
    """Weights from each feature's own link with the labels, if most features have none."""
    links = []
    for trial in (fit.trial for fit in fits):
        links.append(dependence(densify(trial.rows), trial.pilot.truth))
        if not 0 < np.mean(links[-1] > 0) < _MOST_LINKED_SHARE:
            return []
    return [[_stretch(link, _SCREENED_FLOOR) for link in links]]


def _stretch(importance: np.ndarray, floor: float) -> np.ndarray:
    stretch = (importance / (importance.mean() or 1) + floor) ** 0.25
    return stretch / np.sqrt(np.mean(stretch**2))


def is_bag(scaler: Scaler) -> bool:
    """Sparse rows of words, tags or categories, with no measures or too many columns to tell."""
    return scaler.is_sparse and not (len(scaler.measures) and scaler.width <= _WIDEST_TABLE)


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
        if is_bag(self.trial.scaler):
            return _stretch(self._linear_slopes(), _SPARSE_FLOOR)
        return _stretch(self._slopes(), _FLOOR)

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
        rows, kernel = densify(self.trial.rows), self.shape.kernel(self.trial.rows)
        probes = np.arange(_PROBES) % len(rows)
        squares = to_numpy(self.trial.squares[probes])
        pull = kernel(squares)
        if kernel.shape == "laplace":
            pull /= np.sqrt(np.where(squares > 0, squares, np.inf))
        signs = np.random.default_rng(0).choice([-1, 1], (_PROBES, self.coefficients.shape[1]))
        pull *= product(signs.astype(rows.dtype), self.coefficients.T)
        totals = pull.sum(axis=1, keepdims=True)

        def mean_squares(columns: slice) -> np.ndarray:
            gradients = pull @ rows[:, columns] - totals * rows[probes, columns]
            return np.mean(gradients.astype(np.float64) ** 2, axis=0)

        blocks = row_blocks(rows.shape[1], 8 * _PROBES, PRODUCT_BYTES // 4)
        return np.concatenate(map_blocks(mean_squares, blocks))
