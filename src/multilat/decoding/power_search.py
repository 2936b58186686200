"""Choose ML-MLM's power from 2^0, 2^0.1, ..., 2^8 by the ranking loss of held-out scores."""

import numpy as np
from scipy import sparse

from multilat.decoding.multilateration import log_ratios
from multilat.labels.sets import LabelSets
from multilat.linalg.arrays import Array, like, namespace, to_numpy
from multilat.linalg.blocks import blocks_of, map_blocks, row_blocks
from multilat.linalg.products import sparse_product

_STEPS = 10  # per doubling
_DOUBLINGS = 8
POWERS = 2 ** (np.arange(_STEPS * _DOUBLINGS + 1) / _STEPS)

# Squaring anything less gives a subnormal number, which processors handle very slowly.
_SMALLEST_ROOT = 1.5e-154
# The largest weight is lifted to e^660, so that small ones have twice the range before vanishing.
_HEADROOM = 660


def ranking_losses(
    distances: Array, truth: sparse.csr_array, weights: np.ndarray, sets: LabelSets
) -> np.ndarray:
    """The summed ranking loss at each of POWERS. Shapes: distances (rows, sets); weights (rows,).

    Ties go by label order, as in the authors' code. If they counted as correct, the power at which
    all small weights vanish would always win.
    """
    positives = np.diff(truth.indptr)
    pairs = positives * (truth.shape[1] - positives)
    per_pair = np.where(pairs > 0, weights / np.maximum(pairs, 1), 0)

    def losses(rows: slice) -> np.ndarray:
        return _misordered(_scores(distances[rows], sets), truth[rows], per_pair[rows])

    blocks = blocks_of(distances, 2**18)
    for_scores = row_blocks(truth.shape[0], 8 * len(POWERS) * truth.shape[1], 2**22)
    return np.sum(map_blocks(losses, max(blocks, for_scores, key=len)), axis=0)


def _scores(distances: Array, sets: LabelSets) -> Array:
    """Scores at every power, up to a factor per row and power. Shape (labels, powers, rows).

    The power doubles every ten steps, so ten exponentials and then squaring give all the weights.
    """
    xp = namespace(distances)
    logs = _in_row_order(log_ratios(distances).T) + _HEADROOM / POWERS[-1]
    lowest = float(xp.min(logs))
    weights = xp.exp(xp.concat([logs * float(power) for power in POWERS[:_STEPS]], axis=1))
    scores = [sparse_product(sets.votes, weights)]
    for doubling in range(1, _DOUBLINGS + 1):
        if doubling == _DOUBLINGS:
            weights = weights[:, : logs.shape[1]]
        if lowest * 2**doubling < np.log(_SMALLEST_ROOT):
            weights *= weights > _SMALLEST_ROOT
        weights *= weights
        scores.append(sparse_product(sets.votes, weights))
    return xp.reshape(xp.concat(scores, axis=1), (-1, len(POWERS), logs.shape[1]))


def _in_row_order(array: Array) -> Array:
    """The same values laid out with the last axis running fastest."""
    xp = namespace(array)
    return xp.reshape(xp.reshape(array, (-1,)), array.shape)


def _misordered(scores: Array, truth: sparse.csr_array, per_pair: np.ndarray) -> np.ndarray:
    """For each power, the weighted count of false labels that are ranked above a true one."""
    xp = namespace(scores)
    rows, labels = np.repeat(np.arange(truth.shape[0]), np.diff(truth.indptr)), truth.indices
    scores = _in_row_order(xp.permute_dims(scores, (2, 0, 1)))
    true_scores = scores[rows, labels][:, None, :]
    scores[rows, labels] = -1
    total = np.zeros(len(POWERS))
    for pairs in row_blocks(len(rows), 8 * scores.shape[1] * scores.shape[2], 2**21):
        rivals, true = scores[rows[pairs]], true_scores[pairs]
        earlier = like(np.arange(scores.shape[1]) < labels[pairs, None], scores)[..., None] > 0
        beaten = (rivals > true) | ((rivals == true) & earlier)
        total += per_pair[rows[pairs]] @ to_numpy(xp.sum(beaten, axis=1, dtype=xp.int32))
    return total
