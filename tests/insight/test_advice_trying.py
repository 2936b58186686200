import json
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from multilat import (
    AutoClassifier,
    MLMClassifier,
    MultilatError,
    NeuralClassifier,
    advise,
    evaluate,
    load,
)
from multilat.estimators.learners.base import Learner
from multilat.evaluation.cross_validation import cross_validate
from multilat.features.pretrained import pinning
from multilat.insight.advice import requirements, rules, trying
from multilat.insight.advice.case import Case
from multilat.insight.advice.fold_scores import over_folds
from multilat.insight.advice.rows import Rows
from multilat.insight.advice.trying import try_changes
from multilat.insight.advice.verdicts import judge
from multilat.jobs.origin import Origin
from multilat.jobs.separation import Separation
from multilat.models.file import read_model, write_model
from tests import tiny_encoders
from tests.examples import numbers, texts
from tests.insight.advice_cases import long_tail, long_tail_table, run

TRY = ("advise", "m.multilat", "--goal", "macro_f1", "--try", "train.csv")


@pytest.fixture(autouse=True)
def _in_an_empty_folder_and_without_slow_networks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rules, "_MOST_NETWORK_ROWS", 0)


@pytest.fixture
def poor_fit():
    """Its rule gives far too few labels."""
    long_tail_table(300).write_csv("train.csv")
    run("fit", "train.csv", "--threshold", 0.999, "-o", "m.multilat")


@pytest.fixture
def fits(monkeypatch):
    """The settings of every fit from here on."""
    made, fit = [], Learner.fit

    def watched(self, *arguments, **options):
        made.append(self.get_params() | options)
        return fit(self, *arguments, **options)

    monkeypatch.setattr(Learner, "fit", watched)
    return made


def trial_of(estimator, data, goal, *candidates):
    case = Case.of(estimator.model_, goal)
    rows = Rows.of(data, case, Origin())
    return try_changes(case, candidates, rows, {}, lambda setup: setup.estimator(), 0)


@pytest.mark.usefixtures("poor_fit")
def test_a_winner_goes_in_a_new_file_and_no_round_repeats_an_attempt():
    before = Path("m.multilat").read_bytes()
    Path("m-2.multilat").write_text("mine")
    first = run(*TRY, "--json").json
    assert first["trial"]["winner"]["changes"]["threshold"] == "macro_f1"
    assert first["saved"] == "m-3.multilat"
    assert (Path("m.multilat").read_bytes(), Path("m-2.multilat").read_text()) == (before, "mine")
    long_tail_table(500, seed=1).write_csv("test.csv")
    old, new = (
        run("evaluate", name, "test.csv", "--json").json["metrics"]["macro_f1"]
        for name in ("m.multilat", "m-3.multilat")
    )
    assert new > old + 0.03
    for name in ("m.multilat", "m-3.multilat"):
        second = run("advise", name, "--goal", "macro_f1", "--json").json
        assert second["tried"] == first["tried"]
        tried = [attempt["changes"] for attempt in first["tried"]]
        assert not [one for one in second["suggestions"] if one["changes"] in tried]
        assert '{"threshold": "macro_f1"}: gain +' in second["prompt"]
    assert "nothing left to try" in run(*TRY).err
    run("fit", "test.csv", "-o", "m.multilat")
    assert advise("m.multilat").tried == []


def test_nothing_is_saved_when_nothing_is_better():
    table = long_tail_table(200)
    table.with_columns(pl.col("tags").shuffle(0)).write_csv("train.csv")
    run("fit", "train.csv", "-o", "m.multilat")
    assert "nothing was saved" in run("advise", "m.multilat", "--try", "train.csv").out
    assert list(Path().glob("*.multilat")) == [Path("m.multilat")]


@pytest.mark.parametrize("goal", ["micro_f1", "hamming_loss", "lrap"])
def test_scores_equal_plain_cross_validation_and_rules_share_fits(goal, fits):
    X, Y = long_tail(150)
    lists = [[f"t{label}" for label in np.flatnonzero(row)] for row in Y]
    lists[0].append("only once")
    model, candidates = MLMClassifier().fit(X, lists), [{"threshold": 0.7}, {"references": 9}]
    trial = trial_of(model, (X, lists), goal, *candidates)
    assert len(fits) == 1 + 2 * 5
    plain = [
        np.array([fold[goal] for fold in cross_validate(MLMClassifier(**one), X, lists).folds])
        for one in ({}, *candidates)
    ]
    assert trial.score == pytest.approx(plain[0].mean())
    for attempt, scores in zip(trial.attempts, plain[1:], strict=False):
        gains = (scores - plain[0]) * (-1 if goal == "hamming_loss" else 1)
        assert (attempt.gain, attempt.spread) == pytest.approx((gains.mean(), gains.std(ddof=1)))


