"""The same kernel regression, confined to functions of the distances to some landmarks."""

from scipy import sparse

from multilat.linalg.arrays import to_numpy
from multilat.models.auto.routes.job import Job, Solved
from multilat.models.auto.routes.landmark_features import LandmarkFeatures
from multilat.models.summing import feature_blocks, sum_products
from multilat.progress import report
from multilat.solvers import landmarks


def solve(job: Job) -> Solved:
    training, sample = job.training, job.training.sample
    X = job.scaler(sample.X)
    report("Choosing landmarks")
    features = LandmarkFeatures.choose(job, X)
    row_bytes = X.dtype.itemsize * (2 * features.width + 3 * len(sample.labels.names))
    sums = sum_products(training, job.scaler, features, sparse.csr_array, row_bytes)

    report("Solving")
    coefficients, inverse = landmarks.solve(sums, 0.0, features.penalty(job, X, sums))
    del sums

    report("Scoring held-out rows")
    targets = job.targets(sample.mean_labels[: job.plan.held_out_rows])
    blocks = feature_blocks(targets.shape[0], row_bytes, training.budget)
    solution = landmarks.leave_out(
        coefficients, inverse, lambda rows: features(X[rows]), targets, sample.weights, blocks
    )
    regression = features.regression(solution.coefficients)
    summary = job.kernel_summary | {"landmarks": features.count, "loss": "squares"}
    return Solved(regression, sample, to_numpy(solution.held_out), "leave-one-out", summary)
