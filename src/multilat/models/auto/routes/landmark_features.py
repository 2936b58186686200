"""The features of the landmark route, their penalty, and the regression that they amount to."""

from dataclasses import dataclass, replace

import numpy as np

from multilat.linalg.arrays import Array, Matrix, largest, like, namespace, to_numpy
from multilat.linalg.blocks import PRODUCT_BYTES, blocks_of, empty_on, map_blocks
from multilat.models.auto.routes.job import Job
from multilat.solvers.centres import cluster_centres
from multilat.solvers.landmarks import Sums
from multilat.solvers.regression import Basis, Regression

_CENTRING_ROWS = 500
_SUM_ROUNDINGS = 100  # a ridge of this many roundings of the diagonal covers the error of the sums


@dataclass(frozen=True)
class LandmarkFeatures:
    """The kernel at each landmark, some sparse columns as they are, and a 1 for the intercept.

    The kernels are centred, or float32 sums of them would lose what sets the rows apart.
    """

    basis: Basis
    centre: np.ndarray
    columns: np.ndarray

    @classmethod
    def choose(cls, job: Job, X: Matrix) -> "LandmarkFeatures":
        device, columns = job.training.device, np.arange(0)
        basis = Basis(cluster_centres(X, job.plan.landmarks, device), job.shape.kernel(X), device)
        if job.plan.linear_columns:
            present = np.bincount(X.indices, minlength=X.shape[1])
            columns = largest(present, job.plan.linear_columns)
        return cls(basis, to_numpy(basis(X[:_CENTRING_ROWS])).mean(axis=0), columns)

    @property
    def count(self) -> int:
        return len(self.centre)

    @property
    def width(self) -> int:
        return self.count + len(self.columns) + 1

    def __call__(self, rows: Matrix) -> Array:
        basis, count = self.basis, self.count
        table = empty_on(basis.device, rows.shape[0], self.width, rows.dtype)
        centre = like(self.centre, table)

        def write(block: slice) -> None:
            kernels = basis.kernel(basis.points.squared_distances(rows[block]))
            kernels -= centre
            table[block, :count] = kernels
            table[block, count:-1] = like(rows[block][:, self.columns], table)
            table[block, -1] = 1

        map_blocks(write, blocks_of(table, PRODUCT_BYTES // 8))
        return table

    def penalty(self, job: Job, X: Matrix, sums: Sums) -> Array:
        """The exact route's penalty on functions of these features, as a square matrix."""
        usual_weight, count = float(job.training.sample.weights.mean()), self.count
        xp = namespace(sums.gram)
        ridge = _SUM_ROUNDINGS * np.finfo(X.dtype).eps * to_numpy(xp.linalg.diagonal(sums.gram))
        ridge[count:-1] += job.linear_penalty(X) * usual_weight
        penalty = empty_on(self.basis.device, self.width, self.width, X.dtype)
        penalty[...] = 0
        penalty[:count, :count] = self.basis(self.basis.references)
        penalty *= job.shape.penalty * usual_weight
        diagonal = xp.arange(self.width, device=penalty.device)
        penalty[diagonal, diagonal] += like(ridge, penalty)
        return penalty

    def regression(self, coefficients: Array) -> Regression:
        count = self.count
        intercept = coefficients[-1] - like(self.centre, coefficients) @ coefficients[:count]
        regression = Regression(intercept, self.basis, coefficients[:count])
        if not len(self.columns):
            return regression
        return replace(regression, columns=self.columns, slopes=coefficients[count:-1])
