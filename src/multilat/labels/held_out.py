"""The record that every fit yields and everything after the fit reads."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class HeldOut:
    """Probabilities for training rows, each made without that row or any row equal to it.

    Shapes: rows and weights (n,); truth and scores (n, labels).
    """

    rows: np.ndarray  # positions in the training data: all of them, or a sample
    truth: sparse.csr_array
    scores: np.ndarray | sparse.csr_array  # sparse: only each row's best labels; the rest are 0
    weights: np.ndarray
    method: str  # how they were obtained, in words
    label_counts: np.ndarray | None = None  # from decoders that also say how many labels a row has

    @property
    def always_labelled(self) -> bool:
        return bool(np.diff(self.truth.indptr).all())

    def take(self, positions: np.ndarray | slice) -> "HeldOut":
        counts = None if self.label_counts is None else self.label_counts[positions]
        columns = (self.rows, self.truth, self.scores, self.weights)
        rows, truth, scores, weights = (column[positions] for column in columns)
        return HeldOut(rows, truth, scores, weights, self.method, counts)
