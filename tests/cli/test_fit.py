from pathlib import Path

import numpy as np
import polars as pl
import pytest

from multilat import evaluate, load, read_dataset
from multilat.data.dataset import Dataset
from multilat.data.shards import Shards
from multilat.jobs import training_files


def test_fit_shows_what_it_read_chose_and_expects(run):
    result = run("fit", "train.csv", "--test", "test.csv", "-o", "m.multilat")
    for words in ("300 rows, 4 labels", "1 id: id", "2 numbers: width, height", "exact route"):
        assert words in result.out
    fitted = load("m.multilat")
    test = read_dataset("test.csv")
    figures = fitted.estimate().metrics, evaluate(test.y, fitted.predict(test.X))
    line = next(line for line in result.out.splitlines() if line.startswith("micro_f1"))
    assert line.split()[1:3] == [f"{metrics['micro_f1']:.4f}" for metrics in figures]
    assert "lists in column 'tags'" in result.err


def test_json_metrics_are_the_test_figures_if_there_is_a_test_file(run):
    alone, tested = (run("fit", "train.csv", "--json", *t).json for t in ([], ["--test=test.csv"]))
    assert alone["metrics"] == alone["held_out"]["metrics"] == tested["held_out"]["metrics"]
    assert tested["metrics"] == tested["test"]["metrics"] != alone["metrics"]
    assert tested["metrics"]["micro_f1"] > 0.9
    assert not list(Path().glob("*.multilat"))


@pytest.mark.parametrize("method", ["ml-mlm", "nn-mlm", "lls-mlm", "br-mlm", "correlation-ridge"])
def test_every_method_learns(run, method):
    result = run("fit", "train.csv", "--method", method, "--test", "test.csv", "--json").json
    assert result["metrics"]["micro_f1"] > 0.85


def test_flags_and_set_reach_the_estimator(run):
    options = "--method ml-mlm --set alpha=0.5 --set power=none --references 50 --max-labels 2"
    run("fit", "train.csv", *options.split(), "--set", "threshold=recall=0.9", "-o", "m.multilat")
    wanted = {"alpha": 0.5, "power": None, "references": 50, "threshold": "recall=0.9"}
    assert (wanted | {"max_labels": 2}).items() <= load("m.multilat").get_params().items()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--set alfa=1 --method ml-mlm", "The settings are alpha, column_kinds"),
        ("--effort best --method nn-mlm", "no setting 'effort' for nn-mlm"),
        ("--set alpha", "joined by ="),
        ("--method forest", "Use one of auto, ml-mlm"),
        ("--column widht=id", "Did you mean 'width'"),
        ("--column width=size", "not a column kind"),
        ("--group colur", "Did you mean 'colour'"),
        ("--threshold high", "is not a rule"),
        ("--memory lots", "is not a size"),
        ("--group colour --scheduler tcp://127.0.0.1:1", "Leave out --scheduler"),
    ],
)
def test_a_wrong_option_names_the_remedy(run, options, words):
    assert words in run("fit", "train.csv", *options.split(), code=1).err


def test_a_column_of_codes_can_be_made_a_category(run, shapes):
    codes = pl.col("colour").replace({"red": "1.1", "green": "1.10", "blue": "2"})
    shapes(300, 0).with_columns(codes).write_csv("codes.csv")
    run("fit", "codes.csv", "--column", "COLOUR=category", "-o", "m.multilat")
    assert sorted(load("m.multilat").model_.encoder.categories["colour"]) == ["1.1", "1.10", "2"]


def test_standard_input_gives_the_same_model(run):
    piped = run("fit", "-", "--json", stdin=Path("train.csv").read_bytes()).json
    assert piped["metrics"] == run("fit", "train.csv", "--json").json["metrics"]


def test_a_file_too_large_for_the_budget_is_streamed(run, monkeypatch):
    whole = run("fit", "train.csv", "--json").json
    assert isinstance(training_files.open_training("train.csv", "1GB"), Dataset)
    monkeypatch.setattr(training_files, "_WHOLE_SHARE", 1e-9)
    assert isinstance(training_files.open_training("train.csv", "1GB"), Shards)
    assert run("fit", "train.csv", "--json").json["metrics"] == pytest.approx(whole["metrics"])


def test_a_wanted_precision_reports_the_share_answered(run, shapes):
    rows = shapes(400, 0)
    noisy = np.random.default_rng(1).random(400) < rows["width"].to_numpy()
    rows.with_columns(tags=pl.Series(np.where(noisy, "yes", "no"))).write_csv("noisy.csv")
    options = "fit", "noisy.csv", "--labels", "tags", "--threshold", "precision=0.8"
    held_out = run(*options, "--json").json["held_out"]
    assert 0.1 < held_out["answered"] < 0.9
    assert held_out["precision"] >= 0.8
    assert held_out["precision"] * held_out["answered"] == pytest.approx(held_out["recall"])
    assert f"{held_out['answered']:.4f}  rows that get a label" in run(*options).out


