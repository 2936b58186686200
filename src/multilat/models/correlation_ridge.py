"""The recipe of correlation ridge: scale, decompose once, choose λ by leave-one-out, calibrate."""

from functools import partial

import numpy as np

from multilat.decoding.calibrating import calibrate
from multilat.errors import MultilatError
from multilat.features.range_scaler import RangeScaler
from multilat.linalg.arrays import Array, densify, like, on_device, to_numpy
from multilat.linalg.blocks import map_blocks
from multilat.linalg.cores import cores
from multilat.models.model import Fit
from multilat.models.training import Training
from multilat.progress import report
from multilat.solvers.correlation import CorrelationRidge, label_correlation
from multilat.solvers.regression import Basis, Kernel, Regression

_PENALTIES = np.logspace(-4, 2, 19)  # times the mean eigenvalue of ΦᵀΦ
# At λ = 0 a row with leverage 1 has the held-out score 0/0, so its limit is taken instead.
_NEARLY_ZERO = 1e-9


def fit_correlation_ridge(
    training: Training, correlation: str | np.ndarray, alpha: float | None, references: int
) -> Fit:
    """With no `references`, Φ is the scaled features themselves."""
    training = training.with_chance_repeats_apart()
    sample, rows = training.sample, training.distinct_rows
    width = min(references, rows) or sample.X.shape[1]
    labels, rank = len(sample.labels.names), min(rows, width)
    training.require(
        8 * (rows * (width + 2 * rank + 12 * labels) + 4 * rank**2 + 6 * labels**2),
        "Use fewer references, or the default method",
        every_row=True,
    )
    matrix = _correlation_matrix(correlation, training)

    report("Solving")
    scaler = RangeScaler.fit(sample.X, training.encoder.terms)
    X = scaler(sample.X)
    basis = Basis(X[:references], Kernel("distance"), training.device) if references else None
    features = basis(X) if basis else on_device(densify(X), training.device)
    targets = like(sample.mean_labels, features)
    with cores.for_blas(rows * rank**2):
        ridge = CorrelationRidge.of(features, targets, sample.weights, matrix)
    typical = float(to_numpy(ridge.spectrum).sum()) / max(ridge.spectrum.shape[0], 1) or 1.0
    details = {"correlation": matrix}
    if alpha is None:
        errors = map_blocks(partial(_error, ridge, targets), list(typical * _PENALTIES))
        alpha = float(typical * _PENALTIES[np.argmin(errors)])
        details |= {"penalties": typical * _PENALTIES, "errors": np.array(errors)}

    weights = ridge.weights(alpha)
    details["weights"] = to_numpy(weights)
    coefficients = weights @ like(matrix, targets)
    intercept = ridge.target_mean - ridge.feature_mean @ coefficients
    regression = (
        Regression(intercept, basis, coefficients)
        if basis
        else Regression(intercept, slopes=coefficients)
    )
    outputs = to_numpy(ridge.held_out(max(alpha, _NEARLY_ZERO * typical)))
    readout, scores = calibrate(
        outputs, sample.mean_labels, sample.capped_weights, sample.labels.exclusive
    )
    summary = {"route": "exact", "alpha": alpha} | ({"references": width} if basis else {})
    return Fit(
        scaler,
        regression,
        readout,
        sample.held_out(scores, "leave-one-out"),
        summary,
        None,
        details,
    )


def _error(ridge: CorrelationRidge, targets: Array, penalty: float) -> float:
    return float((((ridge.held_out(penalty) - targets) * ridge.roots) ** 2).sum())


def _correlation_matrix(correlation: str | np.ndarray, training: Training) -> np.ndarray:
    sample = training.sample
    labels = len(sample.labels.names)
    if isinstance(correlation, str):
        is_identity = correlation == "identity"
        return (
            np.eye(labels) if is_identity else label_correlation(sample.truth, sample.copy_weights)
        )
    if correlation.shape != (labels, labels) or not np.isfinite(correlation).all():
        raise MultilatError(
            f"correlation has shape {correlation.shape}, and must be a finite matrix with a row "
            f"and a column for each of the {labels} labels."
        )
    return correlation
