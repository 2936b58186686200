"""The training rows with equal ones merged: all of them if they are few enough, else a sample.

Rows are ordered and sampled by a hash of their features. So the sample holds every copy of its
rows, any leading part of it is a fair sample too, and neither the order of the file nor the way
it was cut into parts changes it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from multilat.decoding.decisions import top_scores
from multilat.decoding.scores import Scores
from multilat.features.inputs import Input
from multilat.labels.forms import LabelSpace, reorder_labels
from multilat.labels.held_out import HeldOut
from multilat.linalg.arrays import stack_rows
from multilat.linalg.blocks import PRODUCT_BYTES, map_blocks, row_blocks
from multilat.linalg.hashing import hash_rows
from multilat.models.sources import Batch

_MOST_COPIES = 1_000_000  # beyond this, copies with equal labels become one with their total weight
_MOST_DENSE_SCORES = 2**24
_TOP_SCORES = 100
_HEAVY_SHARE, _HEAVY_MULTIPLE = 0.01, 20  # of the total weight, and of the usual row's


def are_too_many_scores(rows: int, labels: int) -> bool:
    """Whether a table of scores should be kept as only its `best_scores`."""
    return rows * labels > _MOST_DENSE_SCORES and labels > _TOP_SCORES


def best_scores(scores: np.ndarray) -> sparse.csr_array:
    return top_scores(scores, _TOP_SCORES)


@dataclass(frozen=True)
class Sample:
    """`X` and `hashes` have one entry per distinct row; the next five, one per copy."""

    X: Input
    hashes: np.ndarray
    group: np.ndarray  # which distinct row it is a copy of
    rows: np.ndarray  # its position in the source
    numbers: np.ndarray  # and in its file; −1 if there is none
    truth: sparse.csr_array
    copy_weights: np.ndarray
    labels: LabelSpace
    seen: int  # rows in the source
    complete: bool = True

    @classmethod
    def of(cls, batch: Batch, hashes: np.ndarray, limit: float) -> "Sample":
        rows = np.flatnonzero(batch.weights)
        truth = batch.truth if len(rows) == len(batch) else batch.truth[rows]
        numbers = np.full(len(rows), -1) if batch.numbers is None else batch.numbers[rows]
        weights = batch.weights[rows]
        whole = cls(batch.X, hashes, rows, rows, numbers, truth, weights, batch.labels, len(batch))
        return whole.merged(limit)

    def __len__(self) -> int:
        return len(self.hashes)

    def followed_by(self, later: "Sample", limit: float) -> "Sample":
        labels = self.labels.union(later.labels)
        is_frame = isinstance(self.X, pl.DataFrame)
        both = Sample(
            pl.concat([self.X, later.X], how="vertical_relaxed")
            if is_frame
            else stack_rows([self.X, later.X]),
            np.concatenate([self.hashes, later.hashes]),
            np.concatenate([self.group, later.group + len(self)]),
            np.concatenate([self.rows, later.rows + self.seen]),
            np.concatenate([self.numbers, later.numbers]),
            stack_rows([in_columns_of(labels, part.labels, part.truth) for part in (self, later)]),
            np.concatenate([self.copy_weights, later.copy_weights]),
            labels,
            self.seen + later.seen,
            self.complete and later.complete,
        )
        return both.merged(limit)

    def merged(self, limit: float = np.inf) -> "Sample":
        """Merge rows with equal hashes, and keep the `limit` distinct rows with the least."""
        hashes, first, group = np.unique(
            self.hashes[self.group], return_index=True, return_inverse=True
        )
        kept = int(min(limit, len(hashes)))
        sample = replace(
            self, X=self.X[self.group[first[:kept]]], hashes=hashes[:kept], group=group
        )
        if kept < len(hashes):
            sample = replace(sample._with_copies(np.flatnonzero(group < kept)), complete=False)
        if len(sample.rows) > max(_MOST_COPIES, 2 * kept):
            keys = sample.hashes[sample.group] ^ hash_rows(sample.truth)
            _, first, twin = np.unique(keys, return_index=True, return_inverse=True)
            totals = np.bincount(twin, sample.copy_weights)[twin]
            sample = replace(sample, copy_weights=totals)._with_copies(np.sort(first))
        return sample

    @cached_property
    def weights(self) -> np.ndarray:
        """The total weight of each distinct row."""
        return np.bincount(self.group, self.copy_weights)

    @cached_property
    def relative_weights(self) -> np.ndarray:
        """The same with mean 1, so that doubling every row changes nothing."""
        return self.weights / self.weights.mean()

    @cached_property
    def capped_weights(self) -> np.ndarray:
        """Relative weights for judging held-out scores, so that one row's miss cannot rule."""
        most = max(_HEAVY_SHARE * self.weights.sum(), _HEAVY_MULTIPLE * np.median(self.weights))
        capped = np.minimum(self.weights, most)
        return capped / capped.mean()

    @cached_property
    def shares(self) -> sparse.csr_array:
        """Shape (distinct rows, copies): multiplying by it averages over each row's copies."""
        share = self.copy_weights / self.weights[self.group]
        return sparse.csr_array((share, (self.group, np.arange(len(share)))))

    @cached_property
    def mean_labels(self) -> sparse.csr_array:
        return self.shares @ self.truth

    def much_repeated(self) -> np.ndarray:
        """Which distinct rows have a sizeable share of all the copies, and far more than most."""
        copies = np.bincount(self.group)
        return copies > max(_HEAVY_SHARE * copies.sum(), _HEAVY_MULTIPLE * np.median(copies))

    def held_out(self, scores: Scores, method: str) -> HeldOut:
        """Hand the scores of the first distinct rows to all their copies, in bounded form."""
        values = scores.probabilities
        copies = np.flatnonzero(self.group < len(values))
        group = self.group[copies]
        if are_too_many_scores(len(copies), values.shape[1]):
            blocks = row_blocks(len(values), 8 * values.shape[1], PRODUCT_BYTES)
            values = stack_rows(map_blocks(lambda rows: best_scores(values[rows]), blocks))
        counts = None if scores.label_counts is None else scores.label_counts[group]
        kept = self._with_copies(copies)
        return HeldOut(kept.rows, kept.truth, values[group], kept.copy_weights, method, counts)

    def _with_copies(self, copies: np.ndarray) -> "Sample":
        return replace(
            self,
            group=self.group[copies],
            rows=self.rows[copies],
            numbers=self.numbers[copies],
            truth=self.truth[copies],
            copy_weights=self.copy_weights[copies],
        )


def in_columns_of(
    wanted: LabelSpace, given: LabelSpace, truth: sparse.csr_array
) -> sparse.csr_array:
    if np.array_equal(wanted.names, given.names):
        return truth
    return reorder_labels(truth, given.names.tolist(), wanted.names.tolist())
