"""The three ways to regress the labels on the scaled rows. Each also yields held-out outputs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from multilat.decoding.decisions import top_scores
from multilat.features.scaler import Scaler
from multilat.linalg.arrays import Array, Matrix, like, namespace, on_device, stack_rows, to_numpy
from multilat.linalg.blocks import PRODUCT_BYTES, empty, fill, map_blocks, row_blocks
from multilat.linalg.distances import lower_table, mean_squared_distance
from multilat.models.plan import ITERATED_LABELS, Effort, Plan
from multilat.models.sample import Sample
from multilat.models.summing import feature_blocks, sum_source
from multilat.models.training import Training
from multilat.models.tuning import Shape
from multilat.progress import report
from multilat.solvers import landmarks as landmark_solver
from multilat.solvers.centres import cluster_centres
from multilat.solvers.exact import kernel_ridge
from multilat.solvers.iterative import linear_ridge
from multilat.solvers.regression import Basis, Regression

_FOLDS = 4
# A pilot with fewer rows than columns hardly needs a penalty, but the full linear fit does.
_LEAST_LINEAR_SMOOTHING = 0.25
_MOST_LABELS_FOR_ALL_FOLDS = 256
_MOST_DENSE_SLOPES = 50_000_000
# Sums taken in float32 are uncertain by about this share of their diagonal.
_SUM_NOISE = 100


@dataclass(frozen=True)
class Solved:
    regression: Regression
    sample: Sample
    outputs: np.ndarray  # held out, for the sample's first rows
    method: str
    summary: dict[str, Any]


def exact(training: Training, plan: Plan, effort: Effort, scaler: Scaler, shape: Shape) -> Solved:
    report("Solving exactly")
    sample = training.sample
    X, weights = scaler(sample.X), sample.relative_weights
    basis = Basis(X, shape.kernel(X), training.device)
    targets = on_device(sample.mean_labels.astype(X.dtype).toarray(), training.device)
    mean = like(weights @ sample.mean_labels / weights.sum(), targets)
    targets -= mean
    solution = kernel_ridge(lambda: lower_table(X, basis.kernel, training.device), targets, weights, shape.penalty)
    regression = Regression(mean, basis, solution.coefficients)
    summary = {"kernel": shape.family, "reach": shape.reach, "penalty": shape.penalty}
    return Solved(regression, sample, to_numpy(solution.held_out + mean), "leave-one-out", summary)


@dataclass(frozen=True)
class _LandmarkFeatures:
    """The kernel at each landmark, some columns as they are, and a 1 for the intercept.

    They are centred, because float32 sums of uncentred ones lose what sets the rows apart.
    """

    basis: Basis
    columns: np.ndarray
    centre: np.ndarray | None = None

    @property
    def width(self) -> int:
        return self.basis.references.shape[0] + len(self.columns) + 1

    def __call__(self, rows: Matrix) -> Array:
        def features(block: slice) -> Array:
            kernel = self.basis.kernel(self.basis.points.squared_distances(rows[block]))
            plain = like(rows[block][:, self.columns], kernel)
            xp = namespace(kernel)
            joined = xp.concat([kernel, plain, xp.ones_like(kernel[:, :1])], axis=1)
            if self.centre is not None:
                joined -= like(self.centre, joined)
            return joined

        return fill(
            empty(rows.shape[0], self.width, self.basis(rows[:1])), features, PRODUCT_BYTES // 4
        )


def landmarks(
    training: Training, plan: Plan, effort: Effort, scaler: Scaler, shape: Shape
) -> Solved:
    """The same kernel regression, confined to functions of the distances to some landmarks."""
    report("Choosing landmarks")
    sample = training.sample
    X = scaler(sample.X)
    basis = Basis(
        cluster_centres(X, plan.landmarks, training.device), shape.kernel(X), training.device
    )
    count, columns = basis.references.shape[0], np.arange(0)
    if plan.linear_columns:
        present = np.bincount(X.indices, minlength=X.shape[1])
        columns = np.sort(np.argsort(-present, kind="stable")[: plan.linear_columns])
    features = _LandmarkFeatures(basis, columns)
    centre = to_numpy(features(X[:1000])).mean(axis=0)
    features = replace(features, centre=np.append(centre[:-1], 0))
    row_bytes = X.dtype.itemsize * (features.width + 3 * len(sample.labels.names))
    sums = sum_source(training, scaler, features, sparse.csr_array, row_bytes)

    report("Solving")
    penalty = shape.penalty * float(sample.weights.mean())
    diagonal = to_numpy(namespace(sums.gram).linalg.diagonal(sums.gram))
    ridge = _SUM_NOISE * np.finfo(X.dtype).eps * diagonal
    ridge[count:-1] += _linear_penalty(shape, X) * sample.weights.mean()
    coefficients, inverse = landmark_solver.solve(sums, ridge, penalty * basis(basis.references))
    del sums
    report("Scoring held-out rows")
    targets = on_device(
        sample.mean_labels[: plan.held_out_rows].astype(X.dtype).toarray(), training.device
    )
    blocks = feature_blocks(targets.shape[0], row_bytes, training.budget)
    solution = landmark_solver.leave_out(
        coefficients, inverse, lambda rows: features(X[rows]), targets, sample.weights, blocks
    )
    intercept = like(coefficients[-1] - like(features.centre, coefficients) @ coefficients, targets)
    regression = Regression(intercept, basis, solution.coefficients[:count])
    if len(columns):
        regression = replace(regression, columns=columns, slopes=solution.coefficients[count:-1])
    summary = {
        "kernel": shape.family,
        "reach": shape.reach,
        "penalty": shape.penalty,
        "landmarks": count,
    }
    return Solved(regression, sample, to_numpy(solution.held_out), "leave-one-out", summary)


def iterative(
    training: Training, plan: Plan, effort: Effort, scaler: Scaler, shape: Shape
) -> Solved:
    """Linear regression, for rows so wide and sparse that the kernel would be nearly linear."""
    sample = training.everything()
    X, weights, truth = scaler(sample.X), sample.relative_weights, sample.mean_labels.tocsc()
    rows, labels = truth.shape
    penalty = _linear_penalty(shape, X)
    # With many labels, one fold of held-out rows is all that time allows.
    folds = _FOLDS if labels <= _MOST_LABELS_FOR_ALL_FOLDS and rows <= plan.held_out_rows else 1
    held = min(plan.held_out_rows, rows if folds > 1 else max(rows // _FOLDS, 1))
    outputs = np.zeros((held, labels), dtype=X.dtype)
    per_label = int(min(_MOST_DENSE_SLOPES, plan.spare_bytes / 24) // labels)

    def solve(chunk: slice) -> tuple[Matrix, np.ndarray]:
        report("Solving iteratively", chunk.start / labels)
        targets = on_device(truth[:, chunk].astype(X.dtype).toarray(order="C"), training.device)

        def without(fold: slice) -> Array:
            kept = weights.copy()
            kept[fold] = 0
            slopes, intercept = linear_ridge(
                X, targets, kept if kept.any() else weights, penalty, effort.steps
            )
            outputs[fold, chunk] = to_numpy(Regression(intercept, slopes=slopes)(X[fold]))
            return slopes

        start = (
            sum(map_blocks(without, [slice(fold, held, folds) for fold in range(folds)])) / folds
        )
        slopes, intercept = map(
            to_numpy, linear_ridge(X, targets, weights, penalty, effort.steps // 3, start)
        )
        if per_label < X.shape[1]:
            largest = top_scores(np.abs(slopes.T), per_label).multiply(np.sign(slopes.T)).tocsr()
            return largest, intercept + (weights @ X / weights.sum()) @ (slopes - largest.T)
        return slopes.T, intercept

    slopes, intercepts = zip(
        *map_blocks(solve, row_blocks(labels, 1, ITERATED_LABELS)), strict=True
    )
    joined = stack_rows(list(slopes)).T
    joined = joined.tocsr() if sparse.issparse(joined) else np.ascontiguousarray(joined)
    regression = Regression(np.concatenate(intercepts).astype(X.dtype), slopes=joined).on(
        training.device
    )
    method = f"{folds} folds" if folds > 1 else "a validation split"
    return Solved(regression, sample, outputs, method, {"kernel": "linear", "penalty": penalty})


def _linear_penalty(shape: Shape, X: Matrix) -> float:
    """A wide kernel is, but for constants, the inner product divided by half the mean d²."""
    return max(shape.smoothing, _LEAST_LINEAR_SMOOTHING) * (mean_squared_distance(X) or 1.0) / 2


SOLVERS = {"exact": exact, "landmarks": landmarks, "iterative": iterative}
