"""The estimate, and the rules that it follows, as a user meets them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from multilat import AutoClassifier, CorrelationRidgeClassifier, MLMClassifier, evaluate, load
from multilat.errors import MultilatError

ESTIMATORS = [
    *(AutoClassifier(route=route) for route in ("exact", "landmarks", "iterative")),
    *(MLMClassifier(decoder) for decoder in ("ml", "nn", "lls", "br")),
    MLMClassifier(alpha=0),
    MLMClassifier(references=100),
    CorrelationRidgeClassifier(),
    CorrelationRidgeClassifier(features="raw"),
    CorrelationRidgeClassifier(alpha=0),
]
estimators = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


def learnable(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 8))
    signal = X @ np.random.default_rng(99).normal(size=(8, 6)) + 1.5 * random.normal(size=(rows, 6))
    return X, (signal > np.linspace(0, 3, 6)).astype(int)


@estimators
@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("exclusive", [False, True])
def test_random_labels_show_no_skill(estimator, copies, exclusive):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 20))
    y = random.integers(4, size=400) if exclusive else random.random((400, 8)) < 0.25
    model = clone(estimator).fit(np.concatenate([X] * copies), np.concatenate([y] * copies))
    metrics = model.estimate().metrics
    assert metrics["mean_ap"] < 0.29  # by chance, 0.25 and a little
    assert metrics["precision_at_1"] < 0.31
    assert metrics["micro_f1"] < (0.31 if exclusive else 0.42)  # giving every label scores 0.4


@threadpool_limits.wrap(limits=1)  # on a busy machine, BLAS threads spin for many seconds
def test_random_labels_show_no_skill_on_a_validation_split():
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(10_000, 20)), random.random((10_000, 4)) < 0.25
    model = AutoClassifier(route="landmarks").fit(np.vstack([X, X]), np.vstack([Y, Y]))
    assert model.estimate().method == "a validation split"
    assert model.estimate().metrics["mean_ap"] < 0.275


@estimators
def test_the_estimate_is_near_the_figure_on_new_rows(estimator):
    (X, Y), gaps = learnable(2000, 9), []
    for seed in range(5):  # one sample of 300 rows is off by 0.02 through chance alone
        model = clone(estimator).fit(*learnable(300, seed))
        gaps.append(
            model.estimate().metrics["micro_f1"] - evaluate(Y, model.predict(X))["micro_f1"]
        )
    # A held-out row stays a reference, which with no penalty at all makes its scores noisier.
    is_unpenalised = isinstance(estimator, CorrelationRidgeClassifier) and estimator.alpha == 0
    least = -0.06 if is_unpenalised else -0.02
    assert least < np.mean(gaps) < 0.02


def test_thresholds_for_each_label_do_not_flatter_the_estimate():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 10))
    Y = X @ random.normal(size=(10, 60)) + 4 * random.normal(size=(3000, 60)) > 6
    model = AutoClassifier(threshold="macro_f1").fit(X[:200], Y[:200])
    tuned_on = evaluate(Y[:200], model.model_.decision.choose(model.held_out_scores_))["macro_f1"]
    tested = evaluate(Y[200:], model.predict(X[200:]))["macro_f1"]
    estimated = model.estimate().metrics["macro_f1"]
    assert tested - 0.03 < estimated < (tested + tuned_on) / 2


def test_the_estimate_counts_rows_by_their_weight():
    X, Y = learnable(200, 0)
    weights = np.where(Y[:, 5], 9, 1)
    model = AutoClassifier().fit(X, Y, sample_weight=weights)
    chosen = model.model_.decision.choose(model.held_out_scores_).toarray()
    expected = evaluate(np.repeat(Y, weights, axis=0), np.repeat(chosen, weights, axis=0))
    assert model.estimate().metrics["micro_f1"] == pytest.approx(expected["micro_f1"], abs=0.003)
    assert model.estimate().rows == 200


@pytest.mark.parametrize("estimator", [AutoClassifier(), MLMClassifier(), MLMClassifier("lls")])
@pytest.mark.parametrize(
    "rule",
    [{"threshold": "macro_f1"}, {"threshold": "precision=0.9"}, {"threshold": 0.2}, {"top_k": 2}],
    ids=str,
)
def test_a_rule_set_after_saving_equals_a_fit_with_it(estimator, rule, tmp_path):
    X, Y = learnable(120, 0)
    clone(estimator).fit(X, Y).save(tmp_path / "model")
    model, fitted = load(tmp_path / "model"), clone(estimator).set_params(**rule).fit(X, Y)
    new = learnable(200, 1)[0]
    before = model.predict(new)
    assert_array_equal(model.set_params(**rule).predict(new), fitted.predict(new))
    assert np.any(before != fitted.predict(new))
    assert model.estimate().metrics == fitted.estimate().metrics
    assert_array_equal(model.set_params(**estimator.get_params()).predict(new), before)


def test_abstaining_reaches_the_precision_on_new_rows_and_reports_the_share_answered():
    X, Y = learnable(4000, 0)
    classes = np.array(["a", "b", "c"])[Y[:, :2].sum(axis=1)]
    model = AutoClassifier(threshold="precision=0.8").fit(X[:1400], classes[:1400])
    given = model.predict(X[1400:])
    answered = np.not_equal(given, None)
    assert 0.1 < answered.mean() < 0.9
    assert model.estimate().answered == pytest.approx(answered.mean(), abs=0.04)
    assert np.mean(given[answered] == classes[1400:][answered]) == pytest.approx(0.8, abs=0.04)


def test_a_precision_out_of_reach_keeps_the_fit():
    X, Y = np.tile(np.arange(30.0), 2)[:, None], np.repeat([[1, 0], [0, 1]], 30, axis=0)
    with pytest.warns(UserWarning, match="precision 0.9 on the held-out rows.*abstains"):
        model = AutoClassifier(threshold="precision=0.9").fit(X, Y)
    assert not model.predict(X).any()
    assert model.estimate().answered == 0
    assert model.set_params(threshold="micro_f1").estimate().answered == 1


def test_without_diagnostics_there_is_no_estimate(tmp_path):
    AutoClassifier().fit(*learnable(40, 0)).save(tmp_path / "model", diagnostics=False)
    with pytest.raises(MultilatError, match="without its diagnostics"):
        load(tmp_path / "model").estimate()


@pytest.mark.parametrize("estimator", [AutoClassifier(), CorrelationRidgeClassifier()])
@pytest.mark.parametrize("rows", [4, 5, 8, 20])
@pytest.mark.parametrize("answers", [["no", "yes"], [[1, 0, 1], [0, 1, 1]], [[0, 0], [1, 1]]])
def test_a_few_clearly_parted_rows_are_enough(estimator, rows, answers):
    group = np.arange(rows + 50) % 2
    X = 10 * group[:, None] + np.random.default_rng(rows).normal(size=(len(group), 3))
    y = np.array(answers)[group]
    assert_array_equal(clone(estimator).fit(X[:rows], y[:rows]).predict(X[rows:]), y[rows:])


@pytest.mark.parametrize("estimator", [AutoClassifier(), CorrelationRidgeClassifier()])
def test_four_rows_with_four_label_sets_are_told_apart(estimator):
    Y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert_array_equal(clone(estimator).fit(6 * np.eye(4), Y).predict(6 * np.eye(4)), Y)
