from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from multilat.features.kinds import infer_kinds

ROWS = range(40)
NOISE = np.random.default_rng(0).normal(size=40)


def kind_of(name, values, **given):
    return infer_kinds(pl.DataFrame({name: values, "other": NOISE}), given)[name]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("number", [row * 7 for row in ROWS]),
        ("number", [Decimal(row) / 4 for row in ROWS]),
        ("number", [timedelta(row) for row in ROWS]),
        ("number", [time(minute=row) for row in ROWS]),
        ("number", ["n/a", *(f"{row}.5" for row in ROWS[1:])]),
        ("boolean", [True, False, None, True] * 10),
        ("date", [date(2024, 1, 1) + timedelta(row) for row in ROWS]),
        ("date", [f"2024-01-{row % 28 + 1:02} 10:{row:02}" for row in ROWS]),
        ("date", [f"{row % 28 + 1}/3/2024" for row in ROWS]),
        ("category", ["1/2/2024", "2/2/2024", "3/2/2024", "4/2/2024"] * 10),
        ("category", ["red", "green", "blue", None] * 10),
        ("category", ["New York", "San Jose", "Los Angeles", "Rome"] * 10),
        ("category", ["007", "012", "030", "045"] * 10),
        ("category", pl.Series([f"v{row}" for row in ROWS], dtype=pl.Categorical)),
        ("text", [f"broken screen {row}" for row in ROWS]),
        ("text", [f"屏幕坏了{row}" for row in ROWS]),
        ("text", [""] * 37 + [f"it broke on day {row} of use" for row in range(3)]),
        ("id", list(ROWS)),
        ("id", [f"a{row}f" for row in ROWS]),
    ],
)
def test_the_values_tell_the_kind(kind, values):
    assert kind_of("value", values) == kind


@pytest.mark.parametrize("name", ["id", "ID", "user_id", "orderId", "Id_Card", "uuid", "index"])
def test_a_name_makes_an_id_of_whole_numbers_that_all_differ(name):
    assert kind_of(name, [row * 7 for row in ROWS]) == "id"
    assert kind_of(name, [row % 5 for row in ROWS]) == "number"
    assert kind_of(name, NOISE) == "number"


@pytest.mark.parametrize("name", ["paid", "humid", "idle", "monkey", "price_index"])
def test_a_name_that_only_resembles_an_id_is_a_feature(name):
    assert kind_of(name, [row * 7 for row in ROWS]) == "number"


def test_repeated_rows_do_not_disguise_an_id():
    frame = pl.DataFrame({"code": [f"a{row}" for row in ROWS], "other": NOISE})
    assert infer_kinds(pl.concat([frame] * 3), {})["code"] == "id"


def test_the_only_column_is_never_an_id():
    assert infer_kinds(pl.DataFrame({"name": [f"a{row}" for row in ROWS]}), {}) == {"name": "text"}
    assert infer_kinds(pl.DataFrame({"step": ROWS}), {}) == {"step": "number"}


def test_a_given_kind_wins():
    assert kind_of("id", list(ROWS), id="number") == "number"


@pytest.mark.parametrize("name", ["invoice_no", "Case No.", "Kundennr.", "Order #", "订单编号"])
def test_a_record_number_is_an_id(name):
    assert kind_of(name, [row * 7 for row in ROWS]) == "id"


@pytest.mark.parametrize("name", ["casino", "snr", "price_inr", "Reynolds number"])
def test_a_name_that_only_resembles_a_record_number_is_a_feature(name):
    assert kind_of(name, [row * 7 for row in ROWS]) == "number"


def test_serial_numbers_are_ids_wherever_they_start_and_despite_gaps():
    assert kind_of("value", [50_231 + row for row in ROWS]) == "id"
    assert kind_of("value", [row + row // 4 for row in ROWS]) == "id"


def test_years_and_measurements_that_differ_by_chance_are_not_serial_numbers():
    assert kind_of("value", [1980 + row for row in ROWS]) == "number"
    assert kind_of("value", np.random.default_rng(0).choice(2000, 40, replace=False)) == "number"


def test_a_measurement_is_no_serial_number_because_its_rows_repeat():
    ages = np.random.default_rng(0).integers(18, 80, 500)
    assert infer_kinds(pl.DataFrame({"age": ages, "old": ages > 60}), {})["age"] == "number"
