"""What each threshold would buy, and whether the probabilities come true."""

from typing import Any

import numpy as np
from scipy import sparse

from multilat.evaluation.scores import Scores, stored_values
from multilat.insight.report.intervals import ratio, wilson
from multilat.linalg.arrays import densify

# Finer towards the ends, where a sure model has nearly all of its scores.
THRESHOLDS = np.array(
    [0.0001, 0.001, 0.002, 0.005, *np.arange(1, 100) / 100, 0.995, 0.998, 0.999, 0.9999]
)
_EDGES = np.array([-np.inf, *THRESHOLDS, np.inf])
_TENTHS = np.searchsorted(_EDGES, [-np.inf, *np.arange(1, 10) / 10])


class Histogram:
    """The probabilities that a threshold applies to, counted a block of rows at a time.

    Those are every label's, or for classes each row's likeliest, or the `positive` class's of two.
    """

    def __init__(self, exclusive: bool, positive: int | None) -> None:
        self._exclusive, self._positive = exclusive, positive
        self._cells, self._hits, self._sums, self._rows = np.zeros((4, len(_EDGES) - 1))
        self._true = 0

    def add(self, truth: sparse.csr_array, scores: Scores) -> None:
        """Shapes: truth (rows, labels); scores (rows, at most labels)."""
        if self._positive is not None:
            truth, scores = truth[:, [self._positive]], scores[:, [self._positive]]
        self._true += truth.nnz
        rows, labels = truth[:, : scores.shape[1]].nonzero()
        cells, best = stored_values(scores), densify(scores.max(axis=1))
        if self._exclusive:
            is_top = scores.argmax(axis=1)[rows] == labels
            cells, rows, labels = best, rows[is_top], labels[is_top]
        else:
            self._cells[0] += scores.shape[0] * scores.shape[1] - cells.size  # zeros left out
        ordered = np.sort(cells, axis=None).astype(np.float64)
        bounds = np.searchsorted(ordered, _EDGES)
        self._cells += np.diff(bounds)
        self._sums += [part.sum() for part in np.split(ordered, bounds[1:-1])]
        self._hits += np.histogram(scores_at(scores, rows, labels), _EDGES)[0]
        self._rows += np.histogram(best, _EDGES)[0]

    def by_threshold(self) -> list[dict[str, float]]:
        """Up to the last threshold that anything reaches."""
        given, found, answered = (
            counts[::-1].cumsum()[::-1][1:] for counts in (self._cells, self._hits, self._rows)
        )
        columns = {
            "threshold": THRESHOLDS,
            "precision": ratio(found, given),
            "recall": found / max(self._true, 1),
            "f1": ratio(2 * found, given + self._true),
            "answered": answered / self._rows.sum(),
            "given": given.astype(int),
        }
        return _records(columns, given > 0)

    def calibration(self, worth: float) -> list[dict[str, float]]:
        """A record for each tenth that has any. `worth` is how much evidence one entry holds."""
        cells, hits, sums = (
            np.add.reduceat(counts, _TENTHS) for counts in (self._cells, self._hits, self._sums)
        )
        low, high = wilson(worth * hits, worth * cells)
        columns = {
            "from": np.arange(10) / 10,
            "count": cells.astype(int),
            "probability": ratio(sums, cells),
            "true": ratio(hits, cells),
            "low": low,
            "high": high,
        }
        return _records(columns, cells > 0)


def scores_at(scores: Scores, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """0 for a label beyond the scored ones, which training never saw."""
    found, known = np.zeros(len(rows)), labels < scores.shape[1]
    if known.any():
        found[known] = scores[rows[known], labels[known]]
    return found


def _records(columns: dict[str, np.ndarray], kept: np.ndarray) -> list[dict[str, Any]]:
    values = (column[kept].tolist() for column in columns.values())
    return [dict(zip(columns, record, strict=True)) for record in zip(*values, strict=True)]
