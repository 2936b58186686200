from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit

from multilat import MultilatError
from multilat.evaluation.splits import make_splits, split_rows

Y = np.arange(12) % 2
DAYS = [date(2024, 9, 25) + timedelta(day) for day in range(12)]


def test_distinct_times_are_split_as_scikit_learn_splits_them():
    ours = make_splits(Y, 3, time=np.arange(12))
    np.testing.assert_equal(ours, list(TimeSeriesSplit(3).split(Y)))


@given(st.lists(st.integers(0, 9), max_size=30), st.integers(2, 4))
def test_test_rows_are_later_than_all_their_training_rows(more_times, folds):
    time = np.array([*more_times, 4, 3, 2, 1, 0])
    y = np.zeros(len(time), int)
    splits = make_splits(y, folds, time=time)
    assert len(splits) == folds
    for train, test in [*splits, split_rows(y, 0.3, time=time)]:
        assert time[train].max() < time[test].min()
        assert len(train) + len(test) == np.sum(time <= time[test].max())


@pytest.mark.parametrize(
    "time",
    [
        DAYS,
        [str(day) for day in DAYS],
        pl.Series(DAYS),
        pl.Series(DAYS).cast(pl.String),
        pd.Series(pd.to_datetime(DAYS, utc=True)),
    ],
)
def test_times_may_be_dates(time):
    assert split_rows(Y, time=time[::-1])[1].tolist() == [0, 1, 2]


def test_named_groups_stay_on_one_side():
    groups = pl.Series(list("aabbbcddddef"))
    for train, test in [*make_splits(Y, 3, groups=groups), split_rows(Y, 4, groups=groups)]:
        assert len(test) == 4
        assert not set(groups[train]) & set(groups[test])


def test_time_and_groups_together_cut_between_groups():
    _, test = split_rows(Y, 3, groups=list("ababccdedede"), time=DAYS)
    assert test.tolist() == [6, 7, 8, 9, 10, 11]


@pytest.mark.parametrize(("test_size", "rows"), [(0.07, 7), (0.071, 8), (1, 1), (np.int64(99), 99)])
def test_the_test_size_is_a_share_or_a_count(test_size, rows):
    assert len(split_rows(np.arange(100) % 3, test_size)[1]) == rows


@pytest.mark.parametrize("test_size", [0, 12, 0.99, 1.0, -0.1, np.nan])
def test_a_test_size_that_leaves_a_part_empty_is_refused(test_size):
    with pytest.raises(MultilatError, match="from 1 to 11 rows"):
        split_rows(Y, test_size)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"y": []}, "Too few rows: 0"),
        ({"random_state": -1}, "seed is -1"),
        ({"folds": 1}, "2 or more folds"),
        ({"folds": 2.5}, "2 or more folds"),
        ({"folds": 13}, "Too few rows: 12 cannot fill 13"),
        ({"groups": np.arange(12) % 3}, "Too few groups: 3 cannot fill 5"),
        ({"time": np.arange(12) % 5}, "Too few distinct times: 5 cannot fill 6"),
        ({"groups": [1, 2]}, "one value per row"),
        ({"groups": pl.Series([*"abcdefghijk", None])}, "groups is missing in row 11"),
        ({"groups": [*"abcdefghijk", 1]}, "mixes kinds"),
        ({"time": pl.Series([None, *DAYS[1:]])}, "time is missing in row 0"),
        ({"time": ["2024-01-01"] * 11 + [np.nan]}, "time is missing in row 11"),
        ({"time": ["9/1/2024"] * 12}, "such as 2024-12-31"),
        ({"time": DAYS, "groups": np.arange(12) % 6}, "overlap in time"),
    ],
)
def test_bad_input_is_explained(settings, message):
    with pytest.raises(MultilatError, match=message):
        make_splits(**{"y": Y} | settings)


def test_a_chance_gap_between_overlapping_groups_makes_no_split():
    with pytest.raises(MultilatError, match="overlap in time"):
        split_rows(Y, groups=list("abcbcbcbcbcb"), time=DAYS)
