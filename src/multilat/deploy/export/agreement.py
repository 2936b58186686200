"""Compare a reloaded export with its model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from multilat.decoding.scores import Scores
from multilat.deploy.export.inputs import Inputs, Run
from multilat.errors import MultilatError, numbered
from multilat.jobs.named_rows import NamedRows
from multilat.linalg.arrays import is_sparse, with_values
from multilat.models.model import Model
from multilat.progress import report

TOLERANCE = 1e-4
MOST_ROWS = 5000
_BATCH_ROWS = 64
_NUDGES = 16
_NUDGE_SIZES = {"float32": 1e-6, "float64": 1e-12}
_WOBBLES_ALLOWED = 3


@dataclass(frozen=True)
class Agreement:
    rows: int
    largest_difference: float  # of a probability
    borderline_rows: int  # whose labels differ, by a score within TOLERANCE of the cut
    unsteady_rows: int  # that differ more, but no more than rounding moves the model itself


def compare(run: Run, inputs: Inputs, X: Any) -> Agreement:
    """Raises unless they agree. The first row goes alone, so two sizes of batch are tried."""
    if not (given := next(NamedRows.blocks(X), None)):
        raise MultilatError("There are no rows to compare the export on. Give some, or none.")
    model, rows = inputs.model, min(len(given), MOST_ROWS)
    largest, borderline, unsteady = 0.0, 0, 0
    starts = [0, *range(1, rows, _BATCH_ROWS)]
    for start, stop in zip(starts, [*starts[1:], rows], strict=True):
        report("Comparing with the model", start / rows)
        batch, numbers = given.X[start:stop], given.numbers[start:stop]
        with numbered(numbers):
            scores = Scores.join(model.map_scores(batch, lambda block: block))
        expected = model.decision.mask(scores.probabilities, scores.label_counts)
        probabilities, labels = run(inputs.tensors(batch))
        differences = np.abs(probabilities - scores.probabilities).max(axis=1)
        is_close = differences <= TOLERANCE
        for row in np.flatnonzero(~is_close | (labels != expected).any(axis=1)).tolist():
            chances = scores.probabilities[row]
            if is_close[row] and _is_borderline(model, chances, expected[row], labels[row]):
                borderline += 1
            elif _is_rounding(model, batch[row : row + 1], probabilities[row], labels[row]):
                unsteady += 1
            else:
                fault = f"a probability differs by {differences[row]:.2g}"
                raise MultilatError(
                    f"The export disagrees with the model on row {numbers[row]:,}: "
                    f"{'the labels differ' if is_close[row] else fault}. No file was written. "
                    "Another format may agree."
                )
        largest = max(largest, float(differences.max()))
    return Agreement(rows, largest, borderline, unsteady)


def _is_borderline(
    model: Model, probabilities: np.ndarray, expected: np.ndarray, given: np.ndarray
) -> bool:
    """Whether a label that changed lies at its threshold, or changed places with its equal."""
    changed = expected != given
    if (np.abs(probabilities - model.decision.thresholds)[changed] <= TOLERANCE).any():
        return True
    return given.sum() == expected.sum() and np.ptp(probabilities[changed]) <= 2 * TOLERANCE


def _is_rounding(model: Model, row: Any, probabilities: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the model's own answer moves as far when the row's last digits are nudged.

    It does where two label sets tie for the nearest, and at a reference under a square root.
    """
    scaled = model.scaler(model.encoder(row))[np.zeros(_NUDGES, int)]
    values = scaled.data if is_sparse(scaled) else scaled
    size = _NUDGE_SIZES[values.dtype.name]
    nudges = np.random.default_rng(0).uniform(-size, size, values.shape)
    values = (values * (1 + nudges)).astype(values.dtype)
    scaled = with_values(scaled, values) if is_sparse(scaled) else values
    scores = model.readout(model.regression(scaled))
    own = scores.probabilities
    own_labels = model.decision.mask(own, scores.label_counts)
    allowed = TOLERANCE + _WOBBLES_ALLOWED * np.ptp(own, axis=0).max()
    is_near = np.abs(own - probabilities).max(axis=1) <= allowed
    return bool((is_near & (own_labels == labels).all(axis=1)).any())
