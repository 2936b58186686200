"""A model fitted on arrays has never seen a file, and must read one all the same."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from multilat import AutoClassifier

X = np.random.default_rng(0).random((120, 3))
FLAGS = (X[:, :2] > 0.5).astype(int)
TEXTS = [f"the {word} was seen on day {day}" for day in range(30) for word in ("cat", "dog")]
ANIMALS = ["feline", "canine"] * 30


def accuracy(run, X, y, *options):
    AutoClassifier().fit(X, y).save("m.multilat")
    result = run("evaluate", "m.multilat", "rows.csv", "--json", *options).json
    assert result["unseen_labels"] == {}
    return result["metrics"]["accuracy"]


@pytest.mark.parametrize(
    ("classes", "written", "printed"),
    [
        ([2, 10], [2, 10], ["2", "10"]),
        ([2.0, 10.0], [2.0, 10.0], ["2", "10"]),
        ([False, True], [False, True], ["False", "True"]),
        ([False, True], [0, 1], ["False", "True"]),
        (["007", "7"], ["007", "7"], ["007", "7"]),
    ],
)
def test_classes_need_not_be_text(run, classes, written, printed):
    pl.DataFrame(X).with_columns(label=np.array(written)[FLAGS[:, 0]]).write_csv("rows.csv")
    assert accuracy(run, X, np.array(classes)[FLAGS[:, 0]]) > 0.95
    assert set(run("predict", "m.multilat", "rows.csv").table["labels"]) == set(printed)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_unnamed_columns_and_labels_go_by_position(run, form):
    pl.DataFrame(X).with_columns(z=FLAGS[:, 0], a=FLAGS[:, 1]).write_csv("rows.csv")
    assert accuracy(run, form(X), form(FLAGS)) > 0.95
    assert run("predict", "m.multilat", "rows.csv", "--scores").table.shape == (120, 3)


def test_named_columns_and_labels_go_by_name(run):
    features = pl.DataFrame(X).with_columns(id=np.arange(120))
    labels = pl.DataFrame(FLAGS, schema=["z", "a"])
    features.hstack(labels)[:, ::-1].write_csv("rows.csv")
    assert accuracy(run, features, labels) > 0.95
    assert run("predict", "m.multilat", "rows.csv").table["id"][:2].to_list() == ["0", "1"]


def test_unnamed_columns_of_mixed_kinds(run):
    rows = [[x, "ab"[flag]] for x, flag in zip(X[:, 2].tolist(), FLAGS[:, 0], strict=True)]
    frame = pl.DataFrame(rows, schema=["size", "letter"], orient="row")
    frame.with_columns(label=FLAGS[:, 0]).write_csv("rows.csv")
    assert accuracy(run, rows, FLAGS[:, 0]) == 1


@pytest.mark.parametrize("column", ["text", "review"])
def test_a_model_of_texts_takes_the_one_text_column(run, column):
    pl.DataFrame({"id": range(60), column: TEXTS, "animal": ANIMALS}).write_csv("rows.csv")
    assert accuracy(run, TEXTS, ANIMALS) == 1
    Path("lines.txt").write_text("\n".join(TEXTS))
    for name in ("rows.csv", "lines.txt"):
        assert run("predict", "m.multilat", name).table["labels"].to_list() == ANIMALS


def test_two_text_columns_are_not_guessed_between(run):
    AutoClassifier().fit(TEXTS, ANIMALS).save("m.multilat")
    pl.DataFrame({"title": TEXTS, "body": TEXTS}).write_csv("rows.csv")
    assert "one text column" in run("predict", "m.multilat", "rows.csv", code=1).err


def test_a_file_is_read_in_the_notation_that_training_had(run):
    days, numbers = np.arange(120) % 28 + 1, (3000 * X[:, 0]).round(1)
    written = {
        "weight": [f"{number:_} kg".replace(".", ",").replace("_", ".") for number in numbers],
        "opens": [
            f"{int(24 * share):02}:{day:02}" for share, day in zip(X[:, 1], days, strict=True)
        ],
        "sold": [f"{day:02}/{day % 12 + 1:02}/2024" for day in days],
        "shipped": [f"{day % 12 + 1:02}/{day:02}/2024" for day in days],
    }
    model = AutoClassifier().fit(pl.DataFrame(written), FLAGS)
    model.save("m.multilat")
    new = pl.DataFrame(
        [["1.250", "09:30", "03/04/2024", "03/04/2024"]], list(written), orient="row"
    )
    new.write_csv("rows.csv")
    found = run("predict", "m.multilat", "rows.csv", "--scores").table[:, 1:].cast(pl.Float64)
    np.testing.assert_allclose(found, model.predict_proba(new), atol=1e-6)
    new.with_columns(weight=pl.lit("3 lb")).write_csv("rows.csv")
    assert "Convert them to kg" in run("predict", "m.multilat", "rows.csv", code=1).err
