import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from multilat import AutoClassifier, MLMClassifier, MultilatError, NeuralClassifier, advise, load
from multilat.insight.advice.advising import built_in_advice
from multilat.insight.advice.case import Case
from multilat.insight.advice.commands import Commands
from multilat.insight.advice.rules import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, ranked_suggestions
from multilat.jobs.origin import Origin
from multilat.models.file import read_model
from multilat.neural.history import as_curves
from tests.examples import numbers, texts
from tests.insight.advice_cases import long_tail, long_tail_table, run, run_line

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def every_suggestion(model, goal=None):
    case = Case.of(model, goal)
    return ranked_suggestions(case, Commands(model, case.setup, Origin(), None))


def changed_settings(model, goal=None):
    return {name for one in every_suggestion(model, goal) for name in one.changes}


def with_diagnostics(model, **parts):
    return replace(model, diagnostics=replace(model.diagnostics, **parts))


def test_a_long_tail_gets_thresholds_for_each_label_with_the_gain_that_adjust_shows():
    long_tail_table(1500).write_csv("train.csv")
    before = run("fit", "train.csv", "-o", "m.multilat", "--json").json["metrics"]["macro_f1"]
    advice = run("advise", "m.multilat", "--goal", "macro_f1", "--json").json
    first = advice["suggestions"][0]
    assert len(advice["suggestions"]) == 3
    assert any("Rare labels" in finding for finding in advice["findings"])
    assert first["command"] == "multilat adjust m.multilat --threshold macro_f1 -o m-2.multilat"
    after = run_line(first["command"] + " --json").json["metrics"]["macro_f1"]
    assert first["gain"] == pytest.approx(after - before)
    assert first["gain"] > 0.05
    assert "-o m-3.multilat" in run("advise", "m.multilat", "--goal", "macro_f1").out


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("labels", ["--effort", "fast", "--max-labels", 3, "--memory", "2GB"]),
        ("labels", ["--method", "nn-mlm", "--references", 40, "--set", "alpha=5"]),
        ("binary", ["--method", "correlation-ridge", "--set", "features=raw", "--group", "site"]),
        ("classes", ["--set", "route=landmarks", "--threshold", "precision=0.6"]),
        pytest.param(
            "labels",
            ["--method", "neural", "--epochs", 2, "--set", "hidden=8", "--set", "scaling='none'"],
            marks=needs_torch,
        ),
    ],
)
def test_every_command_runs_and_changes_nothing_else(task, options):
    table = long_tail_table(120).with_columns(site=pl.int_range(120) % 7)
    classes = pl.col("a").gt(0).cast(int) + pl.col("b").gt(0).cast(int) * (task == "classes")
    table = table if task == "labels" else table.with_columns(tags=classes)
    name = "it's $HOME; é.csv"
    table = table.rename({"tags": "é `x`", "site": "site" if task == "binary" else "my site"})
    Path(name).write_text(table.write_csv(), encoding="cp1252")
    reading = ["--labels", "é `x`", "--encoding", "cp1252"]
    reading += [] if task == "binary" else ["--column", "my site=category"]
    run("fit", name, "-o", "m.multilat", *reading, *options)
    model = read_model("m.multilat")
    case, origin = Case.of(model, "macro_f1"), Origin.of(model, Path("m.multilat"))
    commands = Commands(model, case.setup, origin, Path("m.multilat"))
    suggestions = ranked_suggestions(case, commands)
    assert len(suggestions) >= 3
    for one in suggestions:
        if one.changes.get("method") == "neural" and not find_spec("torch"):
            continue
        command = commands.changing(one.changes) if one.changes else one.command
        run_line(command)
        if not one.changes:
            continue
        new = read_model(command.split()[-1])
        assert (new.layout, new.encoder.kinds) == (model.layout, model.encoder.kinds)
        assert new.diagnostics.run["splitting"] == model.diagnostics.run["splitting"]
        changes = {name: value for name, value in one.changes.items() if name != "method"}
        if "method" in one.changes:
            kept = {name: model.settings[name] for name in ("max_labels", "memory", "column_kinds")}
            assert (kept | changes).items() <= new.settings.items()
        else:
            assert new.settings == model.settings | changes


def test_the_command_finds_the_data_from_any_folder_or_else_says_data(monkeypatch):
    Path("work").mkdir()
    long_tail_table(100).write_csv("work/train.csv")
    run("fit", "work/train.csv", "--effort", "fast", "-o", "work/m.multilat")
    shutil.move("work", "moved")
    assert "fit moved/train.csv " in run("advise", "moved/m.multilat").out
    monkeypatch.chdir("moved")
    assert "fit train.csv " in run("advise", "m.multilat").out
    Path("train.csv").unlink()
    assert "fit DATA " in run("advise", "m.multilat").out


def test_a_stripped_model_keeps_no_path_and_still_gets_advice():
    long_tail_table(100).write_csv("private.csv")
    run("fit", "private.csv", "-o", "m.multilat")
    run("adjust", "m.multilat", "--strip-diagnostics", "-o", "bare.multilat")
    assert b"private" not in Path("bare.multilat").read_bytes()
    advice = advise("bare.multilat", "macro_f1")
    assert advice.score is None
    run_line(advice.suggestions[0].command.replace("DATA", "private.csv"))
    assert load("bare-2.multilat").threshold == "macro_f1"


