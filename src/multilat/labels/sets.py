"""The distinct label sets among the training rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from multilat.linalg.hashing import hash_rows


@dataclass(frozen=True)
class LabelSets:
    """Shapes: members (sets, labels), 0/1; counts (sets,), the weight of the rows with each set."""

    members: sparse.csr_array
    counts: np.ndarray

    @classmethod
    def among(cls, truth: sparse.csr_array, weights: np.ndarray) -> tuple["LabelSets", np.ndarray]:
        """The sets in order of first appearance, and the number of each row's set."""
        _, first, which = np.unique(hash_rows(truth), return_index=True, return_inverse=True)
        order = np.argsort(first)
        which = np.argsort(order)[which]
        return cls(truth[first[order]].astype(np.float64), np.bincount(which, weights)), which

    def __len__(self) -> int:
        return self.members.shape[0]

    def take(self, sets: np.ndarray) -> "LabelSets":
        return LabelSets(self.members[sets], self.counts[sets])

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.members.indptr)

    @cached_property
    def votes(self) -> sparse.csr_array:
        """Shape (labels, sets): the weight that each set gives each label."""
        return (self.members.T * self.counts).tocsr()

    @cached_property
    def prevalence(self) -> np.ndarray:
        return self.votes.sum(axis=1) / self.counts.sum()

    def distances_from(self, truth: sparse.csr_array) -> np.ndarray:
        """Shape (rows, sets). Squared distances between 0/1 rows are whole numbers, so exact."""
        squares = (self.members @ truth.T.astype(np.float64).toarray()).T * -2
        squares += self.sizes
        squares += np.diff(truth.indptr)[:, None]
        return np.sqrt(squares, order="C")