@pytest.mark.parametrize("form", ["lists", "classes"])
def test_macro_f1_is_that_of_all_the_folds_predictions_together(form):
    X, Y = long_tail(150)
    lists = [[f"t{label}" for label in np.flatnonzero(row)] for row in Y]
    lists[0].append("only once")
    y = lists if form == "lists" else [(row or ["none"])[-1] for row in lists]
    model = MLMClassifier().fit(X, y)
    trial = trial_of(model, (X, y), "macro_f1", {"references": 9})
    rows = Rows.of((X, y), Case.of(model.model_, None), Origin())

    def pooled(**settings):
        true, given = [], []
        for train, test in Separation(rows.dataset, None, None).folds(5):
            true += [y[row] for row in test]
            fitted = MLMClassifier(**settings).fit(X[train], [y[row] for row in train])
            given += list(fitted.predict(X[test]))
        return evaluate(true, given)["macro_f1"]

    assert trial.score == pytest.approx(pooled())
    assert trial.attempts[0].gain == pytest.approx(pooled(references=9) - trial.score)


@pytest.mark.parametrize(("recall", "least", "most"), [(0.5, 0, 0.07), (0.9, 0.9, 1)])
def test_noise_seldom_wins_in_macro_f1_with_rare_labels_and_a_real_gain_does(recall, least, most):
    random, shape = np.random.default_rng(0), (5, 10, 40)

    def scores(true, recall):
        hits = random.binomial(true, recall)
        blocks = np.stack([hits, true + hits + random.poisson(0.02, shape)], axis=2)
        whole = blocks.sum(axis=1, keepdims=True)
        return over_folds(np.hstack([whole, whole - blocks]), "macro_f1", exclusive=False)

    def has_winner():
        true = random.poisson(2 / np.arange(1, 41), shape)
        current = scores(true, 0.5)
        attempts = (judge({}, "macro_f1", scores(true, recall), current, 3) for _ in range(3))
        return any(attempt.verdict == "better" for attempt in attempts)

    assert least <= np.mean([has_winner() for _ in range(300)]) <= most


def test_a_pair_wins_though_neither_part_is_clearly_better_alone(monkeypatch):
    noise = np.array([[-2], [-1], [0], [1], [2]]) * np.ones(11)
    folds = count()

    def scored(model, rules, *_):
        fold, is_refit = next(folds) % 5, model.settings["references"] == 9
        parts = np.array([[is_refit + (rule.level == 0.7)] for rule in rules])
        return 1.5 * parts + (parts > 0) * noise[fold]

    monkeypatch.setattr(trying, "score_fold", scored)
    X, Y = numbers(60)
    model, candidates = MLMClassifier().fit(X, Y), [{"references": 9}, {"threshold": 0.7}]
    refit, rule, pair = trial_of(model, (X, Y), "micro_f1", *candidates).attempts
    assert [refit.verdict, rule.verdict, pair.verdict] == ["within noise", "within noise", "better"]
    assert pair.needed == pytest.approx(refit.needed)
    assert refit.needed > rule.needed


@pytest.mark.parametrize("threshold", [0.6, 0.9])
def test_a_refit_and_a_rule_are_also_tried_together(threshold):
    X, Y = numbers(300)
    model = MLMClassifier(references=3, threshold=threshold).fit(X, Y)
    trial = trial_of(model, (X, Y), "micro_f1", {"references": 60}, {"threshold": "micro_f1"})
    assert trial.winner.changes == {"references": 60, "threshold": "micro_f1"}


def test_a_failed_fit_does_not_stop_the_others():
    X, Y = numbers(100)
    X[0, 0] = np.nan
    model = AutoClassifier().fit(X, Y)
    trial = trial_of(model, (X, Y), "micro_f1", {"method": "ml-mlm"}, {"effort": "fast"})
    assert [attempt.verdict == "failed" for attempt in trial.attempts] == [True, False]


@pytest.mark.parametrize(
    ("shift", "tries", "least", "most"), [(0, 3, 0, 0.07), (0, 12, 0, 0.07), (1.5, 3, 0.95, 1)]
)
def test_noise_seldom_wins_however_many_tries_and_a_real_gain_does(shift, tries, least, most):
    random = np.random.default_rng(0)

    def scores(mean):
        blocks = mean + random.normal(size=(5, 10)) + 0.3 * random.normal(size=(5, 1))
        return np.column_stack([blocks.mean(1), (blocks.sum(1, keepdims=True) - blocks) / 9])

    def has_winner():
        current = scores(0)
        verdicts = (judge({}, "lrap", scores(shift), current, tries).verdict for _ in range(tries))
        return "better" in verdicts

    assert least <= np.mean([has_winner() for _ in range(300)]) <= most


