"""Slips in the arguments or the data are named as the user sees them."""

import polars as pl
import pytest


@pytest.mark.parametrize(
    "command",
    ["fit", "cv", "evaluate", "predict", "predict --to-label 5", "report", "export --data"],
)
def test_an_infinity_is_found_in_the_row_that_a_spreadsheet_shows(run, shapes, command):
    rows = shapes(60, 0).with_columns(tags=pl.col("colour"))
    shapes(50, 1).with_columns(tags=pl.col("colour")).write_csv("sound.csv")
    run("fit", "sound.csv", "--labels", "tags", "-o", "m.multilat")
    rows[3, "tags"], rows[40, "width"] = None, float("inf")
    rows.write_csv("odd.csv")
    command, *options = command.split()
    if needed := {"report": "jinja2", "export": "onnxruntime"}.get(command):
        pytest.importorskip(needed)
    model = ["m.multilat"] * (command not in ("fit", "cv"))
    message = run(command, *model, *options, "odd.csv", "--labels", "tags", code=1).err
    assert "infinity in row 42, column 'width'" in message


def test_a_model_given_as_data_is_called_a_model(run, model):
    assert "It is a saved model, not data" in run("fit", model, code=1).err
    assert "train.csv is a data file, not a model" in run("predict", "train.csv", model, code=1).err
