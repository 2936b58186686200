"""Money, measures and times of day that reach an estimator as strings."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from multilat import AutoClassifier, load
from multilat.errors import MultilatError
from multilat.features.encoder import Encoder
from multilat.features.kinds import infer_kinds

VALUES = np.arange(40) * 61.25 + 900
EUROPEAN = str.maketrans(",.", ".,")


def frame(cells):
    return pl.DataFrame({"value": cells, "other": np.arange(len(cells)) / 2})


def encoder_of(cells):
    return Encoder.fit(frame(cells), infer_kinds(frame(cells), {}))


@pytest.mark.parametrize(
    "write",
    ["${:,.2f}".format, "{:.2f}kg".format, lambda value: f"{value:,.2f} €".translate(EUROPEAN)],
)
def test_amounts_are_learnt_as_numbers_and_not_dropped_as_ids(write):
    cells = [*map(write, VALUES), "TBD", None]
    assert_allclose(encoder_of(cells)(frame(cells))[:, 0], [*VALUES, np.nan, np.nan])


def test_a_lone_row_is_read_with_trainings_decimal_mark():
    encoder = encoder_of([f"{value:,.2f}".translate(EUROPEAN) for value in VALUES])
    assert encoder(frame(["1.234"]))[0, 0] == 1234
    assert encoder(frame([1.234]))[0, 0] == 1.234


def test_times_of_day_count_as_typed_ones_do():
    cells = [f"{row % 24:02}:{row:02}:07" for row in range(40)]
    encoder = encoder_of(cells)
    assert_allclose(encoder(frame(cells)), encoder(frame(pl.Series(cells).str.to_time())))


@pytest.mark.parametrize(("cell", "message"), [("£12", r"in £.*in \$"), ("$1.2k", "1.2k")])
def test_another_unit_is_refused(cell, message):
    with pytest.raises(MultilatError, match=message):
        encoder_of([f"${value}" for value in VALUES])(frame([cell]))


def test_a_saved_model_reads_amounts_as_training_did(tmp_path):
    X = frame([f"${value:,.2f}" for value in VALUES]).with_columns(other=0.5)
    AutoClassifier().fit(X, VALUES > 2000).save(tmp_path / "model")
    predicted = load(tmp_path / "model").predict(frame(["$1,000", "$3,000"]))
    assert predicted.tolist() == [False, True]