def test_wrong_labels_are_noticed_and_clean_ones_are_not():
    X, Y = numbers(1000)
    flips = np.random.default_rng(1).random(Y.shape) < 0.03
    clean, noisy = (advise(AutoClassifier(effort="fast").fit(X, y)) for y in (Y, Y ^ flips))
    assert not any("contradicts" in finding for finding in clean.findings)
    assert any("contradicts" in finding for finding in noisy.findings)
    assert "Check the labels" in [one.title for one in noisy.suggestions]


@pytest.mark.parametrize(
    ("ending", "encoder"), [(" and to", ENGLISH_ENCODER), (" 今天的新闻", MULTILINGUAL_ENCODER)]
)
def test_plain_text_gets_an_encoder_for_its_language(ending, encoder):
    Y = numbers()[1]
    model = AutoClassifier().fit([text + ending for text in texts(Y)], Y).model_
    assert {"encoder": encoder} in [one.changes for one in every_suggestion(model)]


@pytest.mark.parametrize("rule", [{"threshold": "precision=0.9"}, {"top_k": 2}, {"threshold": 0.9}])
def test_a_rule_that_meets_a_need_is_left_alone_unless_the_goal_says_otherwise(rule):
    model = AutoClassifier(**rule).fit(*long_tail(300)).model_
    assert "threshold" not in changed_settings(model)
    assert "threshold" in changed_settings(model, "micro_f1")


def test_a_slow_fit_gets_less_effort():
    model = AutoClassifier().fit(*numbers()).model_
    slow = with_diagnostics(model, run={"seconds": 900.0})
    assert {"effort": "fast"} in [one.changes for one in built_in_advice(slow).suggestions]
    assert "effort" not in changed_settings(model)


@pytest.fixture(scope="module")
def network():
    pytest.importorskip("torch")
    return NeuralClassifier(epochs=10).fit(*numbers(300)).model_


@pytest.mark.parametrize(
    ("held_loss", "merit", "remedies"),
    [
        ([6, 5, 4, 3, 2, 1], [0.5, 0.6, 0.7, 0.75, 0.8, 0.85], {"epochs"}),
        ([5, 3, 2, 3, 4, 5], [0.7, 0.8, 0.9, 0.9, 0.9, 0.9], {"dropout", "weight_decay"}),
        ([5, 4, 4, 4, 4, 4], [0.7, 0.9, 0.7, 0.85, 0.7, 0.8], {"label_smoothing", "learning_rate"}),
        ([5, 4, 3, 3, 3, 3], [0.7, 0.8, 0.9, 0.9, 0.9, 0.9], set()),
    ],
)
def test_a_networks_curves_lead_to_their_remedies(network, held_loss, merit, remedies):
    history = [
        {"epoch": n, "loss": 1 / n, "validation_loss": loss, "validation_micro_ap": ap}
        for n, (loss, ap) in enumerate(zip(held_loss, merit, strict=True), 1)
    ]
    model = with_diagnostics(network, details=as_curves(history))
    model = replace(model, summary=model.summary | {"best_epoch": int(np.argmax(merit)) + 1})
    every = {"epochs", "dropout", "weight_decay", "label_smoothing", "learning_rate"}
    assert changed_settings(model) & every == remedies


def test_mixed_precision_is_only_for_a_slow_fit_on_a_gpu(network):
    on_cpu, on_gpu = (
        with_diagnostics(network, run={"seconds": 900.0, "device": name})
        for name in ("cpu", "cuda")
    )
    assert "precision" in changed_settings(on_gpu) - changed_settings(on_cpu)


@needs_torch
def test_a_networks_long_tail_gets_sampling_and_weights():
    model = NeuralClassifier(epochs=4).fit(*long_tail(1500)).model_
    assert {"sampling", "positive_weight"} <= changed_settings(model, "macro_f1")


def test_mistakes_are_explained():
    model = MLMClassifier().fit(*numbers())
    with pytest.raises(MultilatError, match=r"no goal 'f2'.*macro_f1"):
        advise(model, "f2")
    with pytest.raises(MultilatError, match="fitted multilat estimator"):
        advise(MLMClassifier())
    with pytest.raises(MultilatError, match="no option 'gaol'"):
        advise(model, gaol="lrap")
    with pytest.raises(MultilatError, match="at least 10 rows"):
        advise(model, data=numbers(4))
    with pytest.raises(MultilatError, match="--try"):
        advise(model, output="new.multilat")
    with pytest.raises(MultilatError, match="--llm"):
        advise(model, base_url="http://127.0.0.1/v1")


def test_built_in_advice_for_a_closed_form_model_imports_no_scikit_learn(tmp_path):
    AutoClassifier().fit(*long_tail(100)).save(tmp_path / "m.multilat")
    code = (
        "import sys; from multilat.models.file import read_model; "
        "from multilat.insight.advice.advising import built_in_advice; "
        "built_in_advice(read_model(sys.argv[1])); assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "m.multilat"], check=True)
