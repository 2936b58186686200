"""Stretch the features that the labels depend on, and shrink the rest.

Each half of a pilot proposes weights, and they are kept only if they clearly help the other half.
"""

from dataclasses import dataclass, replace

import numpy as np

from multilat.features.scaler import Scaler
from multilat.linalg.arrays import densify, to_numpy
from multilat.linalg.products import product
from multilat.models.screening import dependence
from multilat.models.tuning import Pilot, Shape, Trial

_FEWEST_ROWS = 60
_PROBES = 512
_SURE = 2.0  # standard errors
_WORTH_ANOTHER_ROUND = 0.03  # share of the error that the last round saved
_MOST_ROUNDS = 4
# Added to each feature's share of the slope. A rare sparse column may be missing from the pilot.
_FLOOR, _SPARSE_FLOOR = 0.001, 0.3
_SCREENED_FLOOR = 0.01
_MOST_LINKED_SHARE = 0.5
_WIDEST_TABLE = 3_000
_MOST_SPARSE_SHARE = 0.8  # of the pilot; the weights flatter the rows that chose them


@dataclass(frozen=True)
class Relevance:
    """The scaler with weights from both halves, and with those of the even and of the odd rows."""

    scaler: Scaler
    halves: tuple[Scaler, Scaler]
    rows: int  # in the two halves
    gain: float  # share of the held-out error that the weights saved


def weigh_features(pilot: Pilot, rows: int, scaler: Scaler, shape: Shape) -> Relevance | None:
    """Judged on the pilot's first `rows` rows."""
    rows = min(rows, len(pilot.weights))
    if rows < _FEWEST_ROWS or scaler.width < 2:
        return None
    halves = [pilot.take(slice(start, rows, 2)) for start in (0, 1)]
    fits = [_Fitted.of(half, scaler, shape) for half in halves]
    weights = [np.ones(scaler.width), np.ones(scaler.width)]
    errors = unweighted = np.concatenate([fit.errors for fit in fits])
    is_bag = _is_bag(scaler)
    proposals = [] if is_bag else _screened(fits)
    found = None

    def crossed_errors(proposal: list[np.ndarray]) -> np.ndarray:
        trials = map(Trial, halves, map(scaler.reweighted, reversed(proposal)))
        return np.concatenate([trial.solve(shape)[1] for trial in trials])

    for _ in range(_MOST_ROUNDS):
        proposals.append([old * fit.stretch() for old, fit in zip(weights, fits, strict=True)])
        judged = [(crossed_errors(proposal), proposal) for proposal in proposals]
        crossed, weights = min(judged, key=lambda pair: pair[0].sum())
        saved, errors, proposals = errors - crossed, crossed, []
        if saved.sum() <= _SURE * saved.std() * len(saved) ** 0.5 + 1e-9:
            break
        even, odd = map(scaler.reweighted, weights)
        both = scaler.reweighted(((weights[0] ** 4 + weights[1] ** 4) / 2) ** 0.25)
        found = Relevance(both, (even, odd), rows, 1 - errors.sum() / unweighted.sum())
        if saved.sum() < _WORTH_ANOTHER_ROUND * errors.sum() or is_bag:
            break
        fits = [_Fitted.of(half, own, shape) for half, own in zip(halves, (even, odd), strict=True)]
    if found and is_bag and (more := int(_MOST_SPARSE_SHARE * len(pilot.weights))) > rows:
        # Rare columns and rare labels only meet in more rows.
        stretch = _Fitted.of(pilot.take(slice(more)), scaler, shape).stretch()
        return replace(found, scaler=scaler.reweighted(stretch))
    return found


def _screened(fits: list["_Fitted"]) -> list[list[np.ndarray]]:
    """Weights from each feature's own link with the labels, if most features have none."""
    links = [dependence(densify(fit.trial.rows), fit.trial.pilot.truth) for fit in fits]
    if not 0 < np.mean(np.array(links) > 0) < _MOST_LINKED_SHARE:
        return []
    return [[_stretch(link, _SCREENED_FLOOR) for link in links]]


def _stretch(importance: np.ndarray, floor: float) -> np.ndarray:
    stretch = (importance / (importance.mean() or 1) + floor) ** 0.25
    return stretch / np.sqrt(np.mean(stretch**2))


def _is_bag(scaler: Scaler) -> bool:
    """Words or tags, as against a table that its categories have made sparse."""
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
        if _is_bag(self.trial.scaler):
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
        gradients = product(pull, rows) - pull.sum(axis=1, keepdims=True) * rows[probes]
        return np.mean(gradients.astype(np.float64) ** 2, axis=0)
