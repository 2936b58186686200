"""The (row, label) entries worth a look, and what else speaks for or against each one."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from multilat.decoding.decisions import top_scores
from multilat.linalg.arrays import Matrix, stack_rows
from multilat.linalg.blocks import PRODUCT_BYTES, map_blocks, row_blocks
from multilat.linalg.hashing import scramble

_FEWEST_CANDIDATES = 16  # of a row's labels, as missing ones
_SURE = 1e-5


@dataclass(frozen=True)
class Entries:
    """Every given label, each row's likeliest others, and one at random to stand for the rest."""

    rows: np.ndarray
    labels: np.ndarray
    given: np.ndarray  # whether the row has the label
    scores: np.ndarray
    weights: np.ndarray  # how many entries each stands for

    @classmethod
    def of(cls, truth: sparse.csr_array, scores: Matrix) -> "Entries":
        count, labels = truth.shape
        best = scores
        if not sparse.issparse(scores):
            most = min(max(_FEWEST_CANDIDATES, 2 * truth.nnz // count), labels)
            blocks = row_blocks(count, 8 * labels, PRODUCT_BYTES)
            best = stack_rows(map_blocks(lambda rows: top_scores(scores[rows], most), blocks))
        drawn = np.random.default_rng(0).integers(labels, size=count)
        others = sparse.csr_array((np.ones(count), drawn, np.arange(count + 1)), shape=truth.shape)
        marks = (4 * truth.astype(np.int8) + 2 * (best != 0).astype(np.int8) + others).tocoo()
        rows, columns = marks.coords
        found = np.clip(scores[rows, columns].astype(np.float64), _SURE, 1 - _SURE)
        return cls(rows, columns, marks.data >= 4, found, np.where(marks.data == 1, labels, 1.0))

    def evidence(self, truth: sparse.csr_array, exclusive: bool) -> np.ndarray:
        """Shape (entries, views). The second view is the score's log-odds."""
        odds = log_odds(self.scores)
        prevalence = log_odds((truth.sum(axis=0) + 0.5) / (truth.shape[0] + 1))[self.labels]
        views = [np.ones_like(odds), odds, prevalence]
        if not exclusive and truth.shape[1] > 1:
            views += [self._among_like_rows(truth), *self._beside_other_labels(truth)]
        return np.column_stack(views)

    def _among_like_rows(self, truth: sparse.csr_array) -> np.ndarray:
        """Among other rows whose other labels are the same: the label's odds over its scores'."""
        keys = scramble(np.arange(1, truth.shape[1] + 1, dtype=np.uint64))
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(keys[truth.indices])])
        rest = np.diff(sums[truth.indptr])[self.rows] - keys[self.labels] * self.given
        group = np.unique(scramble(rest) + keys[self.labels], return_inverse=True)[1]

        def among_others(values: np.ndarray) -> np.ndarray:
            return np.bincount(group, values)[group] - values

        return _surplus(*map(among_others, (self.given * 1.0, self.scores, np.ones(len(group)))))

    def _beside_other_labels(self, truth: sparse.csr_array) -> list[np.ndarray]:
        """The same among the rows that share one other label: its highest, lowest and mean."""
        own = np.column_stack([self.given, self.scores, np.ones(len(self.rows))])
        pairs = truth[self.rows].tocoo()
        entry, other = pairs.coords
        is_other = other != self.labels[entry]
        entry, other = entry[is_other], other[is_other]
        keys = other.astype(np.int64) * truth.shape[1] + self.labels[entry]
        group = keys if truth.shape[1] ** 2 < 4 * len(keys) else np.unique(keys, True, True)[2]
        sums = (np.bincount(group, values[entry])[group] - values[entry] for values in own.T)
        surplus = _surplus(*sums)
        highest, lowest = np.zeros((2, len(self.rows)))
        np.maximum.at(highest, entry, surplus)
        np.minimum.at(lowest, entry, surplus)
        counts = np.maximum(np.bincount(entry, minlength=len(self.rows)), 1)
        return [highest, lowest, np.bincount(entry, surplus, len(self.rows)) / counts]


def log_odds(chances: np.ndarray) -> np.ndarray:
    return np.log(chances / (1 - chances))


def _surplus(given: np.ndarray, expected: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The log of the odds found over the odds expected, which is 0 where there are few rows."""
    return np.log(
        (given + 0.5) * (count - expected + 0.5) / (expected + 0.5) / (count - given + 0.5)
    )
