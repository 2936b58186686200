from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from multilat import AutoClassifier
from multilat.features.inputs import as_input
from tests.examples import encoded

DAYS = [date(2024, 1, 31), None, date(1969, 7, 2)]


def column(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


@pytest.mark.parametrize(
    "frame",
    [
        column([1, None, 0]),
        column([1, pd.NA, 0], "Int8"),
        column([True, None, False], "boolean"),
        column([True, np.nan, False], object),
        column([Decimal(1), None, 0.0], object),
        column([np.float32(1), pd.NaT, np.int64(0)], object),
        column([" 1", "n/a", "0e0"]),
        column(["TRUE", "", "false"]),
        column([1, np.nan, 0], "Sparse[float]"),
        column([1, None, 0], "category"),
        pl.DataFrame({"x": [Decimal(1), None, Decimal(0)]}),
        [{"x": 1}, {}, {"x": 0}],
    ],
)
def test_numbers_are_read_from_any_type(frame):
    assert_array_equal(encoded(frame, x="number"), [[1], [np.nan], [0]])


def test_masked_values_are_missing():
    assert_array_equal(as_input(np.ma.masked_equal([[1, -9]], -9)), [[1, np.nan]])


def test_integers_beyond_64_bits_are_numbers():
    assert_array_equal(encoded(column([10**40, 1], object)), [[1e40], [1]])


@pytest.mark.parametrize(
    "values", [[timedelta(days=1), timedelta(days=2), None], [time(1), time(2), None]]
)
def test_durations_and_times_of_day_are_numbers(values):
    first, second, missing = encoded(column(values)).ravel()
    assert second == 2 * first > 0
    assert np.isnan(missing)
    assert np.isfinite(AutoClassifier().fit(column(values), [0, 1, 1]).held_out_scores_).all()


def test_each_category_has_a_column_and_an_unseen_one_has_none():
    train = column(["b", "a", "a", "c", None])
    new = column(["a", " A ", None, "b", "c", "z"])
    assert_array_equal(encoded(train, new), [*np.eye(4)[[0, 0, 1, 2, 3]], np.zeros(4)])


@pytest.mark.parametrize("dtype", [None, "category"])
def test_a_gap_that_turns_codes_into_floats_does_not_change_them(dtype):
    found = encoded(column([1, 2, 3, None], dtype), column([1, 2, 3], dtype), x="category")
    assert_array_equal(found, np.eye(4)[1:])
    floats = column([1.0, 2.0, 3.0], dtype)
    assert_array_equal(encoded(floats, column([1, 2, 3]), x="category"), np.eye(3))


def test_the_encoding_of_an_accent_does_not_change_a_category():
    cities = column(["Bern", "Chur", "Zürich"])
    assert_array_equal(encoded(cities, column(["Zu\u0308rich"])), [[0, 0, 1]])


def test_binned_numbers_are_categories():
    assert_array_equal(encoded(pd.DataFrame({"x": pd.cut([1, 5, 9], 3)})), np.eye(3))


@pytest.mark.parametrize(
    "frame",
    [
        column(DAYS),
        column(DAYS, "datetime64[ns]"),
        column(DAYS, "datetime64[s]"),
        column(pd.to_datetime(DAYS, utc=True).tz_convert("Asia/Tokyo")),
        column([np.datetime64(day, "ns") for day in DAYS], object),
        column(["2024-01-31", "", "1969-07-02T00:00:00Z"]),
        column(["31/01/2024", "unknown", "02/07/1969"]),
        column(["Jan 31, 2024", None, "2 July 1969"]),
        pl.DataFrame({"x": DAYS}),
    ],
)
def test_dates_are_read_from_any_type(frame):
    matrix = encoded(frame, x="date")
    assert_array_equal(matrix[:, 0], [19753, np.nan, -183])
    assert_array_equal(matrix, encoded(pl.DataFrame({"x": DAYS})))


def test_the_order_of_day_and_month_is_remembered():
    new = column(["02/01/2024"])
    assert encoded(column(["31/01/2024"]), new)[0, 0] == 19724
    assert encoded(column(["01/31/2024"]), new)[0, 0] == 19754


def test_a_week_later_is_the_same_place_in_the_week_and_the_day():
    start = datetime(2024, 3, 5, 6, tzinfo=UTC)
    first, later = encoded(column([start, start + timedelta(weeks=1)]))
    assert_allclose(first[[2, 3, 5, 6]], later[[2, 3, 5, 6]], atol=1e-9)
    assert_allclose(first[[3, 6]], [1, 0], atol=1e-9)


def test_weekends_are_learned_from_dates_written_as_strings():
    days = [date(2023, 1, 1) + timedelta(day) for day in range(200)]
    frame, is_weekend = column(map(str, days)), [day.weekday() > 4 for day in days]
    model = AutoClassifier().fit(frame[:150], is_weekend[:150])
    assert model.score(frame[150:], is_weekend[150:]) > 0.95


def test_the_same_time_on_any_day_gives_exactly_the_same_numbers():
    days = [f"{year}-03-0{day}T07:00" for year in (1999, 2024) for day in range(1, 9)]
    time_of_day = encoded(pl.DataFrame({"at": days}), at="date")[:, [3, 6]]
    assert len(np.unique(time_of_day, axis=0)) == 1


def test_a_wide_array_of_objects_keeps_its_shape():
    cells = np.random.default_rng(0).choice(["YES", "NO"], (4, 2500)).astype(object)
    assert_array_equal(as_input(cells).to_numpy(), cells)
