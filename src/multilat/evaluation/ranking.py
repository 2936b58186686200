"""Where the true labels stand among the scores, which is all that a ranking metric needs.

Only the true entries are ranked: each row is sorted once and they are looked up in it. The zeros
that a sparse row leaves out are counted, never stored.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from multilat.evaluation.scores import Scores

_SCORES_PER_BLOCK = 2**19  # keeps the sorted copy in cache


@dataclass(frozen=True)
class Ranks:
    """One item per true entry. A label beyond the scored columns comes last in its row."""

    rows: np.ndarray
    scores: np.ndarray
    above: np.ndarray  # labels in the row that score higher
    at_least: np.ndarray  # ... that score higher or the same, itself included
    true_at_least: np.ndarray  # ... and are true
    true_counts: np.ndarray  # per row
    widths: np.ndarray  # per row: the scored labels, plus its true labels without a score
    scored: int

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows, values, minlength=len(self.true_counts))

    def average_precision(self) -> np.ndarray:
        """Each row's mean precision at its true labels; 0 if it has none."""
        return self.row_sums(self.true_at_least / self.at_least) / np.maximum(self.true_counts, 1)

    def ranking_loss(self) -> np.ndarray:
        """Each row's share of (true, false) pairs in which the true label does not win."""
        pairs = self.true_counts * (self.widths - self.true_counts)
        return self.row_sums(self.at_least - self.true_at_least) / np.maximum(pairs, 1)

    def coverage(self) -> np.ndarray:
        depths = np.zeros(len(self.true_counts), dtype=self.at_least.dtype)
        np.maximum.at(depths, self.rows, self.at_least)
        return depths

    def precision_at(self, k: int) -> np.ndarray:
        return self._gain(np.full(k, 1 / k))

    def ndcg_at(self, k: int) -> np.ndarray:
        discounts = 1 / np.log2(np.arange(k) + 2)
        return self._gain(discounts) / discounts.cumsum()[self.true_counts.clip(1, k) - 1]

    def _gain(self, worth: np.ndarray) -> np.ndarray:
        """Each row's gain if place i is worth `worth[i]`. Tied labels share their places."""
        earned = np.append(0, worth[: self.scored].cumsum())
        shared = earned.take(self.at_least, mode="clip") - earned.take(self.above, mode="clip")
        return self.row_sums(shared / (self.at_least - self.above))


def row_blocks(
    truth: sparse.csr_array, scores: Scores
) -> Iterator[tuple[sparse.csr_array, Scores]]:
    step = max(1, _SCORES_PER_BLOCK * truth.shape[0] // max(scores.size, 1))
    for start in range(0, truth.shape[0], step):
        yield truth[start : start + step], scores[start : start + step]


def rank_true_labels(truth: sparse.csr_array, scores: Scores) -> Ranks:
    """Shapes: truth (rows, labels), storing only its ones; scores (rows, at most labels)."""
    row_count, scored = scores.shape
    true_counts = np.diff(truth.indptr).astype(np.intp)
    rows = np.repeat(np.arange(row_count), true_counts)
    has_score = truth.indices < scored
    own = np.full(len(rows), -np.inf, dtype=scores.dtype)
    if has_score.any():
        own[has_score] = scores[rows[has_score], truth.indices[has_score]]

    if isinstance(scores, np.ndarray):
        ordered = scores.flatten()
        ordered.reshape(scores.shape).sort()
        bounds = np.arange(row_count + 1) * scored
    else:
        ordered, bounds = _sort_segments(scores.data, scores.indptr), scores.indptr
    zeros = (scored - np.diff(bounds))[rows]
    unscored = np.bincount(rows[~has_score], minlength=row_count)
    above = _count_from_top(ordered, bounds, rows, own, np.greater) + zeros * (own < 0)
    at_least = _count_from_top(ordered, bounds, rows, own, np.greater_equal) + zeros * (own <= 0)
    at_least += unscored[rows] * ~has_score
    true_at_least = _count_from_top(
        _sort_segments(own, truth.indptr), truth.indptr, rows, own, np.greater_equal
    )
    return Ranks(rows, own, above, at_least, true_at_least, true_counts, scored + unscored, scored)


def average_precision_by_label(truth: sparse.csr_array, scores: Scores) -> np.ndarray:
    """A label ranks the rows as a row ranks the labels. Shapes: both (rows, labels)."""
    columns = scores.T if isinstance(scores, np.ndarray) else scores.T.tocsr()
    blocks = row_blocks(truth.T.tocsr(), columns)
    return np.concatenate([rank_true_labels(*block).average_precision() for block in blocks])


def _sort_segments(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Sort each values[bounds[i]:bounds[i + 1]]. Two plain sorts are quicker than np.lexsort."""
    order = values.argsort()
    segments = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    keys = np.sort(segments[order] * len(values) + np.arange(len(values)))
    return values[order[keys % len(values)]]


def _count_from_top(
    ordered: np.ndarray, bounds: np.ndarray, rows: np.ndarray, own: np.ndarray, beats: np.ufunc
) -> np.ndarray:
    """How many values of segment rows[i] beat own[i]: binary searches, all in step."""
    start, stop = bounds[rows], bounds[rows + 1]
    first = stop.astype(np.intp)
    for power in reversed(range(int((stop - start).max(initial=0)).bit_length())):
        trial = first - 2**power
        first -= 2**power * ((trial >= start) & beats(ordered.take(trial, mode="clip"), own))
    return stop - first
