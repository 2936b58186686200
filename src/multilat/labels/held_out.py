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
