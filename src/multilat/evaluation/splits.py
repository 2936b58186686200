"""Choose training and test rows: stratified, by group, or by time."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError
from multilat.evaluation.stratification import stratify
from multilat.labels.forms import blanks, encode_labels

Split = tuple[np.ndarray, np.ndarray]  # training rows and test rows, both ascending


def make_splits(
    y: Any,
    folds: int = 5,
    *,
    groups: Any = None,
    time: Any = None,
    shuffle: bool = True,
    random_state: Any = 0,
) -> list[Split]:
    """The splits of a cross-validation. Rows of one group are never on both sides of a split.

    Without `time`, each row is tested once, in a stratified fold. With it, the rows are cut into
    folds + 1 periods, and each after the first is tested, with all the earlier ones for training.
    """
    if not isinstance(folds, Integral) or folds < 2:
        raise MultilatError(f"Cross-validation needs 2 or more folds, not {folds!r}.")
    labels = encode_labels(y)[1]
    rows, count = labels.shape[0], folds + (time is not None)
    _require(rows, "rows", count)
    sizes = rows // count + (np.arange(count) < rows % count)
    random = _generator(random_state) if shuffle else None
    parts = _assign_parts(labels, sizes, groups, time, random)
    trains_for = np.not_equal if time is None else np.less
    return [
        (np.flatnonzero(trains_for(parts, tested)), np.flatnonzero(parts == tested))
        for tested in range(count - folds, count)
    ]


def split_rows(
    y: Any, test_size: float = 0.25, *, groups: Any = None, time: Any = None, random_state: Any = 0
) -> Split:
    """One split: stratified, or with `time` the latest rows for testing. Groups stay whole.

    `test_size` is a number of rows, or a share of them, which is rounded up.
    """
    labels = encode_labels(y)[1]
    rows = labels.shape[0]
    _require(rows, "rows", 2)
    if isinstance(test_size, Integral):
        tested = int(test_size)
    else:
        # Rounded first, because 0.07 * 100 is a little over 7.
        tested = math.ceil(round(test_size * rows, 9)) if 0 < test_size < 1 else 0
    if not 0 < tested < rows:
        raise MultilatError(
            f"A test size of {test_size} leaves one part empty. "
            f"Give a share between 0 and 1, or from 1 to {rows - 1:,} rows."
        )
    sizes = np.array([rows - tested, tested])
    parts = _assign_parts(labels, sizes, groups, time, _generator(random_state))
    return np.flatnonzero(parts == 0), np.flatnonzero(parts == 1)


def _generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise MultilatError(f"The seed is {seed!r}. Give a whole number, 0 or more.") from error


def _assign_parts(
    labels: sparse.csr_array,
    sizes: np.ndarray,
    groups: Any,
    time: Any,
    random: np.random.Generator | None,
) -> np.ndarray:
    if groups is not None:
        groups = _sorted_codes(_column(groups, "groups", labels.shape[0]), "groups")
        _require(groups.max() + 1, "groups", len(sizes))
    if time is None:
        return stratify(labels, sizes, random, groups)
    moments = _sorted_codes(_parse_dates(_column(time, "time", labels.shape[0])), "time")
    _require(moments.max() + 1, "distinct times", len(sizes))
    return _periods(moments, sizes, groups)


def _periods(moments: np.ndarray, sizes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Each row's period, cutting as near to `sizes` as equal times and whole groups allow."""
    can_cut = np.ones(moments.max(), dtype=bool)  # after each moment but the last
    if groups is not None:
        group_ends = np.zeros(groups.max() + 1, dtype=np.intp)
        np.maximum.at(group_ends, groups, moments)
        lasts_until = np.zeros(moments.max() + 1, dtype=np.intp)
        np.maximum.at(lasts_until, moments, group_ends[groups])
        can_cut = np.maximum.accumulate(lasts_until)[:-1] == np.arange(moments.max())
    candidates = np.flatnonzero(can_cut)
    if len(candidates) >= len(sizes) - 1:
        rows_before = np.bincount(moments).cumsum()[candidates]
        cuts = candidates[_nearest_distinct(rows_before, sizes.cumsum()[:-1])]
        periods = np.searchsorted(cuts, moments)
        # Overlapping groups can leave a few chance gaps, which make parts too small to trust.
        if groups is None or np.all(np.bincount(periods) >= sizes / 4):
            return periods
    raise MultilatError(
        f"The groups overlap in time, so the rows cannot be cut into {len(sizes)} periods that "
        "keep each group whole. Split by group or by time, not both."
    )


def _nearest_distinct(available: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Rising positions in `available`: each the nearest that leaves room for the rest."""
    chosen = np.empty(len(wanted), dtype=np.intp)
    start = 0
    for index, value in enumerate(wanted):
        stop = len(available) - (len(wanted) - index - 1)
        chosen[index] = start + np.abs(available[start:stop] - value).argmin()
        start = chosen[index] + 1
    return chosen


def _require(count: int, things: str, parts: int) -> None:
    if count < parts:
        remedy = "Use fewer folds, or" if count > 2 else "Splitting needs"
        raise MultilatError(
            f"Too few {things}: {count:,} cannot fill {parts:,} parts. {remedy} more {things}."
        )


def _column(values: Any, name: str, rows: int) -> np.ndarray:
    column = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if column.shape not in [(rows,), (rows, 1)]:
        raise MultilatError(
            f"y has {rows:,} rows but {name} has shape {column.shape}. Give one value per row."
        )
    return column.ravel()


def _parse_dates(times: np.ndarray) -> np.ndarray:
    """Text sorts by its spelling, which would put 10/1/2024 before 9/1/2024."""
    if not isinstance(times[0], str):
        return times
    try:
        return np.where(blanks(times), "NaT", times).astype("datetime64[us]")
    except ValueError as error:
        raise MultilatError(
            f"time cannot be read ({error}). Give numbers, dates, or text such as 2024-12-31."
        ) from error


def _sorted_codes(values: np.ndarray, name: str) -> np.ndarray:
    if (missing := blanks(values)).any():
        raise MultilatError(
            f"{name} is missing in row {missing.argmax()}. Give the row a value, or drop it."
        )
    try:
        return np.unique(values, return_inverse=True)[1]
    except TypeError as error:
        raise MultilatError(f"{name} mixes kinds of value. Make them all one kind.") from error
