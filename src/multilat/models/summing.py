"""Fit a regression on a limited set of features by summing over every row of the source."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import iadd

from scipy import sparse

from multilat.features.encoder import Encoder
from multilat.features.finite import check_finite
from multilat.features.range_scaler import RangeScaler
from multilat.features.scaler import Scaler
from multilat.labels.forms import LabelSpace
from multilat.linalg.arrays import Array, Matrix
from multilat.linalg.blocks import row_blocks
from multilat.models.sample import in_columns_of
from multilat.models.sources import Batch
from multilat.models.training import Training
from multilat.solvers.landmarks import Sums, sum_blocks

_MOST_BLOCK_BYTES = 2**27


def feature_blocks(rows: int, row_bytes: int, budget: int) -> list[slice]:
    return row_blocks(rows, row_bytes, block_bytes(budget))


def block_bytes(budget: int) -> int:
    return min(budget // 16, _MOST_BLOCK_BYTES)


@dataclass(frozen=True)
class _Summer:
    """Sums one batch. It holds no rows, so that it can travel to a cluster's workers."""

    encoder: Encoder
    scaler: Scaler | RangeScaler
    labels: LabelSpace
    features: Callable[[Matrix], Array]
    targets: Callable[[sparse.csr_array], Matrix]
    row_bytes: int
    budget: int

    def __call__(self, batch: Batch) -> Sums:
        encoded = self.encoder(batch.X)
        check_finite(encoded, self.encoder, self.scaler.allows_missing, row_numbers=None)
        X, truth = self.scaler(encoded), in_columns_of(self.labels, batch.labels, batch.truth)
        return sum_blocks(
            lambda rows: self.features(X[rows]),
            lambda rows: self.targets(truth[rows]),
            batch.weights,
            feature_blocks(len(batch), self.row_bytes, self.budget),
        )


def sum_source(
    training: Training,
    scaler: Scaler | RangeScaler,
    features: Callable[[Matrix], Array],
    targets: Callable[[sparse.csr_array], Matrix],
    row_bytes: int,
) -> Sums:
    """`row_bytes` is what one row's features and targets take."""
    sample = training.sample
    summer = _Summer(
        training.encoder, scaler, sample.labels, features, targets, row_bytes, training.budget
    )
    return training.source.reduce(summer, iadd, "Summing over the rows", sample.seen)
