"""Keep scores for average precision, the one metric that is not a sum over rows."""

import numpy as np
from scipy import sparse

from multilat.evaluation.ranking import average_precision_by_label
from multilat.evaluation.scores import Scores, stack, widen


class ScoreSample:
    """All the rows while they fit in `capacity` numbers, and a uniform sample after that."""

    def __init__(self, capacity: float) -> None:
        self._capacity = capacity
        self._share = 1.0
        self._size = 0
        self._blocks: list[tuple[sparse.csr_array, Scores]] = []
        self._random = np.random.default_rng(0)

    def add(self, truth: sparse.csr_array, scores: Scores) -> None:
        self._keep(truth, scores, self._share)
        while self._size > self._capacity:
            blocks, self._blocks, self._size = self._blocks, [], 0
            self._share /= 2
            while blocks:
                self._keep(*blocks.pop(), share=0.5)

    def average_precision(self, support: np.ndarray) -> np.ndarray:
        """Per label: 0 if it is never true or never scored, NaN if the sample misses its rows."""
        if not self._blocks:
            return np.where(support > 0, np.nan, 0)
        scored = max(scores.shape[1] for _, scores in self._blocks)
        truth = stack([widen(truth, len(support)) for truth, _ in self._blocks])[:, :scored]
        scores = stack([widen(scores, scored) for _, scores in self._blocks])
        precision = average_precision_by_label(truth, scores)
        precision[(truth.sum(axis=0) == 0) & (support[:scored] > 0)] = np.nan
        return np.pad(precision, (0, len(support) - scored))

    def _keep(self, truth: sparse.csr_array, scores: Scores, share: float) -> None:
        rows = np.flatnonzero(self._random.random(truth.shape[0]) < share)
        if len(rows):
            truth, scores = truth[rows], scores[rows]
            self._blocks.append((truth, scores))
            self._size += len(rows) + truth.nnz + scores.size
