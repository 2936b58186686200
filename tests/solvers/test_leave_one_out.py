"""Each solver's fit against a plain solve, and its held-out predictions against real refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

from multilat.linalg.arrays import on_device, to_numpy
from multilat.solvers import landmarks
from multilat.solvers.exact import dual_ridge, kernel_ridge

ROWS = 24
random = np.random.default_rng(0)
X, TARGETS = random.normal(size=(ROWS, 5)), random.normal(size=(ROWS, 3))
DISTANCES = cdist(X, X)
BLOCKS = [slice(0, 7), slice(7, 8), slice(8, ROWS)]

weighted = pytest.mark.parametrize(
    "weights", [np.ones(ROWS), random.uniform(0.2, 5, ROWS)], ids=["even", "weighted"]
)
penalties = pytest.mark.parametrize("penalty", [0, 0.3])


def ridge(features, targets, weights, penalty):
    """Least squares with the penalty as extra rows; at 0, the solution of least norm."""
    roots, width = np.sqrt(weights)[:, None], features.shape[1]
    left = np.vstack([features * roots, np.sqrt(penalty) * np.eye(width)])
    right = np.vstack([targets * roots, np.zeros((width, targets.shape[1]))])
    return np.linalg.lstsq(left, right)[0]


def assert_solves(solution, features, weights, penalty):
    def fit(targets, kept=slice(None)):
        return ridge(features[kept], targets[kept], weights[kept], penalty)

    refits = [features[row] @ fit(TARGETS, np.arange(ROWS) != row) for row in range(ROWS)]
    assert_allclose(to_numpy(solution.held_out), refits, atol=1e-7)
    assert_allclose(to_numpy(solution.slack), 1 - np.diag(features @ fit(np.eye(ROWS))), atol=1e-7)


def by_sums(features, weights, penalty, device, store=np.array, matrix=0.0):
    def features_of(rows):
        return on_device(features[rows].copy(), device)

    sums = landmarks.sum_blocks(features_of, lambda rows: store(TARGETS[rows]), weights, BLOCKS)
    coefficients, inverse = landmarks.solve(sums, penalty, matrix)
    targets = on_device(TARGETS.copy(), device)
    return landmarks.leave_out(coefficients, inverse, features_of, targets, weights, BLOCKS)


@weighted
@penalties
def test_kernel_ridge_equals_refits(weights, penalty, device):
    kernel = np.exp(-DISTANCES / 4)
    solution = kernel_ridge(
        lambda: on_device(kernel.copy(), device),
        on_device(TARGETS.copy(), device),
        weights,
        penalty,
    )
    expected = np.linalg.solve(kernel + np.diag(penalty / weights), TARGETS)
    assert_allclose(to_numpy(solution.coefficients), expected, atol=1e-8)
    assert_solves(solution, np.linalg.cholesky(kernel), weights, penalty)


@weighted
@penalties
def test_dual_ridge_equals_refits(weights, penalty, device):
    features, targets = on_device(DISTANCES.copy(), device), on_device(TARGETS.copy(), device)
    solution = dual_ridge(features, targets, weights, penalty)
    expected = ridge(DISTANCES, TARGETS, weights, penalty)
    assert_allclose(to_numpy(solution.coefficients), expected, atol=1e-7)
    assert_solves(solution, DISTANCES, weights, penalty)


@weighted
@penalties
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_ridge_from_sums_equals_refits(weights, penalty, store, device):
    features = DISTANCES[:, :8]
    solution = by_sums(features, weights, penalty, device, store)
    expected = ridge(features, TARGETS, weights, penalty)
    assert_allclose(to_numpy(solution.coefficients), expected, atol=1e-8)
    assert_solves(solution, features, weights, penalty)


@weighted
def test_with_every_row_a_landmark_the_sums_give_kernel_ridge(weights, device):
    kernel = np.exp(-DISTANCES / 4)
    solution = by_sums(kernel, weights, 0.0, device, matrix=on_device(0.3 * kernel, device))
    assert_solves(solution, np.linalg.cholesky(kernel), weights, 0.3)


def test_a_merged_row_is_held_out_with_all_its_copies(device):
    random = np.random.default_rng(1)
    group = np.concatenate([np.arange(ROWS), random.integers(ROWS, size=20)])
    targets = random.normal(size=(len(group), 2))
    means = np.array([targets[group == row].mean(axis=0) for row in range(ROWS)])
    features = on_device(DISTANCES.copy(), device)
    solution = dual_ridge(features, on_device(means, device), np.bincount(group) * 1.0, 0.3)
    for row, found in enumerate(to_numpy(solution.held_out)):
        kept = group != row
        refit = ridge(DISTANCES[group[kept]], targets[kept], np.ones(kept.sum()), 0.3)
        assert_allclose(found, DISTANCES[row] @ refit, atol=1e-8)
