import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

from multilat.linalg.arrays import on_device, to_numpy
from multilat.solvers.iterative import LinearRidge

random = np.random.default_rng(0)
WEIGHTS = random.uniform(0.5, 2, 80)
TARGETS = np.column_stack([random.normal(size=(80, 2)), np.zeros(80), np.ones(80)])


def rows_with(density):
    return sparse.random_array((80, 120), density=density, format="csr", rng=1)


def assert_direct(found, X, kept=slice(None)):
    direct = Ridge(0.5, solver="cholesky").fit(X.toarray()[kept], TARGETS[kept], WEIGHTS[kept])
    assert_allclose(to_numpy(found[0]), direct.coef_.T, atol=1e-6)
    assert_allclose(to_numpy(found[1]), direct.intercept_, atol=1e-6)


@pytest.mark.parametrize("density", [0.03, 0.3, 0.5])
def test_conjugate_gradients_reach_the_direct_solution(density, device):
    X, targets = rows_with(density), on_device(TARGETS.copy(), device)
    assert_direct(LinearRidge.of(X, WEIGHTS, 0.5).solve(targets, steps=120), X)


def test_a_fold_left_out_equals_a_fit_on_the_other_rows(device):
    X, targets = rows_with(0.03), on_device(TARGETS.copy(), device)
    found = LinearRidge.of(X, WEIGHTS, 0.5).without(slice(1, None, 4)).solve(targets, steps=120)
    assert_direct(found, X, np.arange(80) % 4 != 1)


def test_a_start_changes_the_way_but_not_the_answer(device):
    X, targets = rows_with(0.03), on_device(TARGETS.copy(), device)
    ridge = LinearRidge.of(X, WEIGHTS, 0.5)
    found = ridge.solve(targets, steps=120, start=on_device(np.ones((120, 4)), device))
    assert_direct(found, X)
    assert_direct(ridge.solve(targets, steps=1, start=found[0]), X)
