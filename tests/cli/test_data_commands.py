from pathlib import Path

import polars as pl
import pytest

from multilat import MLMClassifier, read_dataset
from multilat.evaluation.cross_validation import cross_validate


def test_cv_compares_methods_on_the_same_folds(run):
    options = "--method nn-mlm --method auto,ml-mlm --set alpha=0.1 --json"
    result, train = run("cv", "train.csv", *options.split()).json, read_dataset("train.csv")
    assert list(result["methods"]) == ["nn-mlm", "auto", "ml-mlm"]
    assert result["metrics"] == result["methods"]["nn-mlm"]["mean"]
    expected = cross_validate(MLMClassifier(alpha=0.1), train.X, train.y)
    assert result["methods"]["ml-mlm"]["mean"] == pytest.approx(expected.mean)


def test_cv_does_not_learn_from_the_group_column(run):
    options = "cv", "train.csv", "--folds", 3, "--group", "colour"
    result = run(*options, "--json").json
    per_label = {row["label"]: row["f1"] for row in result["methods"]["auto"]["per_label"]}
    assert per_label["red"] == 0
    assert per_label["wide"] > 0.9
    assert f"{result['metrics']['lrap']:.4f} ±{result['std']['lrap']:.4f}" in run(*options).out


@pytest.mark.parametrize(("size", "tested"), [("0.2", 60), ("45", 45)])
def test_split_writes_every_row_once(run, shapes, size, tested):
    run("split", "train.csv", "a.csv.gz", "b.parquet", "--test-size", size)
    first, second = read_dataset("a.csv.gz"), read_dataset("b.parquet")
    assert len(second) == tested
    assert sorted([*first.X["id"], *second.X["id"]]) == shapes(300, 0)["id"].to_list()
    shares = [sum("red" in row for row in part.y) / len(part) for part in (first, second)]
    assert shares[0] == pytest.approx(shares[1], abs=0.03)


def test_split_by_group_or_time(run):
    run("split", "train.csv", "a.csv", "b.csv", "--group", "colour")
    assert set(pl.read_csv("a.csv")["colour"]).isdisjoint(pl.read_csv("b.csv")["colour"])
    run("split", "train.csv", "a.csv", "b.csv", "--time", "width")
    assert pl.read_csv("a.csv")["width"].max() < pl.read_csv("b.csv")["width"].min()


@pytest.mark.parametrize(
    ("second", "words"),
    [("b.doc", "to write b.doc"), ("./a.csv", "two names"), ("train.csv", "also an input")],
)
def test_split_writes_both_parts_or_neither(run, second, words):
    Path("a.csv").write_text("old")
    assert words in run("split", "train.csv", "a.csv", second, code=1).err
    assert Path("a.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "test.csv", "train.csv"]


def test_describe_counts_duplicates_gaps_and_pairs(run):
    Path("rows.csv").write_text("id,x,labels\n1,0.5,a|b\n2,0.5,a|b\n3,0.5,c\n4,,c\n5,0.7,c\n")
    found = run("describe", "rows.csv", "--json").json
    assert found["column_kinds"] == {"id": "id", "x": "number"}
    assert (found["duplicate_rows"], found["conflicting_duplicates"]) == (2, 1)
    assert (found["missing"], found["cardinality"], found["max_imbalance"]) == ({"x": 1}, 1.4, 1.5)
    assert "a + b" in run("describe", "rows.csv").out


def test_demo_runs_the_commands_it_shows_in_a_new_folder(run):
    Path("multilat-demo").mkdir()
    Path("multilat-demo/train.csv").write_text("mine")
    result = run("demo", "--json")
    assert Path("multilat-demo/train.csv").read_text() == "mine"
    assert result.json["metrics"]["micro_f1"] > 0.85
    shown = [line.split()[2:] for line in result.err.splitlines() if line.startswith("$ ")]
    assert [command[0] for command in shown] == ["fit", "evaluate", "predict"]
    assert run(*shown[1], "--json").json == result.json
    assert len(pl.read_csv("multilat-demo-2/predictions.csv")) == 500


def test_info_and_version(run):
    found = run("info", "--json").json
    assert found["versions"]["polars"] == pl.__version__
    assert found["budget"] == found["memory"] // 2
    assert f"polars {pl.__version__}" in run("info").out
    assert run("--version").out == f"multilat {found['versions']['multilat']}\n"