@pytest.mark.usefixtures("poor_fit")
def test_bad_outputs_and_rows_are_refused_before_any_fit(fits):
    long_tail_table(50).with_columns(tags=pl.lit("x|y")).write_csv("other.csv")
    long_tail_table(50).drop("b").write_csv("narrow.csv")
    for output, cause in [("m.multilat", "exists"), ("a.csv", "data file"), ("no/a", "no folder")]:
        assert cause in run(*TRY, "-o", output, code=1).err
    assert "have the labels" in run(*TRY[:-1], "other.csv", code=1).err
    assert "columns 'b'" in run(*TRY[:-1], "narrow.csv", code=1).err
    for foreign in ("my notes", json.dumps({"attempts": [{"changes": 1}]})):
        Path("m.multilat.tried.json").write_text(foreign)
        assert "Move or delete" in run(*TRY, code=1).err
        assert Path("m.multilat.tried.json").read_text() == foreign
    assert not fits


def test_a_refit_on_a_fraction_of_the_rows_is_never_offered_as_better():
    X, Y = numbers(400)
    model = MLMClassifier(references=3).fit(X, Y)
    advice = advise(model, data=(X[:150], Y[:150]))
    assert advice.trial.winner
    assert advice.best is None
    assert "could be worse" in advice.notes[-1]


def test_python_gets_the_winner_with_its_weights_and_writes_nothing(fits):
    (X, Y), weights = numbers(150), np.arange(150) % 3 + 1
    model = MLMClassifier(references=3).fit(X, Y, weights)
    with pytest.raises(MultilatError, match="sample_weight"):
        advise(model, data=(X, Y))
    advice = advise(model, data=(X, Y, weights))
    assert advice.best.score(*numbers(200, seed=1)) > model.score(*numbers(200, seed=1))
    assert np.array_equal(fits[-1]["sample_weight"], weights)
    assert not list(Path().iterdir())
    later = advise(model, tried=advice.tried).suggestions
    assert not [one for one in later if one.changes and one in advice.suggestions]


@pytest.mark.parametrize(("option", "split"), [("--group", "whole"), ("--time", "later")])
def test_rows_are_kept_apart_as_they_were_for_the_fit(option, split):
    long_tail_table(150).with_columns(site=pl.int_range(150) % 20).write_csv("train.csv")
    run("fit", "train.csv", "--labels", "tags", option, "Site", "-o", "m.multilat")
    assert split in run(*TRY, "--json").json["trial"]["split"]


def test_no_encoder_is_downloaded_unless_asked(monkeypatch, tmp_path):
    folder, fetched = tiny_encoders.text_encoder(tmp_path / "abc123"), []
    monkeypatch.setattr(requirements, "downloaded", lambda *_: None)
    monkeypatch.setattr(pinning, "downloaded", lambda *_: folder)
    monkeypatch.setattr(pinning, "download", lambda name, _: fetched.append(name) or folder)
    Y = numbers()[1]
    AutoClassifier().fit(texts(Y), Y).save("m.multilat")
    assert "--download" in " ".join(advise("m.multilat", data=(texts(Y), Y)).notes)

    model = read_model("m.multilat")
    write_model(replace(model, settings=model.settings | {"encoder": "some/one"}), "f.multilat")
    with pytest.raises(MultilatError, match="--download"):
        advise("f.multilat", data=(texts(Y), Y))
    assert not fetched

    advice = advise("m.multilat", data=(texts(Y), Y), download=True)
    assert [(list(one.changes), one.error) for one in advice.trial.attempts] == [
        (["encoder"], None)
    ]
    assert fetched


def test_a_poorly_set_network_of_ones_own_is_mended_in_python():
    torch = pytest.importorskip("torch")
    X, Y = numbers(200)

    def module(inputs, labels):
        return torch.nn.Sequential(torch.nn.Linear(inputs, 64), torch.nn.Linear(64, labels))

    model = NeuralClassifier(module=module, learning_rate=1e-6, epochs=2).fit(X, Y)
    model.save("own.multilat")
    assert advise("own.multilat").suggestions[0].command.startswith("model.set_params(")
    with pytest.raises(MultilatError, match="needs its module"):
        advise("own.multilat", data=(X, Y))
    advice = advise(model, "lrap", data=(X, Y), output="new.multilat")
    assert advice.best.learning_rate is None
    assert np.array_equal(load("new.multilat", module).predict(X), advice.best.predict(X))
