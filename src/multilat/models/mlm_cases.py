"""The MLM's regression targets, for rows whose copies may disagree about their labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from multilat.labels.sets import LabelSets
from multilat.linalg import arrays
from multilat.linalg.arrays import Array
from multilat.linalg.blocks import CACHE_BYTES, PRODUCT_BYTES, empty, fill, row_blocks
from multilat.models.sample import Sample
from multilat.solvers.exact import Solution


@dataclass(frozen=True)
class Targets:
    """A row's distances to the label sets; for BR-MLM, also its labels and a 1."""

    sets: LabelSets
    with_labels: bool

    @property
    def width(self) -> int:
        return len(self.sets) + (self.sets.members.shape[1] + 1 if self.with_labels else 0)

    def __call__(self, truth: sparse.csr_array) -> np.ndarray:
        distances = self.sets.distances_from(truth)
        if not self.with_labels:
            return distances
        return np.hstack([distances, truth.toarray(), np.ones((truth.shape[0], 1))])


@dataclass(frozen=True)
class Cases:
    """The distinct pairs of a held-out row and a label set, by row. Shapes: (cases,)."""

    row: np.ndarray
    own_set: np.ndarray
    truth: sparse.csr_array
    weights: np.ndarray
    one_copy: np.ndarray  # the share of its row's weight that one copy has

    @classmethod
    def of(cls, sample: Sample, set_of_copy: np.ndarray, rows: int) -> "Cases":
        keys = sample.group * (set_of_copy.max() + 1) + set_of_copy
        _, first, case = np.unique(keys, return_index=True, return_inverse=True)
        wanted = sample.group[first] < rows
        first, weights = first[wanted], np.bincount(case, sample.copy_weights)[wanted]
        row = sample.group[first]
        one_copy = np.minimum(sample.copy_weights[first], 1) / sample.weights[row]
        return cls(row, set_of_copy[first], sample.truth[first], weights, one_copy)

    def mean_targets(self, targets: Targets, like: Array) -> Array:
        """Each distinct row's targets, averaged over its copies."""
        table = empty(self._shares.shape[0], targets.width, like)
        return fill(
            table, lambda rows: arrays.like(self._mean(targets, rows), like), 4 * CACHE_BYTES
        )

    def estimates_without_one_copy(self, solution: Solution, targets: Targets) -> Array:
        """The authors' leave-one-out, in which a row's other copies stay in the fit.

        The fit is t̄ − slack·(t̄ − held out), and a copy's leverage h is its share of 1 − slack.
        Without that copy, whose targets are t, the estimate is (fit − h·t) / (1 − h).
        """
        estimates = solution.held_out[self.row]
        copied = np.flatnonzero(self.one_copy < 1)
        for block in row_blocks(len(copied), 8 * targets.width, PRODUCT_BYTES // 4):
            cases, rows = copied[block], self.row[copied[block]]
            slack = solution.slack[rows][:, None]
            mean = arrays.like(self._mean(targets, rows), slack)
            fitted = mean - slack * (mean - estimates[cases])
            leverage = arrays.like(self.one_copy[cases, None], slack) * (1 - slack)
            own = arrays.like(targets(self.truth[cases]), slack)
            estimates[cases] = (fitted - leverage * own) / (1 - leverage)
        return estimates

    @cached_property
    def _shares(self) -> sparse.csr_array:
        shares = self.weights / np.bincount(self.row, self.weights)[self.row]
        return sparse.csr_array((shares, (self.row, np.arange(len(shares)))))

    def _mean(self, targets: Targets, rows: slice | np.ndarray) -> np.ndarray:
        shares = self._shares[rows]
        used, places = np.unique(shares.indices, return_inverse=True)
        shares = sparse.csr_array(
            (shares.data, places, shares.indptr), (shares.shape[0], len(used))
        )
        return shares @ targets(self.truth[used])
