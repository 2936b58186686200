import sys

import polars as pl
import pytest

from multilat import AutoClassifier, read_dataset


@pytest.fixture
def messy(shapes):
    """Row 12 of the sheet has no labels yet, a later one lacks "red", and the last is a copy."""
    frame = shapes(300, seed=0).with_columns(id="=" + pl.col("id"))
    at = 20 + frame[20:]["tags"].to_list().index("wide|tall|red")
    frame[10, "tags"], frame[at, "tags"] = None, "wide|tall"
    pl.concat([frame, frame[:1].with_columns(id=pl.lit("copy"), tags=pl.lit("odd"))]).write_csv(
        "messy.csv"
    )
    return at + 2, frame[at, "id"]


@pytest.mark.parametrize("with_model", [False, True])
def test_audit_names_rows_as_the_spreadsheet_does(run, messy, with_model):
    model = ["m.multilat"] * with_model
    if model:
        run("fit", "messy.csv", "--blank", "skip", "-o", *model)
    table = run("audit", *model, "messy.csv", "--blank", "skip").table
    assert (str(messy[0]), f"'{messy[1]}", "add red") in table["row", "id", "suggestion"].rows()
    assert table.filter(problem="conflict")["row"].to_list() == ["2", "302"]


def test_audit_writes_a_workbook_and_json(run, messy, model):
    out = run("audit", "messy.csv", "--blank", "skip", "-o", "audit.xlsx").out
    assert "300 rows" in out
    assert "add red" in out
    assert messy[1] in read_dataset("audit.xlsx", "problem", types={"id": "string"}).X["id"]
    found = run("audit", model, "test.csv", "--json", "--min-confidence", 0).json
    assert (found["rows"], found["method"]) == (80, "the model's predictions")
    assert found["suspects"]
    assert not found["conflicts"]


def test_explain_names_the_training_files_own_rows(run, messy):
    run("fit", "messy.csv", "--blank", "skip", "-o", "m.multilat")
    arguments = "explain", "m.multilat", "messy.csv", "--row", 200, "--blank", "skip", "--json"
    alone = run(*arguments).json["explanations"][0]
    shown = run(*arguments, "--training", "messy.csv").json["explanations"][0]
    assert alone["training_rows"] == shown["training_rows"]
    assert alone["training_rows"][0] == 200
    assert shown["training_ids"][0] == shown["id"] == "=00198"


def test_explain_agrees_with_predict(run, model):
    lines = run("explain", model, "test.csv").table
    labels = lines.group_by("id").agg(pl.col("label").sort().str.join("|")).sort("id")
    assert labels.rows() == run("predict", model, "test.csv").table.rows()
    assert lines.filter(label="red")["drivers"].str.starts_with("colour=red").all()


def test_explain_on_a_terminal_obeys_no_text(run, monkeypatch, capsys):
    from multilat.cli.app import app

    AutoClassifier().fit(["red fox", "blue sea"], ["land", "water"]).save("m.multilat")
    pl.DataFrame({"text": ["[bold]fox\x1b[2J"]}).write_csv("new.csv")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    app(["explain", "m.multilat", "new.csv"], standalone_mode=False)
    assert "[bold]fox\\x1b[2J" in capsys.readouterr().out


def test_predict_flags_unfamiliar_rows_and_lists_those_to_label(run, model, shapes):
    frame = shapes(80, seed=1)
    frame[5, "width"] = 40.0
    frame.write_csv("new.csv")
    flagged = run("predict", model, "new.csv", "--unfamiliar")
    assert flagged.table["unfamiliar"][5].startswith("width is far")
    assert "by chance" in flagged.err
    listed = run("predict", model, "new.csv", "--to-label", 7, "--json").json["predictions"]
    assert len(listed) == 7
    assert all(frame[row["row"] - 2, "id"] == row["id"] for row in listed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("audit MODEL", "Give the rows to audit"),
        ("audit train.csv -o train.csv", "also an input"),
        ("audit MODEL train.csv --column width=id", "own column kinds"),
        ("explain MODEL test.csv --training train.csv -o train.csv", "also an input"),
        ("explain MODEL test.csv --row 1", "no row 1"),
        ("predict MODEL test.csv --to-label 0", "Ask for 1 to"),
        ("predict MODEL test.csv --to-label 5 --scores", "does not go with"),
    ],
)
def test_a_slip_is_explained(run, model, arguments, message):
    words = [model if word == "MODEL" else word for word in arguments.split()]
    assert message in run(*words, code=1).err


@pytest.mark.parametrize("command", ["predict", "predict --to-label 3", "explain", "audit"])
def test_an_infinity_is_placed_as_the_spreadsheet_does(run, model, shapes, command):
    frame = pl.concat([shapes(300, seed=0)[:5], shapes(80, seed=1)])
    frame[10, "width"] = float("inf")
    frame.write_csv("new.csv")
    assert "row 12" in run(*command.split(), model, "new.csv", code=1).err


def test_audit_refuses_an_unknown_format_before_reading(run):
    assert "in which format" in run("audit", "absent.csv", "-o", "audit.doc", code=1).err
