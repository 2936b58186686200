"""Each figure of a report, against scikit-learn or a plain computation."""

import json
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from multilat import AutoClassifier, CorrelationRidgeClassifier, MLMClassifier, report
from multilat.decoding.decisions import top_scores
from multilat.insight.report.intervals import bootstrap, f1_interval, wilson
from multilat.insight.report.mistakes import worst_mistakes
from multilat.insight.report.probabilities import Histogram
from multilat.models import tuning
from multilat.models.trials import trials_in


def noisy(rows, seed, labels=5):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, labels))
    return X, X + 0.6 * random.normal(size=X.shape)


def tags(rows, seed):
    X, signal = noisy(rows, seed)
    return X, (signal + 0.5 * signal[:, :1] > np.linspace(0, 1.5, 5)).astype(int)


def classes(rows, seed, count=4):
    X, signal = noisy(rows, seed, count)
    return X, signal.argmax(axis=1)


def reported(task, **settings):
    model, (X, y) = CorrelationRidgeClassifier(**settings).fit(*task(300, 0)), task(500, 1)
    return model, X, y, report(model, (X, y), output=None)


def values(figures):
    return {name: found["value"] for name, found in figures["intervals"].items()}


@pytest.fixture(scope="module")
def tagged():
    return reported(tags)


def test_the_headline_figures_are_scikit_learns(tagged):
    model, X, Y, figures = tagged
    given = model.predict(X)
    f1 = {
        f"{average}_f1": metrics.f1_score(Y, given, average=average, zero_division=0)
        for average in ("micro", "macro", "samples")
    }
    assert values(figures) == pytest.approx(
        {
            **f1,
            "accuracy": metrics.accuracy_score(Y, given),
            "precision": metrics.precision_score(Y, given, average="micro"),
            "recall": metrics.recall_score(Y, given, average="micro"),
            "answered": given.any(axis=1).mean(),
        }
    )
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures


def test_labels_count_their_errors_and_no_constant_answer_beats_the_baseline(tagged):
    model, X, Y, figures = tagged
    counts = metrics.multilabel_confusion_matrix(Y, model.predict(X))
    assert [[row["wrong"], row["missed"]] for row in figures["per_label"]] == [
        [table[0, 1], table[1, 0]] for table in counts
    ]
    assert all(row["f1_low"] < row["f1"] < row["f1_high"] for row in figures["per_label"])
    answers = [np.tile(np.array(flags), (len(Y), 1)) for flags in np.ndindex(*[2] * 5)]
    best = max(metrics.f1_score(Y, answer, average="micro") for answer in answers)
    assert figures["baseline"]["micro_f1"] == pytest.approx(best)


@pytest.mark.parametrize(
    ("task", "rule", "written"),
    [
        (tags, "micro_f1", "{}"),
        (classes, "micro_f1", "{}"),
        (lambda *given: classes(*given, count=2), "micro_f1", "{}"),
        (lambda *given: classes(*given, count=2), "recall=0.9 for 0", "{} for 0"),
    ],
)
def test_a_threshold_buys_what_the_table_says(task, rule, written):
    model, X, y, figures = reported(task, threshold=rule)
    table = {row["threshold"]: row for row in figures["thresholds"]}
    for threshold in (0.1, 0.5, 0.8):
        model.set_params(threshold=written.format(threshold))
        reached = values(report(model, (X, y), output=None))
        for name in ("precision", "recall"):
            assert table[threshold][name] == pytest.approx(reached[name])
        if figures["positive_class"] is None:
            assert table[threshold]["answered"] == pytest.approx(reached["answered"])
        else:
            recall = metrics.recall_score(y, model.predict(X), pos_label=figures["positive_class"])
            assert reached["recall"] == pytest.approx(recall)


def test_calibration_is_scikit_learns(tagged):
    model, X, Y, figures = tagged
    true, said = calibration_curve(Y.ravel(), model.predict_proba(X).ravel(), n_bins=10)
    assert_allclose([row["true"] for row in figures["calibration"]], true)
    assert_allclose([row["probability"] for row in figures["calibration"]], said, rtol=1e-5)


@pytest.mark.parametrize("exclusive", [False, True])
def test_sparse_scores_and_small_blocks_change_nothing(exclusive):
    random = np.random.default_rng(0)
    kept = top_scores(random.random((90, 12)), 3)
    truth, chosen = sparse.csr_array(random.random((90, 12)) < 0.2), kept > 0.9
    results = []
    for scores, size in ((kept.toarray(), 90), (kept, 7)):
        histogram, mistakes = Histogram(exclusive, None), []
        for start in range(0, 90, size):
            at = np.arange(start, min(start + size, 90))
            histogram.add(truth[at], scores[at])
            mistakes = worst_mistakes(mistakes, at, truth[at], chosen[at], scores[at])
        counts = [(row["count"], row["true"]) for row in histogram.calibration(1)]
        results.append((histogram.by_threshold(), counts, mistakes))
    assert results[0] == results[1]


def test_pairs_are_counted_row_by_row(tagged):
    model, X, Y, figures = tagged
    swaps = Counter(
        (missed, wrong)
        for true, given in zip(Y, model.predict(X), strict=True)
        for missed in np.flatnonzero(true > given)
        for wrong in np.flatnonzero(given > true)
    )
    assert figures["confusions"]
    assert all(
        swaps[pair["true"], pair["given"]] == pair["count"] for pair in figures["confusions"]
    )
    together = figures["co_occurrence"]
    assert together["counts"] == (Y.T @ Y)[np.ix_(together["labels"], together["labels"])].tolist()


