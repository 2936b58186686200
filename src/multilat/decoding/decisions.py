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
        counts = np.count_nonzero(chosen, axis=1)
        wanted = label_counts if self.row_counts and label_counts is not None else counts
        wanted = np.clip(wanted, self.fewest, self.most)
        if (off := np.flatnonzero(wanted != counts)).size:
            # Labels over their threshold stay if a row needs more, and compete if it has too many.
            scores, over, short = probabilities[off], chosen[off], (wanted > counts)[off, None]
            merit = np.where(short, np.where(over, 2, scores), np.where(over, scores, -1))
            chosen[off] = best_of_rows(merit, wanted[off])
        starts = np.concatenate([[0], np.cumsum(wanted)])
        labels = np.flatnonzero(chosen) % chosen.shape[1]
        return sparse.csr_array((np.ones(len(labels), bool), labels, starts), shape=chosen.shape)


def best_of_rows(scores: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
    """A mask of each row's `counts` largest scores; the earlier label wins a tie."""
    counts = np.broadcast_to(np.minimum(counts, scores.shape[1]), len(scores))
    places = scores.shape[1] - np.maximum(counts, 1)
    cut = np.sort(scores, axis=1)[np.arange(len(scores)), places, None]
    best, tied = scores > cut, scores == cut
    room = counts - np.count_nonzero(best, axis=1)
    if (crowded := np.flatnonzero(np.count_nonzero(tied, axis=1) > room)).size:
        tied[crowded] &= np.cumsum(tied[crowded], axis=1) <= room[crowded, None]
    return best | tied


def top_scores(scores: np.ndarray, count: int) -> sparse.csr_array:
    """Each row's `count` largest scores, as a sparse matrix."""
    return sparse.csr_array(np.where(best_of_rows(scores, count), scores, 0))
