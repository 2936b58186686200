"""Iterative stratification: share out rows so that every part gets its share of every label.

As in Sechidis, Tsoumakas and Vlahavas (2011), rows with the rarest labels are placed first. Here a
row's other labels also have a say in where it goes, and no part grows beyond its size.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from multilat.evaluation.label_statistics import label_set_ids
from multilat.labels.forms import indicator_matrix

Shuffled = Callable[[int], np.ndarray]  # the numbers below n, in some order

# How much a part's size counts beside a row's rarest label: enough to keep the parts filling at
# the same pace, so that the last rows still have a choice.
_SIZE_WEIGHT = 0.05


def stratify(
    labels: sparse.csr_array,
    sizes: Sequence[int] | np.ndarray,
    random: np.random.Generator | None = None,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """The part that each row goes to. Without `random`, nothing is shuffled.

    Part i gets exactly sizes[i] rows; with groups, as near as whole groups allow, and never none.

    Shapes: labels (rows, labels); sizes (parts,), summing to rows; groups (rows,), numbered from 0.
    """
    rows = labels.shape[0]
    sizes = np.asarray(sizes)
    shuffled: Shuffled = np.arange if random is None else random.permutation
    # A last column of ones lets the size of a part be balanced like any label.
    counts = sparse.hstack([labels != 0, sparse.csr_array(np.ones((rows, 1)))], format="csr")
    if groups is not None:
        groups = shuffled(groups.max() + 1)[groups]
        members = indicator_matrix(groups, np.arange(rows), (groups.max() + 1, rows))
        return _place(members @ counts, sizes, np.zeros((counts.shape[1], len(sizes))))[groups]

    parts = np.empty(rows, dtype=np.intp)
    dealt, waiting = _rows_to_deal(labels, round(rows / sizes.min()), shuffled)
    parts[dealt] = _turns(sizes)[: len(dealt)]
    held = indicator_matrix(parts[dealt], dealt, (len(sizes), rows)) @ counts
    parts[waiting] = _place(counts[waiting], sizes, held.T.toarray(order="C"))
    return parts


def _rows_to_deal(
    labels: sparse.csr_array, round_length: int, shuffled: Shuffled
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that can be dealt like cards, with equal ones side by side, and the other rows.

    Whole rounds of rows with the same labels leave every label balanced. Where no row has two
    labels, a broken round upsets nothing that could be put right, so every row is dealt.
    """
    set_ids = label_set_ids(labels)
    set_ids = shuffled(set_ids.max() + 1)[set_ids]
    order = shuffled(len(set_ids))
    order = order[set_ids[order].argsort(kind="stable")]
    set_sizes = np.bincount(set_ids)
    left_over = set_sizes % round_length * (np.diff(labels.indptr).max() > 1)
    is_dealt = np.arange(len(order)) < np.repeat(set_sizes.cumsum() - left_over, set_sizes)
    return order[is_dealt], order[~is_dealt]


def _turns(sizes: np.ndarray) -> np.ndarray:
    """A sequence in which part i comes up sizes[i] times, evenly spaced."""
    moments = np.concatenate([np.arange(size) / size for size in sizes])
    return np.repeat(np.arange(len(sizes)), sizes)[moments.argsort(kind="stable")]


def _place(units: sparse.csr_array, sizes: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Put each unit, a row or a group, in the part that is furthest behind on its labels.

    That part adds least to the sum of (count - fair count)² / label's total, over labels and parts.

    Shapes: units (n, labels + 1) and held (labels + 1, parts), counts with the size last.
    """
    shares = sizes / sizes.sum()
    room = sizes - held[-1]
    order, weights = _priorities(units, totals=held.sum(axis=1) + units.sum(axis=0))
    units, weights = units[order], weights[order].data
    columns, counts = units.indices.astype(np.intp), units.data
    parts = np.empty(len(order), dtype=np.intp)
    for index, (start, stop) in enumerate(pairwise(units.indptr.tolist())):
        own, count, weight = columns[start:stop], counts[start:stop], weights[start:stop]
        load = weight.dot(held.take(own, axis=0))
        surplus = load - shares * (load.sum() + weight.dot(count))
        surplus[room < count[-1]] = np.inf
        part = surplus.argmin()
        if room[part] < count[-1]:  # a group that fits nowhere
            part = room.argmax()
        if (left := len(order) - index) < len(sizes) and left <= np.sum(held[-1] == 0):
            part = held[-1].argmin()  # the last groups must fill the empty parts
        held[:, part][own] += count
        room[part] -= count[-1]
        parts[order[index]] = part
    return parts


def _priorities(units: sparse.csr_array, totals: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """The order of placing (largest unit, then rarest label), and the weight of each entry."""
    units.sort_indices()
    starts, lasts = units.indptr[:-1], units.indptr[1:] - 1
    rarity = totals.argsort(kind="stable").argsort()
    rarest = np.minimum.reduceat(rarity[units.indices], starts)
    weights = units.copy()
    weights.data /= totals[units.indices]
    weights.data[lasts] = _SIZE_WEIGHT * np.maximum.reduceat(weights.data, starts)
    return np.lexsort((rarest, -units.data[lasts])), weights
