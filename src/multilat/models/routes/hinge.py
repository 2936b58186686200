"""The landmark route for plentiful rows: the squared hinge, on the sample and then on them all."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import Array, Matrix, like, namespace, to_numpy
from multilat.linalg.blocks import map_blocks, product_bytes, row_blocks, sum_of_blocks
from multilat.linalg.inverse import Inverse
from multilat.models.routes.job import Job, Solved
from multilat.models.routes.landmark_features import LandmarkFeatures
from multilat.models.summing import products_of, sum_source
from multilat.progress import report
from multilat.solvers import landmarks
from multilat.solvers.hinge import Descent, Slope

_ROWS_PER_FEATURE = 4  # enough to tell the curvature, which only guides the steps


def solve(job: Job) -> Solved:
    plan, training, sample = job.plan, job.training, job.training.sample
    X = job.scaler(sample.X)
    features = LandmarkFeatures.choose(job, X)
    report("Solving")
    descent = _start(job, X, features)

    kept: dict[int, Array] = {}

    def features_at(rows: slice) -> Array:
        table = kept[rows.start] if rows.start in kept else features(X[rows])
        if rows.stop * features.width * X.dtype.itemsize <= plan.cache_bytes:
            kept[rows.start] = table
        return table

    def slope_over(blocks: list[slice]) -> Callable[[Array], Slope]:
        return partial(_slope, features_at, sample.mean_labels, sample.weights, blocks)

    held = plan.held_out_rows
    validation = _blocks(0, held, descent.coefficients)
    others = _blocks(held, len(sample), descent.coefficients)
    report("Refining on a sample")
    coefficients = descent.run(slope_over(others), plan.steps)
    outputs = map_blocks(lambda rows: to_numpy(features_at(rows) @ coefficients), validation)

    def slope_of_source(coefficients: Array) -> Slope:
        summand = partial(_slope_of_batch, features, coefficients)
        return sum_source(training, job.scaler, summand, "Refining on all rows")

    report("Refining on all rows")
    slope_at = slope_over(validation + others) if sample.complete else slope_of_source
    if not sample.complete:
        kept.clear()
    share = (len(sample) - held) / training.distinct_rows
    regression = features.regression(descent.run(slope_at, plan.steps * 3 // 8, share))
    summary = job.kernel_summary | {"landmarks": features.count, "loss": "squared hinge"}
    return Solved(regression, sample, np.concatenate(outputs), "a validation split", summary)


def _start(job: Job, X: Matrix, features: LandmarkFeatures) -> Descent:
    """Only the features of the last rows are read here, so no label reaches the validation rows."""
    sample = job.training.sample
    rows = slice(-_ROWS_PER_FEATURE * features.width, None)
    weights = sample.weights[rows]
    weights = weights * sample.weights[job.plan.held_out_rows :].sum() / weights.sum()
    nothing = sparse.csr_array((len(weights), 1))
    row_bytes, budget = 2 * X.dtype.itemsize * features.width, job.training.budget
    sums = products_of(features, sparse.csr_array, row_bytes, budget, X[rows], nothing, weights)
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
