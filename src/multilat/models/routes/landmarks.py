"""The same kernel regression, confined to functions of the distances to some landmarks."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import Array, Matrix, like, namespace, to_numpy
from multilat.linalg.blocks import PRODUCT_BYTES, blocks_of, empty_on, map_blocks
from multilat.models.routes.job import Job, Solved
from multilat.models.summing import feature_blocks, sum_source
from multilat.progress import report
from multilat.solvers import landmarks
from multilat.solvers.centres import cluster_centres
from multilat.solvers.regression import Basis, Regression

_CENTRING_ROWS = 500
_SUM_ROUNDINGS = 100  # a ridge of this many roundings of the diagonal covers the error of the sums


@dataclass(frozen=True)
class _Features:
    """The kernel at each landmark, some sparse columns as they are, and a 1 for the intercept.

    The kernels are centred, or float32 sums of them would lose what sets the rows apart.
    """

    basis: Basis
    centre: np.ndarray
    columns: np.ndarray

    @property
    def width(self) -> int:
        return len(self.centre) + len(self.columns) + 1

    def __call__(self, rows: Matrix) -> Array:
        basis, count = self.basis, len(self.centre)
        table = empty_on(basis.device, rows.shape[0], self.width, rows.dtype)
        centre = like(self.centre, table)

        def write(block: slice) -> None:
            table[block, :count] = (
                basis.kernel(basis.points.squared_distances(rows[block])) - centre
            )
            table[block, count:-1] = like(rows[block][:, self.columns], table)
            table[block, -1] = 1

        map_blocks(write, blocks_of(table, PRODUCT_BYTES // 2))
        return table


def solve(job: Job) -> Solved:
    report("Choosing landmarks")
    training, sample = job.training, job.training.sample
    X = job.scaler(sample.X)
    features = _choose_features(job, X)
    basis, count = features.basis, len(features.centre)
    row_bytes = X.dtype.itemsize * (2 * features.width + 3 * len(sample.labels.names))
    sums = sum_source(training, job.scaler, features, sparse.csr_array, row_bytes)

    report("Solving")
    usual_weight = float(sample.weights.mean())
    diagonal = to_numpy(namespace(sums.gram).linalg.diagonal(sums.gram))
    ridge = _SUM_ROUNDINGS * np.finfo(X.dtype).eps * diagonal
    ridge[count:-1] += job.linear_penalty(X) * usual_weight
    penalty = basis(basis.references)
    penalty *= job.shape.penalty * usual_weight
    coefficients, inverse = landmarks.solve(sums, ridge, penalty)
    del sums, penalty

    report("Scoring held-out rows")
    targets = job.targets(sample.mean_labels[: job.plan.held_out_rows])
    blocks = feature_blocks(targets.shape[0], row_bytes, training.budget)
    solution = landmarks.leave_out(
        coefficients, inverse, lambda rows: features(X[rows]), targets, sample.weights, blocks
    )
    intercept = coefficients[-1] - like(features.centre, coefficients) @ coefficients[:count]
    regression = Regression(like(intercept, targets), basis, solution.coefficients[:count])
    if len(features.columns):
        slopes = solution.coefficients[count:-1]
        regression = replace(regression, columns=features.columns, slopes=slopes)
    summary = job.kernel_summary | {"landmarks": count}
    return Solved(regression, sample, to_numpy(solution.held_out), "leave-one-out", summary)


def _choose_features(job: Job, X: Matrix) -> _Features:
    device, columns = job.training.device, np.arange(0)
    basis = Basis(cluster_centres(X, job.plan.landmarks, device), job.shape.kernel(X), device)
    if job.plan.linear_columns:
        present = np.bincount(X.indices, minlength=X.shape[1])
        columns = np.sort(np.argsort(-present, kind="stable")[: job.plan.linear_columns])
    return _Features(basis, to_numpy(basis(X[:_CENTRING_ROWS])).mean(axis=0), columns)