@pytest.fixture
def visits():
    """Each patient has one random class, and six visits that are nearly alike."""
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(60), 6)
    features = random.random((60, 4))[patient] + random.normal(0, 0.005, (360, 4))
    pl.DataFrame(features).with_columns(
        patient=patient, day=np.arange(360) + 10, label=random.choice(["a", "b"], 60)[patient]
    ).write_csv("visits.csv")


@pytest.mark.usefixtures("visits")
@pytest.mark.parametrize(("option", "rows"), [("--group=patient", 360), ("--time=day", 72)])
def test_related_rows_do_not_flatter_the_estimate(run, option, rows):
    assert run("fit", "visits.csv", "--json").json["metrics"]["accuracy"] > 0.95
    result = run("fit", "visits.csv", option, "--json", "-o", "m.multilat").json
    assert result["metrics"]["accuracy"] < 0.75
    assert result["held_out"]["rows"] == rows
    column = option.partition("=")[2]
    assert result["column_kinds"][column] == "ignore"
    pl.read_csv("visits.csv").drop(column).write_csv("new.csv")
    assert len(run("predict", "m.multilat", "new.csv").table) == 360


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-o nowhere/m.multilat", "no folder nowhere"),
        ("-o broken.csv", "also an input"),
        ("--test test.csv -o ./test.csv", "also an input"),
        ("--test tset.csv", "Cannot read tset.csv"),
    ],
)
def test_paths_are_checked_before_the_data_is_read(run, options, words):
    Path("broken.csv").touch()
    assert words in run("fit", "broken.csv", *options.split(), code=1).err


def test_a_bad_test_file_leaves_the_old_model(run, shapes):
    Path("m.multilat").write_text("old")
    shapes(10, 1).drop("width").write_csv("test.csv")
    result = run("fit", "train.csv", "--test", "test.csv", "-o", "m.multilat", "--json", code=1)
    assert "'width'" in result.err
    assert (result.out, Path("m.multilat").read_text()) == ("", "old")


def test_emotions_from_file_to_predictions(run, data_dir):
    train, test = (data_dir / f"emotions/emotions-{part}.arff.gz" for part in ("train", "test"))
    fitted = run("fit", train, "--method=ml-mlm", "--test", test, "-o", "m.multilat", "--json")
    assert fitted.json["metrics"]["micro_f1"] == pytest.approx(0.715, abs=0.002)
    assert run("evaluate", "m.multilat", test, "--json").json["metrics"] == fitted.json["metrics"]
    assert run("predict", "m.multilat", test, "--scores").table.shape == (202, 7)


def test_refits_by_time_report_the_share_answered(run, shapes):
    shapes(300, seed=0).with_row_index("day").write_csv("days.csv")
    held_out = run("fit", "days.csv", "--time", "day", "--threshold", 0.99, "--json").json[
        "held_out"
    ]
    assert 0.1 < held_out["answered"] < 1


def test_column_kinds_apply_to_a_sparse_arff(run):
    names = ["serial", "size", "shop"]
    lines = ["@relation 'shops: -C -2'", *(f"@attribute {name} numeric" for name in names)]
    lines += ["@attribute odd {0,1}", "@attribute even {0,1}", "@data"]
    lines += [f"{{0 {n + 1},1 {n % 7 + 1},2 {n % 4 + 1},{4 - n % 2} 1}}" for n in range(60)]
    Path("shops.arff").write_text("\n".join(lines))
    kinds = ["--column", "serial=id", "--column", "shop=category"]
    fitted = run("fit", "shops.arff", *kinds, "-o", "m", "--json").json
    assert fitted["column_kinds"] == {"serial": "id", "size": "number", "shop": "category"}
    assert run("predict", "m", "shops.arff").table.rows()[:2] == [("1", "even"), ("2", "odd")]


def two_classes(path):
    rows = (
        f"{row % 37 + 20 * (row % 9 > 0)}.5,{'legit' if row % 9 else 'fraud'}" for row in range(200)
    )
    path.write_text("\n".join(["amount,label", *rows]))
    return path


def test_a_model_never_replaces_a_data_file(run, tmp_path):
    other = two_classes(tmp_path / "other.csv")
    refused = run("fit", two_classes(tmp_path / "data.csv"), "-o", other, code=1)
    assert "other.multilat" in refused.err
    assert other.read_text().startswith("amount")


def test_a_rule_on_two_classes_names_and_reports_the_class_it_is_about(run, tmp_path):
    data = two_classes(tmp_path / "data.csv")
    assert "recall 0.7 for class 'legit'" in run("fit", data, "--threshold", "recall=0.7").out
    assert "likeliest" not in run("fit", data, "--threshold", "macro_f1").out
    held_out = run("fit", data, "--threshold", "recall=0.7", "--json").json["held_out"]
    assert held_out["precision"] == held_out["per_label"][1]["precision"] != held_out["recall"]
