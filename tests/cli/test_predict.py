from pathlib import Path

import numpy as np
import polars as pl
import pytest

from multilat import evaluate, load, read_dataset
from multilat.jobs import new_rows


@pytest.fixture(params=["one block", "many blocks"])
def _blocks(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(new_rows, "_SCORE_BYTES", 500)


def label_counts(result):
    return set(result.table["labels"].str.split("|").list.len())


@pytest.mark.usefixtures("_blocks")
def test_predictions_are_those_of_python_with_the_ids_first(run, model, shapes):
    table = run("predict", model, "test.csv", "--scores", "--uncertainty").table
    fitted, X = load(model), read_dataset("test.csv").X
    assert table.columns == ["id", "labels", "uncertainty", "plain", "red", "tall", "wide"]
    assert table["id"].equals(shapes(80, 1)["id"])
    assert table["labels"].to_list() == ["|".join(row) for row in fitted.predict(X)]
    figures = np.column_stack([fitted.uncertainty(X), fitted.predict_proba(X)])
    np.testing.assert_allclose(table[:, 2:].cast(pl.Float64), figures, atol=1e-3)


def test_top_k_gives_only_the_best_labels_with_their_scores(run, model):
    table = run("predict", model, "test.csv", "--top-k", 2, "--scores").table
    fitted = load(model)
    scores = fitted.predict_proba(read_dataset("test.csv").X)
    best = fitted.classes_[np.argsort(-scores, kind="stable")[:, :2]]
    assert table.columns == ["id", "labels", "label_1", "score_1", "label_2", "score_2"]
    assert table["labels"].to_list() == list(map("|".join, best))
    assert table["label_2"].to_list() == list(best[:, 1])
    np.testing.assert_allclose(table["score_2"].cast(float), np.sort(scores)[:, -2], atol=1e-6)


def test_rows_without_a_label_keep_their_place(run, model):
    rows = run("predict", model, "test.csv", "--threshold", 1, "--json").json
    assert rows["rows"] == 80
    assert [row["labels"] for row in rows["predictions"]] == [[]] * 80


def test_columns_may_come_in_another_order_and_without_labels(run, model):
    moved = pl.read_csv("test.csv").select("colour", "height", "id", "width").write_csv()
    assert run("predict", model, "-", stdin=moved).out == run("predict", model, "test.csv").out


def test_a_file_without_rows_gets_its_column_names(run, model):
    Path("empty.csv").write_text("id,width,height,colour\n")
    assert run("predict", model, "empty.csv").out == "id,labels\n"
    assert run("predict", model, "empty.csv", "--json").json["predictions"] == []


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize(
    ("name", "read"), [("out.parquet", pl.read_parquet), ("out.jsonl", pl.read_ndjson)]
)
def test_formats_with_lists_get_lists(run, model, name, read):
    assert run("predict", model, "test.csv", "-o", name, "--json").json["rows"] == 80
    expected = run("predict", model, "test.csv", "--json").json["predictions"]
    assert read(name).to_dicts() == expected


def test_labels_called_like_other_columns_stay_apart(run, shapes):
    names = {"wide": "labels", "tall": "id", "red": "id_2", "plain": "^.*$"}
    shapes(200, 0).with_columns(pl.col("tags").str.replace_many(names)).write_csv("odd.csv")
    run("fit", "odd.csv", "-o", "m.multilat")
    header = run("predict", "m.multilat", "odd.csv", "--scores").out.partition("\n")[0]
    assert header == "id,labels,^.*$,id_3,id_2,labels_2"


def test_a_failure_after_some_rows_leaves_the_old_output(run, model, shapes):
    Path("shards").mkdir()
    shapes(50, 1).write_csv("shards/1.csv")
    shapes(50, 2).drop("width").write_csv("shards/2.csv")
    Path("out.csv").write_text("old")
    assert "2.csv" in run("predict", model, "shards", "-o", "out.csv", code=1).err
    assert Path("out.csv").read_text() == "old"


def test_an_input_is_never_overwritten(run, model):
    for output in ("test.csv", model):
        assert "also an input" in run("predict", model, "test.csv", "-o", output, code=1).err


@pytest.mark.usefixtures("_blocks")
def test_evaluate_equals_python_and_counts_unseen_labels_as_misses(run, model, shapes):
    rows = shapes(80, 1)
    rows[70, "tags"] += "|round"
    rows.write_csv("test.csv")
    fitted, test = load(model), read_dataset("test.csv")
    scores = fitted.predict_proba(test.X)
    expected = evaluate(test.y, fitted.predict(test.X), scores, labels=fitted.classes_)
    result = run("evaluate", model, "test.csv", "--json")
    assert result.json["metrics"] == pytest.approx(expected, abs=1e-4)
    assert result.json["unseen_labels"] == {"round": 1}
    assert "1 miss: 'round'" in result.err


def test_evaluate_lists_the_weakest_labels_unless_asked_for_all(run, shapes):
    classes = (pl.col("width") * 14.9).cast(int).cast(str).str.pad_start(4, "c")
    shapes(300, 0).with_columns(tags=classes).write_csv("many.csv")
    run("fit", "many.csv", "-o", "m.multilat")
    for options, listed in ([], 10), (["--all-labels"], 15):
        assert run("evaluate", "m.multilat", "many.csv", *options).out.count("\ncc") == listed


def test_adjust_saves_another_rule_and_options_still_override_it(run, model):
    result = run("adjust", model, "--top-k", 3, "-o", "top.multilat", "--json").json
    assert result["metrics"] == load("top.multilat").estimate().metrics
    assert label_counts(run("predict", "top.multilat", "test.csv")) == {3}
    assert label_counts(run("predict", "top.multilat", "test.csv", "--max-labels", 2)) == {1, 2}


def test_a_stripped_model_predicts_alike_but_cannot_be_tuned(run, model):
    run("adjust", model, "--strip-diagnostics", "-o", "small.multilat")
    assert Path("small.multilat").stat().st_size < model.stat().st_size
    assert run("predict", "small.multilat", "test.csv").out == run("predict", model, "test.csv").out
    refused = run("predict", "small.multilat", "test.csv", "--threshold=macro_f1", code=1)
    assert "diagnostics" in refused.err


def test_a_cluster_gives_the_same_model_and_predictions(run, shapes):
    distributed = pytest.importorskip("distributed")
    Path("shards").mkdir()
    for seed in range(7):
        shapes(50, seed).write_parquet(f"shards/{seed}.parquet")
    local = run("fit", "shards", "--json").json
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = "--scheduler", cluster.scheduler_address
        fitted = run("fit", "shards", "-o", "m.multilat", "--json", *remote).json
        predicted = run("predict", "m.multilat", "shards", *remote)
    assert fitted["metrics"] == pytest.approx(local["metrics"], abs=1e-4)
    assert predicted.out == run("predict", "m.multilat", "shards").out
    assert len(predicted.table) == 350
