"""Compare a reloaded export with its model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from multilat.decoding.scores import Scores
from multilat.deploy.export.inputs import Feeds, Inputs
from multilat.errors import MultilatError
from multilat.features.inputs import as_input
from multilat.progress import report

TOLERANCE = 1e-4
MOST_ROWS = 5000
_BATCH_ROWS = 64


@dataclass(frozen=True)
class Agreement:
    rows: int
    largest_difference: float  # of a probability
    borderline_rows: int  # whose labels differ only by a score within TOLERANCE of the cut


def compare(run: Callable[[Feeds], list[np.ndarray]], inputs: Inputs, X: Any) -> Agreement:
    """Raises unless they agree. The first row goes alone, so two sizes of batch are tried."""
    X = as_input(X)[:MOST_ROWS]
    model, rows = inputs.model, X.shape[0]
    if not rows:
        raise MultilatError("There are no rows to compare the export on. Give some, or none.")
    largest, borderline = 0.0, 0
    starts = [0, *range(1, rows, _BATCH_ROWS)]
    for start, stop in zip(starts, [*starts[1:], rows], strict=True):
        report("Comparing with the model", start / rows)
        scores = Scores.join(model.map_scores(X[start:stop], lambda block: block, start))
        expected = model.decision.mask(scores.probabilities, scores.label_counts)
        probabilities, labels = run(inputs.tensors(X[start:stop]))
        differences = np.abs(probabilities - scores.probabilities).max(axis=1)
        if not (differences <= TOLERANCE).all():
            row = int(np.argmax(differences))
            raise _refusal(f"a probability of row {start + row} differs by {differences[row]:.2g}")
        for row in np.flatnonzero((labels != expected).any(axis=1)).tolist():
            chances, thresholds = scores.probabilities[row], model.decision.thresholds
            if not _is_borderline(chances, thresholds, expected[row], labels[row]):
                raise _refusal(f"row {start + row} gets other labels")
            borderline += 1
        largest = max(largest, float(differences.max()))
    return Agreement(rows, largest, borderline)


def _is_borderline(
    probabilities: np.ndarray, thresholds: np.ndarray, expected: np.ndarray, given: np.ndarray
) -> bool:
    """Whether a label that changed lies at its threshold, or changed places with its equal."""
    changed = expected != given
    if (np.abs(probabilities - thresholds)[changed] <= TOLERANCE).any():
        return True
    return given.sum() == expected.sum() and np.ptp(probabilities[changed]) <= 2 * TOLERANCE


def _refusal(fault: str) -> MultilatError:
    return MultilatError(
        f"The export does not agree with the model: {fault} (counting from 0), so no file was "
        "written. Another format may agree."
    )
