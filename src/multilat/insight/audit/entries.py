"""The (row, label) entries worth a look, and what else speaks for or against each one."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from multilat.decoding.decisions import top_scores
from multilat.labels.forms import indicator_matrix
from multilat.linalg.arrays import Matrix, stack_rows
from multilat.linalg.blocks import CACHE_BYTES, PRODUCT_BYTES, map_blocks, row_blocks
from multilat.linalg.hashing import scramble
from multilat.models.seen import places_in

_FEWEST_CANDIDATES = 16  # of a row's labels, as missing ones
_SURE = 1e-5


@dataclass(frozen=True)
class Entries:
    """Every given label, each row's likeliest others, and one at random to stand for the rest."""

    rows: np.ndarray
    labels: np.ndarray
    given: np.ndarray  # whether the row has the label
    scores: np.ndarray
    weights: np.ndarray  # how many entries each stands for

    @classmethod
    def of(cls, truth: sparse.csr_array, scores: Matrix) -> "Entries":
        count, labels = truth.shape
        best = scores
        if not sparse.issparse(scores):
            most = min(max(_FEWEST_CANDIDATES, 2 * truth.nnz // count), labels)
            blocks = row_blocks(count, 8 * labels, PRODUCT_BYTES)
            best = stack_rows(map_blocks(lambda rows: top_scores(scores[rows], most), blocks))
        drawn = np.random.default_rng(0).integers(labels, size=count)
        others = sparse.csr_array((np.ones(count), drawn, np.arange(count + 1)), shape=truth.shape)
        marks = (4 * truth.astype(np.int8) + 2 * (best != 0).astype(np.int8) + others).tocoo()
        rows, columns = marks.coords
        found = np.clip(scores[rows, columns].astype(np.float64), _SURE, 1 - _SURE)
        return cls(rows, columns, marks.data >= 4, found, np.where(marks.data == 1, labels, 1.0))


def evidence(
    entries: Entries, truth: sparse.csr_array, scores: Matrix, exclusive: bool
) -> np.ndarray:
    """Shape (entries, views). The second view is the score's log-odds."""
    odds = log_odds(entries.scores)
    prevalence = log_odds((truth.sum(axis=0) + 0.5) / (truth.shape[0] + 1))[entries.labels]
    views = [np.ones_like(odds), odds, prevalence]
    if not exclusive and truth.shape[1] > 1:
        views.append(_among_like_rows(entries, truth, scores))
        views += _beside_other_labels(entries, truth, scores)
    return np.column_stack(views)


def _among_like_rows(entries: Entries, truth: sparse.csr_array, scores: Matrix) -> np.ndarray:
    """The label's surplus among the other rows whose other labels are the same."""
    keys = scramble(np.arange(1, truth.shape[1] + 1, dtype=np.uint64))
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(keys[truth.indices])])
    sets, own = np.unique(np.diff(sums[truth.indptr]), return_inverse=True)
    # The last set is empty, and stands for those that no row has.
    members = indicator_matrix(own, np.arange(len(own)), (len(sets) + 1, len(own)))
    sizes, totals, key = members.sum(axis=1), members @ scores, keys[entries.labels]
    rest = sets[own[entries.rows]] - key * entries.given
    without, with_it = places_in(sets, rest), places_in(sets, rest + key)
    expected = totals[without, entries.labels] + totals[with_it, entries.labels] - entries.scores
    return _surplus(sizes[with_it] - entries.given, expected, sizes[without] + sizes[with_it] - 1)


def _beside_other_labels(
    entries: Entries, truth: sparse.csr_array, scores: Matrix
) -> list[np.ndarray]:
    """Its surplus among the other rows that share one other label: highest, lowest and mean."""
    used, count = np.unique(truth.indices), len(entries.rows)  # a model may know far more
    members = truth[:, used].T.tocsr().astype(np.float32)
    together, totals, sizes = members @ truth, members @ scores, members.sum(axis=1)
    places = np.searchsorted(used, np.arange(truth.shape[1]))
    together = together if sparse.issparse(totals) else together.toarray()

    def views(block: slice) -> np.ndarray:
        entry, other = truth[entries.rows[block]].tocoo().coords
        is_other = other != entries.labels[block][entry]
        entry, other, found = (
            entry[is_other],
            other[is_other],
            np.zeros((3, block.stop - block.start)),
        )
        if len(entry):
            at, other = entry + block.start, places[other]
            given = together[other, entries.labels[at]] - entries.given[at]
            expected = totals[other, entries.labels[at]] - entries.scores[at]
            surplus = _surplus(given, expected, sizes[other] - 1)
            np.maximum.at(found[0], entry, surplus)
            np.minimum.at(found[1], entry, surplus)
            np.add.at(found[2], entry, surplus / np.bincount(entry)[entry])
        return found

    blocks = row_blocks(count, 8 * (1 + truth.nnz // truth.shape[0]), CACHE_BYTES)
    return list(np.hstack(map_blocks(views, blocks)))


def log_odds(chances: np.ndarray) -> np.ndarray:
    return np.log(chances / (1 - chances))


def _surplus(given: np.ndarray, expected: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The log of the odds found over the odds expected, which is 0 where there are few rows."""
    expected = np.clip(expected, 0, count)
    return np.log(
        (given + 0.5) * (count - expected + 0.5) / (expected + 0.5) / (count - given + 0.5)
    )