def test_the_confusion_matrix_accounts_for_every_row():
    model, X, y, figures = reported(lambda *given: classes(*given, count=20), threshold=0.3)
    table = figures["confusion_matrix"]
    given = [-1 if label is None else label for label in model.predict(X)]
    plain = metrics.confusion_matrix(y, given, labels=[*table["labels"], -1])
    assert (table["counts"], table["none"]) == (plain[:-1, :-1].tolist(), plain[:-1, -1].tolist())
    assert min(sum(table["none"]), sum(table["other"])) > 0
    assert (plain[:-1].sum(axis=1) + table["other"]).tolist() == table["support"]


def test_the_worst_mistakes_are_the_surest(tagged):
    model, X, Y, figures = tagged
    given, scores = model.predict(X), model.predict_proba(X)
    severity = (scores * (given > Y)).max(axis=1) + ((1 - scores) * (given < Y)).max(axis=1)
    assert [one["position"] for one in figures["mistakes"]] == np.argsort(-severity)[:12].tolist()
    for one in figures["mistakes"]:
        row = one["position"]
        assert {label["label"] for label in one["missed"]} == set(np.flatnonzero((given < Y)[row]))
        assert one["contents"]["values"]["column 2"] == f"{X[row, 1]:.6g}"


def decisions(rows, seed, shares):
    random = np.random.default_rng(seed)
    truth = random.random((rows, len(shares))) < shares
    chosen = np.where(truth, random.random(truth.shape) < 0.7, random.random(truth.shape) < 0.01)
    return truth, chosen


def intervals(truth, chosen, rows=None):
    rows = np.arange(len(truth)) if rows is None else rows
    return bootstrap(rows, sparse.csr_array(truth), sparse.csr_array(chosen), exclusive=False)


@pytest.mark.parametrize("rows", [300, 4000])
def test_intervals_match_a_plain_bootstrap(rows):
    truth, chosen = decisions(rows, 0, [0.5, 0.3, 0.2])
    random = np.random.default_rng(1)
    drawn = [random.integers(rows, size=rows) for _ in range(1000)]
    hits, sizes = truth & chosen, truth.astype(int) + chosen
    plain = {
        "micro_f1": [2 * hits[at].sum() / sizes[at].sum() for at in drawn],
        "macro_f1": [np.mean(2 * hits[at].sum(axis=0) / sizes[at].sum(axis=0)) for at in drawn],
    }
    found = intervals(truth, chosen)
    for name, draws in plain.items():
        low, high = np.quantile(draws, [0.025, 0.975])
        assert_allclose(
            [found[name]["low"], found[name]["high"]], [low, high], atol=(high - low) / 8
        )


def test_intervals_cover_the_usual_figure_even_with_a_long_tail():
    shares = 0.3 / np.arange(1, 81)
    samples = [intervals(*decisions(200, seed, shares)) for seed in range(100)]
    for name in ("micro_f1", "macro_f1", "accuracy"):
        usual = np.mean([sample[name]["value"] for sample in samples])
        assert 88 <= sum(one[name]["low"] <= usual <= one[name]["high"] for one in samples) < 100


def test_repeating_rows_for_their_weight_does_not_narrow_an_interval():
    truth, chosen = decisions(100, 0, [0.5, 0.3])
    rows = np.repeat(np.arange(100), 50)
    once, often = intervals(truth, chosen), intervals(truth[rows], chosen[rows], rows)
    assert often["micro_f1"] == pytest.approx(once["micro_f1"])


def test_a_perfect_sample_is_not_taken_for_certainty():
    truth, _ = decisions(20, 0, [0.5, 0.5])
    assert intervals(truth, truth)["accuracy"] == {"value": 1, "low": None, "high": None}
    for hits, tries in ((2, 2), (0, 5), (30, 100)):
        plain = stats.binomtest(hits, tries).proportion_ci(method="wilson")
        assert_allclose(wilson(np.array(hits), np.array(tries)), plain, atol=1e-6)
    assert f1_interval(np.array(2), np.array(0))[0] < 0.6


def test_the_default_model_records_its_trials_and_solves_each_once(monkeypatch):
    errors, measure = [], tuning.Trial.error
    monkeypatch.setattr(
        tuning.Trial, "error", lambda *given: errors.append(measure(*given)) or errors[-1]
    )
    model = AutoClassifier().fit(*tags(200, 0))
    stages = trials_in(model.model_.diagnostics.details)
    assert [trial["error"] for tried in stages.values() for trial in tried] == errors
    scaling, kernel = (
        next(trial["setting"] for trial in stages[stage] if trial["chosen"])
        for stage in ("Scaling", "Kernel")
    )
    assert scaling == model.summary_["scaling"]
    assert kernel.startswith(f"{model.summary_['kernel']}, reach {model.summary_['reach']:.2g},")
    assert report(model, output=None)["trials"] == stages


@pytest.mark.parametrize("estimator", [MLMClassifier, CorrelationRidgeClassifier])
def test_a_tuning_curve_is_lowest_at_the_choice(estimator):
    model = estimator().fit(*tags(200, 0))
    curve = report(model, output=None)["tuning"]
    setting, error = curve[0]
    assert min(curve, key=lambda point: point[error])[setting] == model.summary_[setting]
