"""How much the labels depend on each feature alone.

Among many useless features a kernel fit is too poor to tell which ones it needs. This test does
not depend on their number, but it cannot see features that only matter together.
"""

import numpy as np

_BIN_EDGES = (-1.2, -0.6, 0.0, 0.6, 1.2)  # in standard deviations
_SURE = 2.0  # standard errors


def dependence(rows: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each column, the labels' variance between its bins beyond what chance would give."""
    scores = (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-12)
    bins = sum((scores > edge).astype(np.int8) for edge in _BIN_EDGES)
    centred = (truth - truth.mean(axis=0)).astype(rows.dtype)
    between, freedom = np.zeros(rows.shape[1]), np.full(rows.shape[1], -1)
    for index in range(len(_BIN_EDGES) + 1):
        members = np.asarray(bins == index, dtype=rows.dtype)
        sizes = members.sum(axis=0)
        between += np.sum((members.T @ centred) ** 2, axis=1) / np.maximum(sizes, 1)
        freedom += sizes > 0
    covariance = centred.T @ centred / len(rows)
    chance = freedom * np.trace(covariance) + _SURE * np.sqrt(2 * freedom * np.sum(covariance**2))
    return np.maximum(between - chance, 0)
