"""Slips in the arguments or the data are named as the user sees them."""

import polars as pl
import pytest


@pytest.mark.parametrize("command", ["fit", "cv", "evaluate"])
def test_an_infinity_is_found_in_the_row_that_a_spreadsheet_shows(run, shapes, command):
    rows = shapes(60, 0).with_columns(tags=pl.col("colour"))
    rows.write_csv("sound.csv")
    run("fit", "sound.csv", "--labels", "tags", "-o", "m.multilat")
    rows[3, "tags"], rows[40, "width"] = None, float("inf")
    rows.write_csv("odd.csv")
    model = ["m.multilat"] * (command == "evaluate")
    message = run(command, *model, "odd.csv", "--labels", "tags", code=1).err
    assert "infinity in row 42, column 'width'" in message


def test_a_model_given_as_data_is_called_a_model(run, model):
    assert "It is a saved model, not data" in run("fit", model, code=1).err
    assert "train.csv is a data file, not a model" in run("predict", "train.csv", model, code=1).err
