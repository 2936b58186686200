"""How far the figures could move with other rows of the same kind."""

import numpy as np
from scipy import sparse

from multilat.linalg.blocks import row_blocks

_DRAWS = 1000
_MOST_GROUPS = 1000
_BLOCK_BYTES = 2**23
_TAILS = (0.025, 0.975)
_Z = 1.959964  # the same 95%, in standard errors

Interval = dict[str, float | None]


def bootstrap(
    rows: np.ndarray,
    truth: sparse.csr_array,
    chosen: sparse.csr_array,
    exclusive: bool,
    positive: int | None = None,
) -> dict[str, Interval]:
    """Each figure's value, with the ends of its 95% interval if the resamples differ at all.

    A resample loses rare labels, which drags every draw of macro-F1 down. So the draws give the
    interval its shape, and are then moved to centre on the value.

    Entries with one number in `rows` are repeats of a row, and are drawn together. With
    `positive`, precision and recall are that class's. Shapes: truth and chosen (rows, labels).
    """
    groups = _random_groups(rows)
    count = groups.shape[0]
    draws = np.random.default_rng(0).integers(count, size=(_DRAWS, count))
    places = (draws + count * np.arange(_DRAWS)[:, None]).ravel()
    times = np.vstack(
        [np.ones(count), np.bincount(places, minlength=draws.size).reshape(-1, count)]
    )
    figures = _figures(times, groups, truth, chosen, exclusive, positive)
    return {name: _centred(values[0], values[1:]) for name, values in figures.items()}


def wilson(hits: np.ndarray, tries: np.ndarray) -> np.ndarray:
    """The 95% interval of a share, as (low, high). Unlike a bootstrap, it doubts 2 out of 2."""
    spread = _Z * np.sqrt(hits * ratio(tries - hits, tries) + _Z**2 / 4)
    return (np.stack([-spread, spread]) + hits + _Z**2 / 2).clip(0, tries + _Z**2) / (tries + _Z**2)


def f1_interval(hits: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """F1 is 2J / (1 + J), where J is the share of hits among a label's hits and errors."""
    jaccard = wilson(hits, hits + errors)
    return 2 * jaccard / (1 + jaccard)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """0 / 0 is 0, as in scikit-learn."""
    return part / np.where(whole > 0, whole, 1)


def _random_groups(rows: np.ndarray) -> sparse.csr_array:
    """Shape (groups, rows). Drawing random groups varies as much as drawing their rows would."""
    distinct, which = np.unique(rows, return_inverse=True)
    group = np.random.default_rng(0).permutation(len(distinct))[which] % _MOST_GROUPS
    return sparse.csr_array((np.ones(len(rows)), (group, np.arange(len(rows)))))


def _figures(
    times: np.ndarray,
    groups: sparse.csr_array,
    truth: sparse.csr_array,
    chosen: sparse.csr_array,
    exclusive: bool,
    positive: int | None,
) -> dict[str, np.ndarray]:
    """A value for each row of `times`, which says how often each group counts."""

    def total(by_row: np.ndarray) -> np.ndarray:
        return times @ (groups @ by_row)

    matrices = (truth, chosen, truth.multiply(chosen))
    true, given, hits = (np.diff(matrix.indptr) for matrix in matrices)
    count = total(np.ones(len(true)))
    true_of, given_of, hits_of = (groups @ matrix for matrix in matrices)
    about = slice(None) if positive is None else [positive]
    found = times @ hits_of[:, about].sum(axis=1)
    return {
        "micro_f1": ratio(2 * total(hits), total(true + given)),
        "macro_f1": _macro_f1(times, hits_of, true_of + given_of, exclusive),
        "samples_f1": total(ratio(2 * hits, true + given)) / count,
        "accuracy": total(2 * hits == true + given) / count,
        "precision": ratio(found, times @ given_of[:, about].sum(axis=1)),
        "recall": ratio(found, times @ true_of[:, about].sum(axis=1)),
        "answered": total(given > 0) / count,
    }


def _macro_f1(
    times: np.ndarray, hits: sparse.csr_array, sizes: sparse.csr_array, exclusive: bool
) -> np.ndarray:
    """Over all the labels, but only the classes that occur. Shapes: both (groups, labels)."""
    hits, sizes, times = hits.tocsc(), sizes.tocsc(), times.astype(np.float32)
    summed, counted = np.zeros((2, len(times)))
    for labels in row_blocks(hits.shape[1], 8 * len(times), _BLOCK_BYTES):
        both, size = (
            times @ part[:, labels].astype(np.float32).toarray() for part in (hits, sizes)
        )
        summed += ratio(2 * both.astype(np.float64), size).sum(axis=1)
        counted += np.count_nonzero(size, axis=1) if exclusive else size.shape[1]
    return ratio(summed, counted)


def _centred(value: float, draws: np.ndarray) -> Interval:
    ends = (value + np.quantile(draws, _TAILS) - np.median(draws)).clip(0, 1).tolist()
    low, high = ends if ends[0] < ends[1] else (None, None)
    return {"value": float(value), "low": low, "high": high}
