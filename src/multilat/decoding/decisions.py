"""Turn probabilities into labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from multilat.decoding.rules import Rule
from multilat.linalg.arrays import is_traced
from multilat.linalg.traced.array import Traced, is_uniform


@dataclass(frozen=True)
class Decision:
    """A rule made concrete: a label is given from its threshold up, within limits for each row."""

    rule: Rule
    thresholds: np.ndarray  # (labels,)
    fewest: int
    most: int
    row_counts: bool = False  # each row gets as many labels as the decoder counted (local RCut)

    def choose(
        self, probabilities: np.ndarray, label_counts: np.ndarray | None = None
    ) -> sparse.csr_array:
        """The chosen labels as a 0/1 matrix. Among equal scores, the earlier label goes first."""
        places = np.flatnonzero(self.mask(probabilities, label_counts))
        return _as_sparse(np.ones(len(places), bool), places, probabilities.shape)

    def mask(self, probabilities: np.ndarray, label_counts: np.ndarray | None = None) -> np.ndarray:
        """The same choice as a dense array."""
        if self.fewest == self.most and is_uniform(self.thresholds):
            return _best(probabilities, self.most, self.most)
        chosen = probabilities >= self.thresholds
        # The most labels that a row can be brought to.
        depth = self.most if self.most < len(self.thresholds) or self.row_counts else self.fewest
        if not depth:
            return chosen
        counts = np.sum(chosen, axis=1, dtype=np.int32)
        wanted = label_counts if self.row_counts and label_counts is not None else counts
        wanted = np.minimum(np.maximum(wanted, self.fewest), self.most)

        def brought_to_wanted(rows: slice | np.ndarray) -> np.ndarray:
            # Labels over their threshold stay if a row needs more, and compete if it has too many.
            scores, over, short = probabilities[rows], chosen[rows], (wanted > counts)[rows, None]
            merit = np.where(short, np.where(over, 2, scores), np.where(over, scores, -1))
            return _best(merit, wanted[rows], depth)

        if is_traced(chosen):
            return np.where((wanted == counts)[:, None], chosen, brought_to_wanted(slice(None)))
        if (off := np.flatnonzero(wanted != counts)).size:
            chosen[off] = brought_to_wanted(off)
        return chosen


def _best(scores: Any, counts: Any, depth: int) -> Any:
    """`best_of_rows`, for counts of at most `depth`. A trace cannot skip rows, so it ranks all."""
    if not isinstance(scores, Traced):
        return best_of_rows(scores, counts)
    width = scores.shape[1]
    if depth == 1 and not is_traced(counts):
        return np.argmax(scores, axis=1, keepdims=True) == np.arange(width)
    leaders = scores.leading(depth)
    marks = np.arange(depth) < counts[:, None] if is_traced(counts) else np.ones_like(leaders)
    return scores.zero_rows(width, np.int32).added_at(leaders, marks) > 0


def best_of_rows(scores: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
    """A mask of each row's `counts` largest scores; the earlier label wins a tie."""
    rows, width = scores.shape
    counts = np.minimum(np.full(rows, counts), width)
    depth = counts.max(initial=1)
    if depth == 1:
        best = np.zeros(scores.shape, bool)
        best[np.arange(rows), scores.argmax(axis=1)] = counts
        return best
    leaders = np.sort(np.partition(scores, width - depth, axis=1)[:, -depth:], axis=1)
    cut = leaders[np.arange(rows), -np.maximum(counts, 1), None]
    best = scores >= cut
    if np.count_nonzero(best) > counts.sum():
        crowded = np.flatnonzero(np.count_nonzero(best, axis=1) > counts)
        room = counts[crowded] - np.count_nonzero(leaders[crowded] > cut[crowded], axis=1)
        tied = scores[crowded] == cut[crowded]
        best[crowded] ^= tied & (np.cumsum(tied, axis=1, dtype=np.int32) > room[:, None])
    return best


def best_first(scores: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each row's `places`, in falling order of their scores."""
    order = np.argsort(-np.take_along_axis(scores, places, 1), axis=1, kind="stable")
    return np.take_along_axis(places, order, 1)


def top_scores(scores: np.ndarray, count: int) -> sparse.csr_array:
    """Each row's `count` largest scores, as a sparse matrix that stores no zeros."""
    places = np.flatnonzero(best_of_rows(scores, count))
    values = np.take(scores, places)
    return _as_sparse(values[values != 0], places[values != 0], scores.shape)


def _as_sparse(values: np.ndarray, places: np.ndarray, shape: tuple[int, ...]) -> sparse.csr_array:
    """`places` are rising positions in the flattened matrix."""
    starts = np.searchsorted(places, np.arange(shape[0] + 1) * shape[1])
    index = sparse.get_index_dtype(maxval=max(len(places), shape[1]))
    return sparse.csr_array(
        (values, (places % shape[1]).astype(index), starts.astype(index)), shape
    )
