"""Columns of measurements stay numbers, whatever stands beside or among them."""

from datetime import date

import polars as pl
import pytest

from multilat.errors import MultilatError

VALUES = [row + 0.5 for row in range(-5, 35)]


def table(cells):
    return "value;label\n" + "".join(f"{cell};{'ab'[row % 2]}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    "form", ["₹{}", "R$ {}", "CHF {}", "{} ₽", "{}元", "{}kg", "{}°C", "{} m²"]
)
def test_units_of_many_countries(read, form):
    assert read(table(map(form.format, VALUES))).X["value"].to_list() == VALUES


@pytest.mark.parametrize("form", ["{}G", "TCK {}", "{}b", "1.2.{}"])
def test_names_with_digits_are_not_measurements(read, form):
    assert read(table(map(form.format, range(10, 50)))).X["value"].dtype == pl.String


def test_words_in_place_of_measurements_are_missing_and_counted(read):
    data = read(table([*(str(v).replace(".", ",") for v in VALUES), *["k.A.", "offen"] * 4]))
    assert data.X["value"].to_list() == [*VALUES, *[None] * 8]
    assert "Cells of 'value' read as missing, not a number: 8." in data.notes


def test_words_among_a_few_numbers_are_categories(read):
    assert read(table([1, 2, 3, "many"] * 10)).X["value"].dtype == pl.String


def test_dotted_dates_with_short_years_and_gaps(read):
    data = read(table([*(f"{day:02}.02.24" for day in range(1, 26)), *["offen"] * 5]))
    assert data.X["value"].to_list() == [*(date(2024, 2, day) for day in range(1, 26)), *[None] * 5]


def test_a_fraction_among_percentages_is_refused(read):
    assert read(table(["50%", "0", "25"])).X["value"].to_list() == [0.5, 0, 0.25]
    with pytest.raises(MultilatError, match=r"'0\.5'.*% sign"):
        read(table(["50%", "0.5", "25%"]))


def test_a_later_file_may_leave_the_unit_out_but_not_change_it(read):
    like = read(table(["1.5 kg", "2 kg"])).layout
    assert read(table(["3"]), like=like).X["value"].to_list() == [3]
    with pytest.raises(MultilatError, match=r"'value', the numbers are in g, but .* in kg"):
        read(table(["1500 g"]), like=like)
