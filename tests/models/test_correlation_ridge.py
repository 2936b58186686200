import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import minmax_scale

from multilat import CorrelationRidgeClassifier, load
from multilat.errors import MultilatError
from multilat.linalg.arrays import to_numpy

random = np.random.default_rng(0)
X = minmax_scale(random.normal(size=(90, 6)))
SIGNAL = (X - 0.5) @ random.normal(size=(6, 2)) @ random.normal(size=(2, 4))
Y = (SIGNAL + 0.1 * random.normal(size=(90, 4)) > 0).astype(int)
CLASSES = SIGNAL[:, :3].argmax(axis=1)


def features_of(model):
    basis = model.model_.regression.basis
    features = X if basis is None else cdist(X, basis.references)
    return features - features.mean(axis=0)


def outputs_of(model):
    return to_numpy(model.model_.regression(X))


def assert_minimises(model, targets):
    phi, W, C = features_of(model), model.weights_, model.correlation_
    mean = targets.mean(axis=0)
    assert_allclose(phi.T @ (phi @ W @ C + mean - targets) @ C.T + model.alpha_ * W, 0, atol=1e-6)
    assert_allclose(outputs_of(model), phi @ W @ C + mean, atol=1e-6)


@pytest.mark.parametrize("settings", [{}, {"references": 20}, {"features": "raw"}, {"alpha": 0}])
def test_the_fitted_weights_minimise_the_objective(settings, device):
    model = CorrelationRidgeClassifier(**settings, device=device).fit(X, Y)
    assert_allclose(model.correlation_, np.corrcoef(Y.T))
    assert_minimises(model, Y)


def test_a_given_matrix_is_used_and_saved(tmp_path):
    C = np.eye(4) + np.diag([0.5, -0.3, 0.2], 1)
    CorrelationRidgeClassifier(C.tolist()).fit(X, Y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert_array_equal(model.correlation_, C)
    assert_minimises(model, Y)


def test_classes_make_the_matrix_singular_and_still_work():
    model = CorrelationRidgeClassifier().fit(X, CLASSES)
    assert np.linalg.matrix_rank(model.correlation_, 1e-9) == 2
    assert_minimises(model, np.eye(3)[CLASSES])
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.estimate().metrics["accuracy"] > 0.85


def test_constant_and_twin_labels_are_predicted_as_they_were():
    labels = np.column_stack([Y, Y[:, 0], np.zeros(90, int), np.ones(90, int)])
    model = CorrelationRidgeClassifier().fit(X, labels)
    assert_minimises(model, labels)
    chosen = model.predict(X)
    assert_array_equal(chosen[:, 4:], np.column_stack([chosen[:, 0], labels[:, 5:]]))


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_the_identity_gives_scikit_learns_ridge(store):
    weights = np.linspace(0.5, 3, 90)
    model = CorrelationRidgeClassifier("identity", features="raw", alpha=0.4)
    model.fit(store(X), Y, sample_weight=weights)
    assert_allclose(outputs_of(model), Ridge(0.4).fit(X, Y, weights).predict(X), atol=1e-9)


def test_the_penalty_is_the_one_that_leave_one_out_prefers():
    model = CorrelationRidgeClassifier("identity").fit(X, Y)
    details = model.model_.diagnostics.details
    plain = RidgeCV(details["penalties"], store_cv_results=True).fit(features_of(model), Y)
    assert_allclose(details["errors"], plain.cv_results_.sum(axis=(0, 1)), rtol=1e-6)
    assert model.alpha_ == pytest.approx(plain.alpha_)


@pytest.mark.parametrize("features", ["distances", "raw"])
def test_features_that_never_vary_give_the_base_rates(features):
    labels = np.arange(40)[:, None] < [8, 30]
    model = CorrelationRidgeClassifier(features=features).fit(np.ones((40, 2)), labels)
    assert_allclose(model.predict_proba(np.ones((1, 2))), [[0.2, 0.75]], atol=0.1)


@pytest.mark.parametrize("matrix", [np.eye(3), np.full((4, 4), np.nan)])
def test_a_matrix_that_does_not_suit_the_labels_is_refused(matrix):
    with pytest.raises(MultilatError, match=r"finite matrix .* each of the 4 labels"):
        CorrelationRidgeClassifier(matrix).fit(X, Y)
