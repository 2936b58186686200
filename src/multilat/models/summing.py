"""Sum over every row of the source, wherever the rows are."""

from collections.abc import Callable
from functools import partial
from operator import iadd
from typing import TypeVar

import numpy as np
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

T = TypeVar("T")
Summand = Callable[[Matrix, sparse.csr_array, np.ndarray], T]  # of scaled rows, labels, weights

_MOST_BLOCK_BYTES = 2**27


def feature_blocks(rows: int, row_bytes: int, budget: int) -> list[slice]:
    return row_blocks(rows, row_bytes, block_bytes(budget))


def block_bytes(budget: int) -> int:
    return min(budget // 16, _MOST_BLOCK_BYTES)


def sum_source(
    training: Training, scaler: Scaler | RangeScaler, summand: Summand[T], stage: str
) -> T:
    """Add up `summand` of each batch. It may travel to a cluster's workers, so holds no rows."""
    on_batch = partial(_on_batch, training.encoder, scaler, training.sample.labels, summand)
    return training.source.reduce(on_batch, iadd, stage, training.sample.seen)


def sum_products(
    training: Training,
    scaler: Scaler | RangeScaler,
    features: Callable[[Matrix], Array],
    targets: Callable[[sparse.csr_array], Matrix],
    row_bytes: int,
) -> Sums:
    """The sums of least squares. `row_bytes` is what one row's features and targets take."""
    summand = partial(products_of, features, targets, row_bytes, training.budget)
    return sum_source(training, scaler, summand, "Summing over the rows")


def products_of(
    features: Callable[[Matrix], Array],
    targets: Callable[[sparse.csr_array], Matrix],
    row_bytes: int,
    budget: int,
    X: Matrix,
    truth: sparse.csr_array,
    weights: np.ndarray,
) -> Sums:
    blocks = feature_blocks(len(weights), row_bytes, budget)
    return sum_blocks(
        lambda rows: features(X[rows]), lambda rows: targets(truth[rows]), weights, blocks
    )


def _on_batch(
    encoder: Encoder,
    scaler: Scaler | RangeScaler,
    labels: LabelSpace,
    summand: Summand[T],
    batch: Batch,
) -> T:
    encoded = encoder(batch.X)
    check_finite(encoded, encoder, scaler.allows_missing, row_numbers=None)
    return summand(scaler(encoded), in_columns_of(labels, batch.labels, batch.truth), batch.weights)
