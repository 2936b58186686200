"""Kernel regression with every distinct row as a reference."""

from functools import partial

from multilat.linalg.arrays import like, to_numpy
from multilat.linalg.distances import lower_table
from multilat.models.auto.routes.job import Job, Solved
from multilat.progress import report
from multilat.solvers.exact import kernel_ridge
from multilat.solvers.regression import Basis, Regression


def solve(job: Job) -> Solved:
    report("Solving exactly")
    sample, device = job.training.sample, job.training.device
    X, weights = job.scaler(sample.X), sample.relative_weights
    kernel = job.shape.kernel(X)
    targets = job.targets(sample.mean_labels)
    mean = like(weights @ sample.mean_labels / weights.sum(), targets)
    targets -= mean
    table = partial(lower_table, X, kernel, device)
    solution = kernel_ridge(table, targets, weights, job.shape.penalty)
    regression = Regression(mean, Basis(X, kernel, device), solution.coefficients)
    outputs = to_numpy(solution.held_out + mean)
    return Solved(regression, sample, outputs, "leave-one-out", job.kernel_summary)
