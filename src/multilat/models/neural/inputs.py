"""What a network is fed: scaled columns, or distances to reference rows."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError
from multilat.features.scaler import Line, Scaler
from multilat.features.scalings import candidate_scalers
from multilat.linalg.arrays import HOST, Matrix
from multilat.linalg.cores import cores
from multilat.linalg.products import lower_gram, product, squared_norms
from multilat.models.correlation_ridge import fit_correlation_ridge
from multilat.models.sample import Sample
from multilat.models.training import Training
from multilat.models.tuning import Pilot, choose_scaler, shapes_for
from multilat.neural.settings import Settings
from multilat.solvers.regression import Basis, Regression

_MNIST_MEAN, _MNIST_DEVIATION = 0.1307, 0.3081
_PILOT_ROWS = 800
_MEASURED_ROWS = 2000


@dataclass(frozen=True)
class Columns:
    """The scaler's output, or the `kept` columns of it, times `gain`."""

    scaler: Scaler
    scaling: str
    kept: np.ndarray | None = None
    gain: float = 1.0

    @classmethod
    def choose(cls, training: Training, learnt: Sample, settings: Settings) -> "Columns":
        """`learnt` holds the rows that the network will learn from."""
        X, terms = learnt.X, training.encoder.terms
        if settings.scaling != "auto":
            return cls(_plain_scaler(training.sample.X, settings.scaling), settings.scaling)
        scalers = candidate_scalers(X[: len(training.sample)], terms, "float32", keep_sparse=False)
        scaling, scaler = next(iter(scalers.items()))
        if len(scalers) > 1 or 0 < terms < scaler.width:
            # A kernel fit on a few rows tells good scalings from bad, at no cost in training.
            pilot = Pilot.of(learnt, _PILOT_ROWS, HOST)
            scaling, trial = choose_scaler(pilot, scalers, terms, shapes_for(False, False)[0])
            scaler = trial.scaler
        return cls.scaled_by(scaler, scaling, X, settings.max_columns)

    @classmethod
    def scaled_by(cls, scaler: Scaler, scaling: str, X: Matrix, max_columns: int) -> "Columns":
        """With the gain that gives dense columns size 1, and sparse rows length 1."""
        rows = scaler(X if scaler.is_sparse else X[:_MEASURED_ROWS])
        length = float(np.mean(squared_norms(rows))) ** 0.5 or 1.0
        if not scaler.is_sparse:
            return cls(scaler, scaling, gain=scaler.width**0.5 / length)
        uses = np.bincount(rows.indices[rows.data != 0], minlength=scaler.width)
        count = np.clip(np.count_nonzero(uses), 1, max_columns)
        return cls(scaler, scaling, np.sort(np.argsort(-uses, kind="stable")[:count]), 1 / length)

    @property
    def width(self) -> int:
        return self.scaler.width if self.kept is None else len(self.kept)

    @property
    def is_sparse(self) -> bool:
        return self.scaler.is_sparse

    @property
    def summary(self) -> dict[str, object]:
        return {"scaling": self.scaling, "inputs": self.width}

    def __call__(self, X: Matrix) -> Matrix:
        rows = self.scaler(X) if self.kept is None else self.scaler(X)[:, self.kept]
        rows *= self.gain
        return rows

    def folded_into(self, layer: Regression) -> Regression:
        """The first layer, taking the scaler's output directly."""
        return replace(layer, columns=self.kept, slopes=np.asarray(layer.slopes) * self.gain)


@dataclass(frozen=True)
class Distances:
    """(Φ − mean) @ whitening, where Φ holds the distances to the references.

    Φ's columns are nearly equal, so gradient steps on W itself go nowhere. With ΦᵀΦ = V diag(s) Vᵀ
    the whitening is V diag(√(rows / (s + λ))), under which the ridge objective is round.
    """

    scaler: Scaler
    basis: Basis
    mean: np.ndarray
    whitening: np.ndarray
    solution: np.ndarray  # correlation ridge's W, in the whitened coordinates
    penalties: np.ndarray  # λ‖W‖² / rows is these times the squared rows of the whitened W
    alpha: float

    is_sparse: ClassVar[bool] = False

    @classmethod
    def solve(cls, training: Training, learnt: Sample, settings: Settings) -> "Distances":
        correlation = "identity" if settings.correlation == "identity" else "pearson"
        on_host = replace(training, sample=learnt, device=HOST)
        ridge = fit_correlation_ridge(on_host, correlation, None, settings.references)
        basis, alpha, total = ridge.regression.basis, ridge.summary["alpha"], learnt.weights.sum()  # type: ignore[union-attr]
        assert basis is not None
        features = basis(ridge.scaler(learnt.X))
        mean = learnt.weights @ features / total
        gram = lower_gram((features - mean) * learnt.weights[:, None] ** 0.5)
        with cores.for_blas(10 * len(gram) ** 3):
            spectrum, axes = np.linalg.eigh(gram)
        stretch = np.sqrt(total / (np.maximum(spectrum, 0) + alpha))
        solution = axes.T @ ridge.details["weights"] / stretch[:, None]
        penalties = alpha * stretch**2 / total
        return cls(ridge.scaler, basis, mean, axes * stretch, solution, penalties, alpha)  # type: ignore[arg-type]

    @property
    def width(self) -> int:
        return len(self.mean)

    @property
    def summary(self) -> dict[str, object]:
        return {"references": self.width, "alpha": self.alpha}

    def __call__(self, X: Matrix) -> Matrix:
        return product(self.basis(self.scaler(X)) - self.mean, self.whitening).astype(np.float32)

    def folded_into(self, layer: Regression) -> Regression:
        coefficients = self.whitening @ layer.slopes
        return Regression(layer.intercept - self.mean @ coefficients, self.basis, coefficients)


def _plain_scaler(X: Matrix, scaling: str) -> Scaler:
    """The numbers as they are, or as the MNIST tutorial has them. A missing one counts as 0."""
    width, none = X.shape[1], np.empty(0, dtype=np.intp)
    if scaling == "none":
        line = Line(np.empty(0), 1.0)
        return Scaler(none, np.empty(0), none, line, np.ones(width), sparse.issparse(X), "float32")
    if not 0 <= X.min() <= X.max() <= 255:
        raise MultilatError(
            'scaling="mnist", which the tutorial preset uses, is for pixels from 0 to 255 or from '
            f"0 to 1, but these numbers run from {X.min():g} to {X.max():g}. Set scaling to "
            '"auto", or to "none" if they are normalised already.'
        )
    white = 255 if X.max() > 1 else 1
    line = Line(np.full(width, white * _MNIST_MEAN), white * _MNIST_DEVIATION)
    return Scaler(np.arange(width), np.zeros(width), none, line, np.empty(0), False, "float32")
