"""Which rows a report judges, for every kind of model, and what it refuses."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from typer.testing import CliRunner

import multilat
from multilat import AutoClassifier, MLMClassifier, MultilatError, report
from multilat.cli.app import app
from multilat.models import sample
from tests.examples import ESTIMATORS, LABELS, numbers, table, texts

pytest.importorskip("jinja2")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noisy(rows=150, seed=0):
    X, Y = numbers(rows, seed)
    return X, Y ^ (np.random.default_rng(seed + 100).random(Y.shape) < 0.1)


def run(*arguments, code=0):
    result = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    if "--json" in arguments:
        return json.loads(result.stdout)
    return result.stderr if code else result.stdout


def write_news(path, seed, extra=None):
    Y = noisy(120, seed)[1]
    topics = ["|".join(LABELS[row == 1]) or "other" for row in Y]
    topics[0] = extra or topics[0]
    frame = pl.DataFrame({"story": texts(numbers(120, seed)[1], seed), "topics": topics})
    frame.with_columns(group=np.arange(120) % 4).write_csv(path)
    return frame


@pytest.fixture(scope="module")
def memoriser():
    """It is always right about its training rows."""
    return MLMClassifier(decoder="nn").fit(*noisy())


def test_the_figures_are_those_that_fit_and_evaluate_print():
    train = write_news("train.csv", 0)
    write_news("test.csv", 1, extra="new")
    fitted = run("fit", "train.csv", "--labels", "topics", "-o", "news.multilat", "--json")
    alone, shown = (run("report", "news.multilat", *data, "--json") for data in ([], ["train.csv"]))
    assert alone["metrics"] == shown["metrics"] == fitted["metrics"]
    assert alone["mistakes"][0]["contents"] is None
    for mistake in shown["mistakes"]:
        assert mistake["contents"]["texts"] == [train["story"][mistake["position"]]]
        assert mistake["row"] == mistake["position"] + 2  # as a spreadsheet shows it

    arguments = ("news.multilat", "test.csv", "--threshold", "0.7", "--json")
    tested, evaluated = run("report", *arguments), run("evaluate", *arguments)
    assert tested["metrics"] == evaluated["metrics"]
    assert tested["unseen_labels"] == evaluated["unseen_labels"] == {"new": 1}
    for name in ("precision", "recall", "answered"):
        assert tested["intervals"][name]["value"] == pytest.approx(evaluated[name])
    assert not Path("report.html").exists()
    assert "120 new rows" in run("report", "news.multilat", "test.csv")
    assert "Training never saw 1 label" in Path("report.html").read_text()


def test_shards_give_the_same_report_as_one_file():
    write_news("train.csv", 0)
    mixed = pl.concat([write_news("new.csv", 1, extra="new"), write_news("train.csv", 0)])[::-1]
    Path("shards").mkdir()
    for number, shard in enumerate(mixed.iter_slices(70)):
        shard.write_csv(f"shards/{number}.csv")
    mixed.write_csv("mixed.csv")
    run("fit", "train.csv", "--labels", "topics", "--column", "group=ignore", "-o", "a.multilat")
    whole, parts = (report("a.multilat", data) for data in ("mixed.csv", "shards"))
    assert whole["source"] == parts["source"]
    assert min(whole["source"]["held_out"], whole["source"]["new"]) > 100
    assert whole["metrics"] == pytest.approx(parts["metrics"])
    for mistake in parts["mistakes"]:
        assert mistake["contents"]["texts"] == [mixed["story"][mistake["position"]]]


def test_a_fit_judged_by_groups_is_not_passed_off_as_such():
    write_news("train.csv", 0)
    run("fit", "train.csv", "--labels", "topics", "--group", "group", "-o", "news.multilat")
    run("report", "news.multilat")
    assert "learn from its own group" in Path("report.html").read_text()


@pytest.mark.parametrize("rule", ["micro_f1", "macro_f1"])
def test_training_rows_never_flatter_in_any_order(rule):
    X, Y = noisy()
    model, order = MLMClassifier(threshold=rule).fit(X, Y), np.arange(150)[::-1]
    figures = report(model, (X[order], Y[order]))
    assert figures["metrics"] == pytest.approx(model.estimate().metrics)
    assert figures["metrics"]["accuracy"] < 0.8 < model.score(X, Y)
    worst = figures["mistakes"][0]
    assert worst["contents"]["values"]["column 1"] == f"{X[order][worst['position'], 0]:.6g}"


def test_a_mixture_of_old_and_new_rows_is_told_apart(memoriser):
    (X, Y), (new_X, new_Y) = noisy(), noisy(100, seed=1)
    mixed = report(memoriser, (np.vstack([new_X, X[:40]]), np.vstack([new_Y, Y[:40]])))
    old, new = (report(memoriser, data, None) for data in ((X[:40], Y[:40]), (new_X, new_Y)))
    assert (mixed["source"]["held_out"], mixed["source"]["new"]) == (40, 100)
    right = 40 * old["metrics"]["accuracy"] + 100 * new["metrics"]["accuracy"]
    assert 140 * mixed["metrics"]["accuracy"] == pytest.approx(right)
    assert old["metrics"]["accuracy"] < 0.8


def test_a_few_repeats_leave_a_test_set_a_test_set(memoriser):
    X, Y = (np.vstack([a, b[:2]]) for a, b in zip(noisy(100, seed=1), noisy(), strict=True))
    figures = report(memoriser, (X, Y))
    assert (figures["source"]["new"], figures["source"]["repeats"]) == (102, 2)
    assert figures["metrics"]["accuracy"] == pytest.approx(memoriser.score(X, Y))


def test_corrected_labels_are_judged_as_they_are_now(memoriser):
    figures = report(memoriser, numbers(150))
    assert figures["source"]["held_out"] == 150
    assert [row["support"] for row in figures["per_label"]] == numbers(150)[1].sum(axis=0).tolist()


def test_a_stripped_model_needs_rows_that_could_be_new(memoriser):
    memoriser.save("lean.multilat", diagnostics=False)
    with pytest.raises(MultilatError, match="without its diagnostics"):
        report("lean.multilat")
    with pytest.raises(MultilatError, match="would flatter"):
        report("lean.multilat", noisy())
    assert not Path("report.html").exists()
    assert not report("lean.multilat", noisy(80, seed=1))["source"]["checked"]
    assert "keeps no record" in Path("report.html").read_text()


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("count", [2, 4, None])
def test_every_estimator_reports_its_own_estimate(estimator, count):
    X, Y = table(120)
    y = Y if count is None else (Y[:, 0] + 2 * Y[:, 1]) % count
    settings = {"epochs": 3} if estimator.__name__ == "NeuralClassifier" else {}
    model = estimator(**settings).fit(X, y)
    figures = report(model, (X, y))
    assert figures["metrics"] == model.estimate().metrics
    assert bool(figures["training"]) == bool(settings)
    assert "nan" not in Path("report.html").read_text().split("<body>")[1].split("<script>")[0]


@pytest.mark.parametrize(
    "model",
    [
        *(MLMClassifier(decoder=decoder, threshold="cardinality") for decoder in ("lls", "br")),
        *(AutoClassifier(route=route, top_k=2) for route in ("landmarks", "iterative")),
    ],
)
def test_other_decoders_and_routes_on_sparse_rows(model):
    X, Y = noisy(200)
    X = sparse.csr_array(X * (np.abs(X) > 0.3))
    assert report(model.fit(X, Y), (X, Y))["metrics"] == model.estimate().metrics


def test_a_network_is_not_judged_on_the_rows_it_learnt_from():
    pytest.importorskip("torch")
    X, Y = noisy()
    model = multilat.NeuralClassifier(epochs=2).fit(X, Y)
    held = len(model.held_out_.rows)
    source = report(model, (X[::-1], Y[::-1]))["source"]
    assert (source["held_out"], source["left_out"], source["new"]) == (held, 150 - held, 0)
    with pytest.raises(MultilatError, match="would flatter"):
        report(model.set_params(validation=0).fit(X, Y), (X, Y))


def test_weights_and_top_scores_follow_the_estimate(monkeypatch):
    monkeypatch.setattr(sample, "_MOST_DENSE_SCORES", 0)
    monkeypatch.setattr(sample, "_TOP_SCORES", 2)
    model = AutoClassifier().fit(*noisy(), sample_weight=np.arange(150) % 3 + 1)
    figures = report(model)
    assert figures["metrics"] == model.estimate().metrics
    assert figures["source"]["weighted"]
    assert figures["source"]["top_scores_only"]
    assert len({mistake["row"] for mistake in figures["mistakes"]}) == 12
    assert all(row["f1_high"] - row["f1_low"] > 0.08 for row in figures["per_label"])


@pytest.mark.parametrize("rows", [1, 3])
def test_the_smallest_tasks_still_make_a_page(memoriser, rows):
    X = noisy(rows, seed=1)[0]
    for Y in (memoriser.predict(X), np.zeros((rows, 3), int)):
        assert report(memoriser, (X, Y))["rows"] == rows
    assert "so few rows" in Path("report.html").read_text()


def test_an_ignored_column_stays_out_of_the_page():
    X, Y = table(80)
    X = X.with_columns(private=pl.lit("confidential"))
    model = AutoClassifier(column_kinds={"private": "ignore"}).fit(X, Y ^ np.eye(80, 3, dtype=int))
    contents = report(model, (X, Y ^ np.eye(80, 3, dtype=int)))["mistakes"][0]["contents"]
    assert contents["ids"][0].startswith("r0-")
    assert "price" in contents["values"]
    assert "confidential" not in Path("report.html").read_text()


def test_no_file_is_lost(memoriser):
    memoriser.save("model.html")
    Path("report.html").write_text("mine")
    with pytest.raises(MultilatError, match="also an input"):
        report("model.html", output="model.html")
    assert "ends in .html" in run("report", "model.html", "-o", "train.csv", code=1)
    assert "not a report" in run("report", "model.html", code=1)
    assert Path("report.html").read_text() == "mine"
    run("report", "model.html", "-o", "report.html")
    run("report", "model.html")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (numbers()[0], "a pair"),
        ((numbers(9)[0], numbers(8)[1]), "9 rows but y has 8"),
        ((numbers()[0][:, :4], numbers()[1]), "4"),
        ("absent.csv", "no such file"),
    ],
)
def test_bad_data_is_explained(memoriser, data, message):
    with pytest.raises(MultilatError, match=message):
        report(memoriser, data)


def test_a_page_names_no_folder_above_the_working_one(tmp_path, monkeypatch):
    (home := tmp_path / "ada-lovelace").mkdir()
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    write_news(home / "news.csv", 0)
    run("fit", str(home / "news.csv"), "--labels", "topics", "-o", str(home / "news.multilat"))
    for model in (home / "news.multilat", "../ada-lovelace/news.multilat"):
        report(model)
        page = Path("report.html").read_text("utf-8")
        assert "news.csv" in page
        assert "ada-lovelace" not in page
