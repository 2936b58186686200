"""The shortcuts for reading values, against reading each alone with the file readers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from multilat.deploy.server.notation import UNUSUAL, Notation
from multilat.features.amounts import Amounts

NUMERIC = [
    Notation("number", "number"),
    Notation("number", "number", ",", unit="kg"),
    Notation("number", "number", ".", unit="%"),
    Notation("string", "number", amounts=Amounts(",", "€")),
]
DATES = [Notation("date", "date", date_order=order) for order in (None, "dmy", "mdy")]
OTHERS = [
    Notation("boolean", "boolean"),
    Notation("string", "category"),
    Notation("string", "date"),
]


def written(*parts):
    return st.tuples(*map(st.sampled_from, parts)).map("".join)


_DAYS = ["01", "02", "12", "13", "31"]
amounts = written(
    ["", "-"], ["0", "1", "25", "1234"], ".,", ["5", "250", "125", "050"], ["", " kg", "%"]
)
dates = written(_DAYS, "/.", [*_DAYS, "Feb"], "/.", ["2024", "24"], ["", " 10:30"])
iso_dates = written(
    ["2024-", "1969-", "0001-", "9999-"],
    ["02-29", "12-31", "01-01", "13-01"],
    [
        "",
        "T23:59",
        " 00:00:01.25",
        "T10:00:00.123456Z",
        "T01:30:00+05:30",
        "T24:00",
        "T10:00-08:00",
    ],
)
plain = st.floats(allow_nan=False) | st.integers() | st.booleans() | st.sampled_from([0, 1, 1.0])


@pytest.mark.parametrize("notation", NUMERIC + DATES[:1] + OTHERS)
@settings(max_examples=80)
@given(value=plain | plain.map(str) | amounts | iso_dates)
def test_a_value_read_quickly_is_what_the_readers_make_of_it(notation, value):
    if (quick := notation.quick(value)) is not UNUSUAL:
        assert [quick] == notation.read([value])


@pytest.mark.parametrize("notation", NUMERIC + DATES)
@settings(max_examples=3)
@given(data=st.data())
def test_values_of_one_spelling_are_read_together_as_alone(notation, data):
    values = data.draw(st.sets(amounts if notation.is_numeric else dates, min_size=20, max_size=20))
    groups = {}
    for value in sorted(values):
        groups.setdefault(notation.spelling(value), []).append(value)
    for group in (group for group in groups.values() if len(group) > 1):
        alone = [notation.read([value])[0] for value in group]
        assert notation.read(group) == alone[: [*alone, UNUSUAL].index(UNUSUAL) + 1]


def test_values_that_would_explain_each_other_have_different_spellings():
    for notation, doubtful, telling in [
        (DATES[2], "01/02/2024", "13/02/2024"),
        (NUMERIC[1], "1.250", "0.250"),
        (NUMERIC[1], "1.250", "1234.250"),
        (NUMERIC[2], "50", "50%"),
    ]:
        assert notation.read([doubtful, telling])[0] != notation.read([doubtful])[0]
        assert notation.spelling(doubtful) != notation.spelling(telling)
