"""The default model finds what it should on tasks whose answer is known."""

import numpy as np
from sklearn.metrics import roc_auc_score

from multilat import AutoClassifier
from multilat.models import plan
from multilat.models.screening import dependence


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
