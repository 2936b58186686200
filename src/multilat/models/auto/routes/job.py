"""What every route is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from multilat.features.scaler import Scaler
from multilat.linalg.arrays import Array, Matrix, on_device
from multilat.linalg.distances import mean_squared_distance
from multilat.models.auto.plan import Plan
from multilat.models.sample import Sample
from multilat.models.training import Training
from multilat.models.trials import Trials
from multilat.models.tuning import Shape
from multilat.solvers.regression import Regression

# A pilot with fewer rows than columns hardly needs a penalty, but the full linear fit does.
_LEAST_LINEAR_SMOOTHING = 0.25


@dataclass(frozen=True)
class Job:
    training: Training
    plan: Plan
    scaler: Scaler
    shape: Shape
    trials: Trials

    def targets(self, truth: Any) -> Array:
        """Sparse labels as a dense table on the device."""
        return on_device(truth.astype(self.scaler.dtype).toarray(order="C"), self.training.device)

    def linear_penalty(self, X: Matrix) -> float:
        """A wide kernel is, but for constants, the inner product over half the mean d²."""
        smoothing = max(self.shape.smoothing, _LEAST_LINEAR_SMOOTHING)
        return smoothing * (mean_squared_distance(X) or 1.0) / 2

    @property
    def kernel_summary(self) -> dict[str, Any]:
        shape = self.shape
        return {"kernel": shape.family, "reach": shape.reach, "penalty": shape.penalty}


@dataclass(frozen=True)
class Solved:
    regression: Regression
    sample: Sample
    outputs: np.ndarray  # held out, for the sample's first rows
    method: str  # of holding out
    summary: dict[str, Any]
