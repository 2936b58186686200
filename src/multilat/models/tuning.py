"""Choose the scaling, kernel and penalty by leave-one-out on a pilot of the first rows."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from multilat.features.scaler import Scaler
from multilat.features.scalings import text_balances
from multilat.linalg.arrays import Array, Matrix, like, namespace, to_numpy
from multilat.linalg.blocks import fill
from multilat.linalg.distances import Points, mean_squared_distance
from multilat.models.sample import Sample
from multilat.models.trials import Errors, Trials
from multilat.solvers.exact import Solution, kernel_ridge
from multilat.solvers.regression import Kernel

T = TypeVar("T", bound=Hashable)

FEWEST_PILOT_ROWS = 500
_BYTES_PER_PAIR = 24  # the tables of the trials that exist at once
MOST_LABELS = 100  # that tuning looks at
_LINE_STEPS = 3
_LEAST_GAIN = 0.003  # share of the error that a later candidate must save; it also settles ties


@dataclass(frozen=True)
class Shape:
    """A kernel and penalty in terms that suit any data: `reach` is in typical distances."""

    family: Literal["laplace", "gauss"]
    reach: float
    smoothing: float = 0.25

    def __str__(self) -> str:
        return f"{self.family}, reach {self.reach:.2g}, smoothing {self.smoothing:.2g}"

    def kernel(self, rows: Matrix) -> Kernel:
        return Kernel(self.family, self.reach * (mean_squared_distance(rows) ** 0.5 or 1.0))

    @property
    def penalty(self) -> float:
        """In proportion to how much the kernel varies, so that one smoothing suits every reach."""
        return self.smoothing * (1 - float(Kernel(self.family, self.reach)(np.ones(1))[0]))


def shapes_for(is_text: bool, linear: bool) -> tuple[Shape, ...]:
    """The kernels worth trying, the likeliest first."""
    if linear:
        return (Shape("gauss", 4),)  # so wide that it is linear
    if is_text:
        return (Shape("gauss", 1.7),)
    return Shape("laplace", 2), Shape("gauss", 1.7), Shape("gauss", 0.7)


@dataclass(frozen=True)
class Pilot:
    """Encoded rows with their commonest labels. Shapes: truth (rows, labels); weights (rows,)."""

    X: Matrix
    truth: np.ndarray
    weights: np.ndarray
    device: str

    @classmethod
    def of(cls, sample: Sample, rows: int, device: str, last: bool = False) -> "Pilot":
        part = slice(max(len(sample) - rows, 0), None) if last else slice(rows)
        truth = sample.mean_labels[part]
        commonest = np.argsort(-truth.sum(axis=0), kind="stable")[:MOST_LABELS]
        weights = sample.capped_weights[part]
        return cls(sample.X[part], truth[:, commonest].toarray(), weights, device)

    def take(self, rows: slice) -> "Pilot":
        return Pilot(self.X[rows], self.truth[rows], self.weights[rows], self.device)


@dataclass(frozen=True)
class Trial:
    """A pilot under one scaling. Its distances serve every kernel and penalty."""

    pilot: Pilot
    scaler: Scaler

    @cached_property
    def rows(self) -> Matrix:
        return self.scaler(self.pilot.X)

    @cached_property
    def squares(self) -> Array:
        return Points(self.rows, self.pilot.device).table(self.rows, lambda squares: squares)

    def solve(self, shape: Shape) -> tuple[Solution, np.ndarray]:
        """The fit, and each row's weighted held-out error."""
        pilot, squares, kernel = self.pilot, self.squares, shape.kernel(self.rows)
        mean = np.average(pilot.truth, axis=0, weights=pilot.weights)

        def table() -> Array:
            return fill(namespace(squares).empty_like(squares), lambda rows: kernel(squares[rows]))

        solution = kernel_ridge(
            table, like(pilot.truth - mean, squares), pilot.weights, shape.penalty
        )
        return solution, row_errors(to_numpy(solution.held_out) + mean, pilot.truth, pilot.weights)

    def error(self, shape: Shape) -> float:
        return float(self.solve(shape)[1].sum())


def affordable_pilot(spare_bytes: float) -> int:
    """The most rows that a pilot may have."""
    return max(int((max(spare_bytes, 0) / _BYTES_PER_PAIR) ** 0.5), FEWEST_PILOT_ROWS)


