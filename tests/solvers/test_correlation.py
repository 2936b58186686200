import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from multilat.linalg.arrays import on_device, to_numpy
from multilat.solvers.correlation import CorrelationRidge, label_correlation

ROWS, LABELS = 20, 4
random = np.random.default_rng(0)
Y = (random.normal(size=(ROWS, LABELS)) + random.normal(size=(ROWS, 1)) > 0).astype(float)
WEIGHTS = random.uniform(0.3, 3, ROWS)
MATRICES = {
    "pearson": np.corrcoef(Y.T),
    "identity": np.eye(LABELS),
    "singular": np.corrcoef(np.eye(LABELS)),
    "asymmetric": random.normal(size=(LABELS, LABELS)),
}
FEATURES = {"tall": random.normal(size=(ROWS, 6)), "wide": random.normal(size=(ROWS, 25))}
FEATURES["collinear"] = FEATURES["tall"][:, [0, 1, 2, 2, 0]]

matrices = pytest.mark.parametrize("C", MATRICES.values(), ids=MATRICES)
shapes = pytest.mark.parametrize("features", FEATURES.values(), ids=FEATURES)


def solver(features, C, device="cpu", weights=WEIGHTS):
    return CorrelationRidge.of(on_device(features.copy(), device), on_device(Y, device), weights, C)


def centred(values, weights=WEIGHTS):
    return values - np.average(values, axis=0, weights=weights)


def direct_weights(features, C, penalty, weights):
    """The stationary point, from one linear system in all the entries of W."""
    phi, width = centred(features, weights), features.shape[1]
    system = np.kron(phi.T * weights @ phi, C @ C.T) + penalty * np.eye(width * LABELS)
    right = phi.T * weights @ centred(Y, weights) @ C.T
    return np.linalg.solve(system, right.ravel()).reshape(width, LABELS)


@matrices
@shapes
@pytest.mark.parametrize("penalty", [0, 0.01, 5])
def test_the_gradient_of_the_objective_vanishes(features, C, penalty, device):
    W, phi = to_numpy(solver(features, C, device).weights(penalty)), centred(features)
    gradient = phi.T * WEIGHTS @ (phi @ W @ C - centred(Y)) @ C.T + penalty * W
    assert_allclose(gradient, 0, atol=1e-8)


@matrices
@shapes
def test_leave_one_out_equals_refits(features, C, device):
    held_out = to_numpy(solver(features, C, device).held_out(0.7))
    for row in range(ROWS):
        weights = WEIGHTS * (np.arange(ROWS) != row)
        scores = centred(features, weights)[row] @ direct_weights(features, C, 0.7, weights) @ C
        assert_allclose(held_out[row], scores + np.average(Y, axis=0, weights=weights), atol=1e-8)


@shapes
def test_no_penalty_gives_the_pseudo_inverse_solution(features):
    even, C = np.ones(ROWS), MATRICES["singular"]
    inverses = np.linalg.pinv(centred(features, even), 1e-10), np.linalg.pinv(C, 1e-10)
    expected = inverses[0] @ centred(Y, even) @ inverses[1]
    assert_allclose(solver(features, C, weights=even).weights(0), expected, atol=1e-8)


def test_the_formula_in_circulation_is_plain_ridge_and_misses_the_minimum():
    even, C, penalty = np.ones(ROWS), MATRICES["pearson"], 5
    phi, targets = centred(FEATURES["tall"], even), centred(Y, even)
    plain = np.linalg.solve(phi.T @ phi + penalty * np.eye(6), phi.T @ targets)
    circulating = plain @ C.T @ np.linalg.inv(C @ C.T)

    def objective(W):
        return np.sum((targets - phi @ W @ C) ** 2) + penalty * np.sum(W**2)

    assert_allclose(circulating @ C, plain, atol=1e-10)
    assert objective(solver(phi, C, weights=even).weights(penalty)) < objective(circulating) - 0.1


def test_weights_count_as_repeats_in_the_correlation():
    repeats = np.arange(ROWS) % 3 + 1
    expected = np.corrcoef(np.repeat(Y, repeats, axis=0).T)
    assert_allclose(label_correlation(sparse.csr_array(Y), repeats), expected)


@pytest.mark.parametrize("value", [0, 1])
def test_a_constant_label_is_correlated_only_with_itself(value):
    truth = sparse.csr_array(np.column_stack([Y, np.full(ROWS, value)]).astype(bool))
    found = label_correlation(truth, WEIGHTS)
    assert_allclose([found[-1], found[:, -1]], np.eye(LABELS + 1)[[-1, -1]])
    assert_allclose(found[:-1, :-1], label_correlation(sparse.csr_array(Y), WEIGHTS))
