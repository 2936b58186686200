"""The default model finds what it should on tasks whose answer is known."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from multilat import AutoClassifier
from multilat.models.auto import plan
from multilat.models.auto.screening import dependence


def among_noise(rows, noise):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 3 + noise))
    return X, np.column_stack([np.abs(X[:, 0]) > 0.7, np.sin(2 * X[:, 1]) + X[:, 2] > 0]) * 1


def test_screening_sees_a_bent_link_and_seldom_one_that_is_not_there():
    X, Y = among_noise(600, noise=200)
    X[:, -1] = 5
    links = dependence(X, Y)
    assert links[:3].min() > 10 * links[3:].max()
    assert np.mean(links[3:] > 0) < 0.1


def test_a_hundred_useless_columns_cost_little():
    X, Y = among_noise(1500, noise=100)
    model = AutoClassifier().fit(X[:1000], Y[:1000])
    assert roc_auc_score(Y[1000:], model.predict_proba(X[1000:])) > 0.96


def test_the_hinge_beats_least_squares_on_the_same_landmarks(monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 12))
    y = np.argmax(X @ random.normal(size=(12, 15)), axis=1)

    def fitted():
        return AutoClassifier(route="landmarks").fit(X[:3000], y[:3000])

    squares = fitted()
    monkeypatch.setattr(plan, "_FEWEST_HINGE_ROWS", 0)
    hinge = fitted()
    assert hinge.summary_["landmarks"] == squares.summary_["landmarks"]
    assert hinge.score(X[3000:], y[3000:]) > squares.score(X[3000:], y[3000:]) + 0.03


@pytest.mark.parametrize(("rows", "route"), [(3000, "exact"), (8000, "iterative")])
def test_feature_weights_do_not_flatter_the_estimate(rows, route):
    random = np.random.default_rng(1)
    X = sparse.random_array((rows + 8000, 6000), density=0.007, format="csr", rng=random).sign()
    y = (X[:, :100].sum(axis=1) > 0) ^ (random.random(X.shape[0]) < 0.15)
    model = AutoClassifier(route=route).fit(X[:rows], y[:rows])
    assert model.summary_["feature_weights"]
    assert model.estimate().metrics["accuracy"] < model.score(X[rows:], y[rows:]) + 0.025


@pytest.mark.parametrize("as_weight", [False, True])
def test_one_very_common_odd_row_does_not_spoil_the_rest(as_weight):
    X = np.random.default_rng(0).normal(size=(1300, 4))
    y = X[:, 0] > 0
    y[0] = ~y[0]
    copies = np.r_[700, np.ones(299, dtype=int)]
    rows = np.arange(300) if as_weight else np.repeat(np.arange(300), copies)
    model = AutoClassifier().fit(X[rows], y[rows], sample_weight=copies if as_weight else None)
    assert model.score(X[300:], y[300:]) > 0.9
    if not as_weight:
        assert model.estimate().metrics["accuracy"] > 0.9


def test_a_few_heavy_rows_do_not_derail_the_hinge(monkeypatch):
    monkeypatch.setattr(plan, "_FEWEST_HINGE_ROWS", 0)
    X, Y = among_noise(4000, noise=2)
    weights = np.r_[np.full(5, 2000), np.ones(2995)]
    model = AutoClassifier(route="landmarks").fit(X[:3000], Y[:3000], sample_weight=weights)
    assert np.mean(model.predict(X[3000:]) == Y[3000:]) > 0.93