def is_clear_gain(saved: np.ndarray) -> bool:
    """Whether the error saved on each row adds up to more than two standard errors."""
    return bool(saved.sum() > 2 * saved.std() * len(saved) ** 0.5 + 1e-9)


def choose_scaler(
    pilot: Pilot, scalers: dict[str, Scaler], terms: int, shape: Shape, log: Trials | None = None
) -> tuple[str, Trial]:
    trials = {name: Trial(pilot, scaler) for name, scaler in scalers.items()}
    name = _best_trial("Scaling", trials, shape, log)
    balances = {"as much as the other columns": trials[name]}
    for other in text_balances(scalers[name], terms):
        times = (other.factors[-1] / scalers[name].factors[-1]) ** 2
        balances[f"{times:.2g} times as much"] = Trial(pilot, other)
    return name, balances[_best_trial("How much the text counts", balances, shape, log)]


def choose_shape(trial: Trial, shapes: tuple[Shape, ...], log: Trials, stage: str) -> Shape:
    """Take turns at the kernel and the smoothing; a narrow kernel may go on narrowing."""
    error = Errors(trial.error)
    shape = shapes[0]
    for _ in range(2):
        shape = _best(
            [shape, *(replace(other, smoothing=shape.smoothing) for other in shapes)], error
        )
        shape = _climb(_climb(shape, error, _smoother_or_rougher), error, _narrower)
    log.add(stage, error, shape)
    return shape


def choose_landmark_shape(shape: Shape, error: Callable[[Shape], float], log: Trials) -> Shape:
    """Landmarks among many rows often do better with a Gaussian than the exact pilot did.

    `error` comes from a trial with fewer landmarks, which favours wide kernels: none is widened.
    """
    error = Errors(error)
    if shape.family == "laplace":
        shape = _best([shape, replace(shape, family="gauss", reach=1.1)], error)
    shape = _climb(shape, error, _narrower)
    log.add("Kernel, on landmarks", error, shape)
    return shape


def _best_trial(stage: str, trials: dict[str, Trial], shape: Shape, log: Trials | None) -> str:
    error: Errors[str] = Errors(lambda name: trials[name].error(shape))
    best = _best(trials, error)
    if log:
        log.add(stage, error, best)
    return best


def _smoother_or_rougher(shape: Shape) -> list[Shape]:
    # A wide Gaussian is nearly linear, and needs more smoothing on all rows than on a pilot.
    least = 0.08 if shape.family == "gauss" and shape.reach > 1 else 0.02
    steps = (shape.smoothing * 3, shape.smoothing / 3)
    return [replace(shape, smoothing=step) for step in steps if least < step < 10]


def _narrower(shape: Shape) -> list[Shape]:
    return [replace(shape, reach=shape.reach * 0.7)] if 0.1 < shape.reach < 1.5 else []


def _climb(start: T, error: Callable[[T], float], neighbours: Callable[[T], list[T]]) -> T:
    """Move to the first neighbour that is clearly better, until none is."""
    better = (other for other in neighbours(start) if _best([start, other], error) != start)
    return start if (step := next(better, None)) is None else _climb(step, error, neighbours)


def _best(candidates: Iterable[T], error: Callable[[T], float]) -> T:
    best, *others = candidates
    least = error(best) if others else 0
    for candidate in others:
        if (found := error(candidate)) < least * (1 - _LEAST_GAIN) - 1e-9:
            best, least = candidate, found
    return best


def row_errors(outputs: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's squared error under the best rising line, not counting overshoot past 0 or 1.

    Calibration will undo any shrinkage, so the plain error would punish smoothing unfairly.
    """
    is_low, is_high, fitted = truth == 0, truth == 1, outputs
    for step in range(_LINE_STEPS + 1):
        counted = weights[:, None] * ~((is_low & (fitted < 0)) | (is_high & (fitted > 1)))
        if step == _LINE_STEPS or not (total := counted.sum()):
            break
        offsets = outputs - np.vdot(counted, outputs) / total
        weighted = counted * offsets
        slope = max(np.vdot(weighted, truth) / (np.vdot(weighted, offsets) + 1e-12), 0)
        fitted = np.vdot(counted, truth) / total + slope * offsets
    return np.sum(counted * (fitted - truth) ** 2, axis=1)
