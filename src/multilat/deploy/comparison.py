"""Size, speed and accuracy before and after a model is made smaller, and the verdict on them."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from numbers import Real
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError
from multilat.features.inputs import Input, as_input
from multilat.linalg.arrays import Matrix
from multilat.models.file import write_model
from multilat.models.model import Model

BATCH_ROWS = 256
_TIMED_ROWS, _TIMED_BATCHES, _TIMING_SECONDS = 40, 9, 0.2


@dataclass(frozen=True)
class Runnable:
    """A model or an exported file, in the two steps that are timed apart."""

    size: int  # in bytes, with any vocabulary and without diagnostics
    encode: Callable[[Input], Any]
    answer: Callable[[Any], Any]

    @classmethod
    def of(cls, model: Model) -> "Runnable":
        with TemporaryDirectory() as folder:
            write_model(model, path := Path(folder) / "model", diagnostics=False)
            size = path.stat().st_size
        answer = partial(model.map_encoded, keep=model.choose)
        return cls(size, lambda X: model.encoder(as_input(X)), answer)

    def measured(self, name: str, X: Input, quality: float) -> "Stage":
        rows = [X[row : row + 1] for row in range(min(X.shape[0], _TIMED_ROWS))]
        batch = self.encode(X[np.arange(BATCH_ROWS) % X.shape[0]])
        return Stage(
            name,
            self.size,
            _usual_seconds(lambda row: self.answer(self.encode(row)), rows),
            _usual_seconds(self.answer, [self.encode(row) for row in rows]),
            _usual_seconds(self.answer, [batch] * _TIMED_BATCHES),
            quality,
        )


@dataclass(frozen=True)
class Stage:
    name: str
    size: int
    row_seconds: float  # from the user's row, so with tokenising and the like
    encoded_row_seconds: float
    encoded_batch_seconds: float
    quality: float


@dataclass(frozen=True)
class Comparison:
    """Each stage's `quality` is the `measure` on `rows` rows, which `basis` describes."""

    stages: list[Stage]
    measure: str
    rows: int
    basis: str
    tolerance: float
    files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)  # of an ONNX file

    @property
    def loss(self) -> float:
        return self.stages[0].quality - self.stages[-1].quality

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"loss": self.loss}

    def check(self, remedy: str) -> None:
        if not self.loss <= self.tolerance:
            raise TooInaccurateError(self, remedy)


class TooInaccurateError(MultilatError):
    """`comparison` holds the figures."""

    def __init__(self, comparison: Comparison, remedy: str) -> None:
        before, *_, after = comparison.stages
        super().__init__(
            f"Nothing was written: {comparison.measure} fell from {before.quality:.4f} "
            f"({before.name}) to {after.quality:.4f} ({after.name}) on {comparison.rows:,} rows, "
            f"by more than the tolerance of {comparison.tolerance:g}. {remedy}, or raise the "
            "tolerance."
        )
        self.comparison, self._remedy = comparison, remedy

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.comparison, self._remedy)


def checked_tolerance(tolerance: Any, default: float) -> float:
    if tolerance is None:
        return default
    if not (isinstance(tolerance, Real) and 0 <= float(tolerance) <= 1):
        raise MultilatError(
            f"tolerance={tolerance!r} must be a number from 0 to 1, such as 0.01 for one point."
        )
    return float(tolerance)


def measure_for(model: Model) -> str:
    """Of two classes, the common one alone can keep the accuracy up."""
    decision = model.decision
    if model.labels.exclusive and len(model.labels.names) == 2:
        return "macro_f1"
    is_one_class = model.labels.exclusive and decision.fewest == decision.most == 1
    return "accuracy" if is_one_class else "micro_f1"


def quality(
    measure: str, truth: Matrix, chosen: Matrix, weights: np.ndarray | None = None
) -> float:
    """Where `truth` holds probabilities, this is the figure to expect if they are right.

    With one class given to each row, micro-F1 is the accuracy.
    """
    truth, chosen = (sparse.csr_array(part).astype(np.float64) for part in (truth, chosen))
    weights = np.ones(truth.shape[0]) if weights is None else weights
    hits, sizes = 2 * weights @ truth.multiply(chosen), weights @ (truth + chosen)
    if not sizes.any():
        return 1.0
    if measure == "macro_f1":
        return float(np.mean(hits[sizes > 0] / sizes[sizes > 0]))
    return float(hits.sum() / sizes.sum())


def _usual_seconds(work: Callable[[Any], Any], items: list[Any]) -> float:
    work(items[0])  # the first call fills caches
    times: list[float] = []
    for item in items:
        start = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - start)
        if sum(times) > _TIMING_SECONDS:
            break
    return median(times)
