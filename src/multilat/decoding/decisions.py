"""Turn probabilities into labels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from multilat.decoding.rules import Rule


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
        chosen = probabilities >= self.thresholds
        counts = chosen.sum(axis=1, dtype=np.int32)
        wanted = label_counts if self.row_counts and label_counts is not None else counts
        wanted = np.minimum(np.maximum(wanted, self.fewest), self.most)
        if (off := np.flatnonzero(wanted != counts)).size:
            # Labels over their threshold stay if a row needs more, and compete if it has too many.
            scores, over, short = probabilities[off], chosen[off], (wanted > counts)[off, None]
            merit = np.where(short, np.where(over, 2, scores), np.where(over, scores, -1))
            chosen[off] = best_of_rows(merit, wanted[off])
        places = np.flatnonzero(chosen)
        return _as_sparse(np.ones(len(places), bool), places, chosen.shape)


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
