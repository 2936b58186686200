"""Linear regression, for rows so wide and sparse that the kernel would be nearly linear."""

import numpy as np
from scipy import sparse

from multilat.decoding.decisions import top_scores
from multilat.linalg.arrays import Array, Matrix, stack_rows, to_numpy
from multilat.linalg.blocks import map_blocks, row_blocks
from multilat.models.auto.routes.job import Job, Solved
from multilat.progress import report
from multilat.solvers.iterative import LinearRidge
from multilat.solvers.regression import Regression

_FOLDS = 4
_MOST_LABELS_FOR_ALL_FOLDS = 256  # beyond, one fold is all that time allows
_MOST_SLOPES = 50_000_000  # beyond, each label keeps only its largest


def solve(job: Job) -> Solved:
    plan, sample = job.plan, job.training.everything()
    X, weights, truth = job.scaler(sample.X), sample.relative_weights, sample.mean_labels.tocsc()
    rows, labels = truth.shape
    folds = _FOLDS if labels <= _MOST_LABELS_FOR_ALL_FOLDS and rows <= plan.held_out_rows else 1
    held = rows if folds > 1 else min(plan.held_out_rows, max(rows // _FOLDS, 1))
    ridge = LinearRidge.of(X, weights, job.linear_penalty(X))
    outputs = np.zeros((held, labels), dtype=X.dtype)
    slopes_per_label = max(int(min(_MOST_SLOPES, plan.spare_bytes / 32) // labels), 1)

    def fit_labels(chunk: slice) -> tuple[Matrix, np.ndarray]:
        report("Solving iteratively", chunk.start / labels)
        targets = job.targets(truth[:, chunk])

        def fit_without(fold: slice) -> Array:
            slopes, intercept = ridge.without(fold).solve(targets, plan.steps)
            outputs[fold, chunk] = to_numpy(Regression(intercept, slopes=slopes)(X[fold]))
            return slopes

        start = sum(map_blocks(fit_without, [slice(k, held, folds) for k in range(folds)])) / folds
        slopes, intercept = map(to_numpy, ridge.solve(targets, plan.steps // 3, start))
        if slopes_per_label >= X.shape[1]:
            return slopes.T, intercept
        largest = top_scores(np.abs(slopes.T, order="C"), slopes_per_label)
        largest.data = slopes.T[largest.nonzero()]
        return largest, intercept + ridge.mean @ slopes - largest @ ridge.mean

    fits = map_blocks(fit_labels, row_blocks(labels, 1, plan.labels_at_once))
    slopes = stack_rows([slopes for slopes, _ in fits]).T
    slopes = slopes.tocsr() if sparse.issparse(slopes) else np.ascontiguousarray(slopes)
    intercept = np.concatenate([intercept for _, intercept in fits]).astype(X.dtype)
    regression = Regression(intercept, slopes=slopes).on(job.training.device)
    method = f"{folds} folds" if folds > 1 else "a validation split"
    summary = {"kernel": "linear", "penalty": ridge.penalty}
    return Solved(regression, sample, outputs, method, summary)
