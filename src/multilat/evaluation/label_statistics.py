"""Describe a label matrix: how many labels, how uneven, and which go together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError


def describe_labels(
    matrix: sparse.csr_array, names: Sequence[Any] | np.ndarray, pairs: int = 10
) -> dict[str, Any]:
    """Figures that JSON can hold. Labels come commonest first, and pairs closest first.

    A label's imbalance is the commonest label's count over its own (None if it never occurs).
    """
    rows, labels = matrix.shape
    if rows == 0:
        raise MultilatError("There are no rows to describe. Give at least one labelled row.")
    if len(names) != labels:
        raise MultilatError(f"Give {labels} label names, not {len(names)}.")
    names = [name.item() if isinstance(name, np.generic) else name for name in names]
    matrix = (matrix != 0).astype(np.int64)
    counts = matrix.sum(axis=0)
    set_sizes = np.bincount(label_set_ids(matrix))
    imbalance = counts.max(initial=0) / np.maximum(counts, 1)
    return {
        "rows": rows,
        "labels": labels,
        "cardinality": matrix.nnz / rows,
        "density": matrix.nnz / max(rows * labels, 1),
        "distinct_label_sets": len(set_sizes),
        "label_sets_seen_once": int(np.sum(set_sizes == 1)),
        "rows_without_labels": int(np.sum(np.diff(matrix.indptr) == 0)),
        "mean_imbalance": float(imbalance[counts > 0].mean()) if matrix.nnz else None,
        "max_imbalance": float(imbalance[counts > 0].max()) if matrix.nnz else None,
        "per_label": [
            {
                "label": names[label],
                "count": int(counts[label]),
                "share": float(counts[label] / rows),
                "imbalance": float(imbalance[label]) if counts[label] else None,
            }
            for label in np.argsort(-counts, kind="stable")
        ],
        "pairs": _closest_pairs(matrix, counts, names, pairs),
    }


def label_set_ids(matrix: sparse.csr_array) -> np.ndarray:
    """Number the distinct rows of a 0/1 matrix.

    A row is known by the sum of its labels' random 64-bit codes. Among a million distinct rows,
    the chance that any two share a sum is below one in thirty million.
    """
    codes = np.random.default_rng(0).integers(2**64, size=matrix.shape[1], dtype=np.uint64)
    return np.unique((matrix != 0).astype(np.uint64) @ codes, return_inverse=True)[1]


def _closest_pairs(
    matrix: sparse.csr_array, counts: np.ndarray, names: list[Any], most: int
) -> list[dict[str, Any]]:
    """The pairs that meet more often than chance would have it, by their correlation."""
    rows = matrix.shape[0]
    meetings = sparse.triu(matrix.T @ matrix, k=1, format="coo")
    first, second, together = meetings.row, meetings.col, meetings.data
    excess = rows * together - counts[first] * counts[second]
    spread = np.sqrt(counts * (rows - counts))
    correlation = np.minimum(excess / np.maximum(spread[first] * spread[second], 1), 1)
    # Two rare labels that meet once correlate perfectly, and say nothing.
    telling = np.flatnonzero((excess > 0) & (together > 1))
    closest = telling[np.lexsort((-together[telling], -correlation[telling].round(12)))[:most]]
    return [
        {
            "labels": [names[first[pair]], names[second[pair]]],
            "count": int(together[pair]),
            "correlation": float(correlation[pair]),
        }
        for pair in closest
    ]
