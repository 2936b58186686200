"""The landmark route for plentiful rows: the squared hinge, on the sample and then on them all."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import Array, Matrix, like, namespace, to_numpy
from multilat.linalg.blocks import map_blocks, product_bytes, row_blocks, sum_of_blocks
from multilat.linalg.inverse import Inverse
from multilat.models.auto.routes.job import Job, Solved
from multilat.models.auto.routes.landmark_features import LandmarkFeatures
from multilat.models.summing import products_of, sum_source
from multilat.models.tuning import Shape, choose_landmark_shape, row_errors
from multilat.progress import report
from multilat.solvers import landmarks
from multilat.solvers.hinge import Descent, Slope

_ROWS_PER_FEATURE = 4  # enough to tell the curvature, which only guides the steps
_FULL_STEPS = 3 / 8  # on all the rows, for each one on the sample
_TRIAL_SHARE = 1 / 4  # of the rows and of the features


def solve(job: Job) -> Solved:
    training, sample = job.training, job.training.sample
    X = job.scaler(sample.X)
    report("Choosing the kernel")
    error = partial(_trial_error, job, X)
    job = replace(job, shape=choose_landmark_shape(job.shape, error, job.trials))
    report("Solving on a sample")
    fit = _SampleFit(job, X)
    outputs, features, descent = fit.validate(), fit.features, fit.descent

    def slope_of_source(coefficients: Array) -> Slope:
        summand = partial(_slope_of_batch, features, coefficients)
        return sum_source(training, job.scaler, summand, "Refining on all rows")

    report("Refining on all rows")
    slope_at = fit.slope_of_all if sample.complete else slope_of_source
    del fit
    share = (len(sample) - len(outputs)) / training.distinct_rows
    regression = features.regression(
        descent.run(slope_at, round(job.plan.steps * _FULL_STEPS), share)
    )
    summary = job.kernel_summary | {"landmarks": features.count, "loss": "squared hinge"}
    return Solved(regression, sample, outputs, "a validation split", summary)


def _trial_error(job: Job, X: Matrix, shape: Shape) -> float:
    """The validation error of the same fit in small."""
    plan, sample = job.plan, job.training.sample
    sizes = (plan.held_out_rows, plan.landmarks, plan.linear_columns, X.shape[0])
    held, count, columns, rows = (math.ceil(size * _TRIAL_SHARE) for size in sizes)
    small = replace(plan, held_out_rows=held, landmarks=count, linear_columns=columns)
    outputs = _SampleFit(replace(job, plan=small, shape=shape), X[:rows]).validate()
    return row_errors(outputs, sample.mean_labels[:held].toarray(), sample.weights[:held]).sum()


class _SampleFit:
    """A descent on the sample's leading rows X, of which the first few are kept for validation."""

    def __init__(self, job: Job, X: Matrix) -> None:
        self._job, self._X = job, X
        self._cache: dict[int, Array] = {}
        self.features = LandmarkFeatures.choose(job, X)
        self.descent = self._start()
        held = job.plan.held_out_rows
        self._validation = _blocks(0, held, self.descent.coefficients)
        self._others = _blocks(held, X.shape[0], self.descent.coefficients)

    def validate(self) -> np.ndarray:
        """Descend on the other rows, and give the outputs of the validation rows."""
        found = self.descent.run(partial(self._slope, self._others), self._job.plan.steps)
        outputs = map_blocks(lambda rows: to_numpy(self._table(rows) @ found), self._validation)
        return np.concatenate(outputs)

    def slope_of_all(self, coefficients: Array) -> Slope:
        return self._slope(self._validation + self._others, coefficients)

    def _slope(self, blocks: list[slice], coefficients: Array) -> Slope:
        sample = self._job.training.sample
        return _slope(self._table, sample.mean_labels, sample.weights, blocks, coefficients)

    def _table(self, rows: slice) -> Array:
        if rows.start in self._cache:
            return self._cache[rows.start]
        table = self.features(self._X[rows])
        if rows.stop * table.shape[1] * table.itemsize <= self._job.plan.cache_bytes:
            self._cache[rows.start] = table
        return table

    def _start(self) -> Descent:
        """From zero, as a least-squares start would have seen the validation rows' labels."""
        job, features, sample = self._job, self.features, self._job.training.sample
        # Rows are drawn evenly along their summed weight, so that no heavy one is missed.
        ends, count = (
            np.cumsum(sample.weights[: self._X.shape[0]]),
            _ROWS_PER_FEATURE * features.width,
        )
        stride = ends[-1] / count
        rows, draws = np.unique(
            ends.searchsorted((np.arange(count) + 0.5) * stride), return_counts=True
        )
        X, weights = self._X[rows], draws * stride
        no_labels = sparse.csr_array((len(weights), 1))
        row_bytes, budget = 2 * X.dtype.itemsize * features.width, job.training.budget
        sums = products_of(features, sparse.csr_array, row_bytes, budget, X, no_labels, weights)
        penalty = features.penalty(job, X, sums)
        inverse = Inverse(like(landmarks.solve(sums, 0.0, penalty)[1].factor, penalty))
        shape = (features.width, len(sample.labels.names))
        zeros = namespace(penalty).zeros(shape, dtype=penalty.dtype, device=penalty.device)
        return Descent(inverse, penalty, zeros)


def _blocks(start: int, stop: int, coefficients: Array) -> list[slice]:
    row_bytes = (coefficients.shape[0] + 8 * coefficients.shape[1]) * coefficients.itemsize
    blocks = row_blocks(stop - start, row_bytes, product_bytes(coefficients))
    return [slice(start + block.start, start + block.stop) for block in blocks]


def _slope(
    features_at: Callable[[slice], Array],
    truth: sparse.csr_array,
    weights: np.ndarray,
    blocks: list[slice],
    coefficients: Array,
) -> Slope:
    def of_block(rows: slice) -> Slope:
        true = like(truth[rows], coefficients)
        return Slope.at(coefficients, features_at(rows), true, weights[rows])

    return sum_of_blocks(of_block, blocks)


def _slope_of_batch(
    features: LandmarkFeatures,
    coefficients: Array,
    X: Matrix,
    truth: sparse.csr_array,
    weights: np.ndarray,
) -> Slope:
    blocks = _blocks(0, len(weights), coefficients)
    return _slope(lambda rows: features(X[rows]), truth, weights, blocks, coefficients)
