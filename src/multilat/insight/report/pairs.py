"""Which labels go together, and which are taken for each other."""

from typing import Any

import numpy as np
from scipy import sparse

from multilat.evaluation.label_statistics import describe_labels

_MOST_IN_A_MATRIX = 16
_MOST_PAIRS = 10


def confusions(
    truth: sparse.csr_array, chosen: sparse.csr_array, names: list[Any], exclusive: bool
) -> list[dict[str, Any]]:
    """The commonest cases of a true label missed in a row that wrongly got another.

    Where rows have many labels, the commonest meet by chance. So labels are ranked by the count
    beyond what chance would give.
    """
    missed, wrong = truth > chosen, chosen > truth
    swaps = _meetings(missed, wrong).tocoo()
    by_chance = missed.sum(axis=0)[swaps.row] * wrong.sum(axis=0)[swaps.col] / truth.shape[0]
    merit = swaps.data if exclusive else swaps.data - by_chance
    support = truth.sum(axis=0)
    return [
        {
            "true": names[swaps.row[pair]],
            "given": names[swaps.col[pair]],
            "count": int(swaps.data[pair]),
            "share": float(swaps.data[pair] / support[swaps.row[pair]]),
        }
        for pair in np.lexsort((swaps.col, swaps.row, -merit))[:_MOST_PAIRS]
        if merit[pair] > 0
    ]


def confusion_matrix(
    truth: sparse.csr_array, chosen: sparse.csr_array, names: list[Any]
) -> dict[str, Any]:
    """True classes down and given ones across; of many classes, those in the most mistakes."""
    support, errors = truth.sum(axis=0), (truth != chosen).sum(axis=0)
    shown = np.sort(np.lexsort((-support, -errors))[:_MOST_IN_A_MATRIX])
    given = _meetings(truth[:, shown], chosen)
    counts = given[:, shown].toarray()
    return {
        "labels": [names[label] for label in shown],
        "support": support[shown].tolist(),
        "counts": counts.tolist(),
        "other": (given.sum(axis=1) - counts.sum(axis=1)).tolist(),
        "none": truth[np.diff(chosen.indptr) == 0].sum(axis=0)[shown].tolist(),
    }


def co_occurrence(truth: sparse.csr_array, names: list[Any]) -> dict[str, Any]:
    """Of the true labels: how often the commonest meet, and the closest pairs of all."""
    support = truth.sum(axis=0)
    shown = np.argsort(-support, kind="stable")[: min(_MOST_IN_A_MATRIX, np.count_nonzero(support))]
    return {
        "labels": [names[label] for label in shown],
        "support": support[shown].tolist(),
        "counts": _meetings(truth[:, shown], truth[:, shown]).toarray().tolist(),
        "pairs": describe_labels(truth, names, _MOST_PAIRS)["pairs"],
    }


def _meetings(first: sparse.csr_array, second: sparse.csr_array) -> sparse.csr_array:
    """Entry (i, j) counts the rows that have label i in `first` and label j in `second`."""
    return (first.astype(np.int64).T @ second.astype(np.int64)).tocsr()
