import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize

from multilat.linalg.arrays import on_device, to_numpy
from multilat.linalg.inverse import Inverse
from multilat.solvers.hinge import Descent, Slope

ROWS, WIDTH = 200, 6
random = np.random.default_rng(0)
FEATURES = np.column_stack(
    [random.normal(size=(ROWS, WIDTH - 1)) * [1, 2, 5, 10, 30], np.ones(ROWS)]
)
SIGNAL = FEATURES[:, :2] + 0.3 * random.normal(size=(ROWS, 2))
# Two plain labels, the mean of two copies that may disagree, and a label that never occurs.
TRUTH = np.column_stack([SIGNAL > 0.5, (SIGNAL > 0).mean(axis=1), np.zeros(ROWS)])
WEIGHTS, PENALTY = random.uniform(0.5, 2, ROWS), 0.5 * np.eye(WIDTH) + 0.1


def loss(coefficients, truth):
    outputs = FEATURES @ coefficients
    costs = truth * np.maximum(1 - outputs, 0) ** 2 + (1 - truth) * np.maximum(outputs, 0) ** 2
    return WEIGHTS @ costs / 2


def objective(coefficients, truth):
    return loss(coefficients, truth) + coefficients @ PENALTY @ coefficients / 2


def objectives(coefficients):
    return np.array(list(map(objective, to_numpy(coefficients).T, TRUTH.T)))


def slope_over(rows, device):
    features, truth = on_device(FEATURES[rows], device), on_device(TRUTH[rows], device)
    return lambda coefficients: Slope.at(coefficients, features, truth, WEIGHTS[rows])


def descent_for(rows, device):
    gram = FEATURES[rows].T * WEIGHTS[rows] @ FEATURES[rows] + PENALTY
    inverse = Inverse.of(lambda: on_device(gram.copy(), device), 0.0)
    return Descent(inverse, on_device(PENALTY, device), on_device(np.zeros((WIDTH, 4)), device))


def test_slopes_of_blocks_add_up_to_the_loss_and_its_gradient(device):
    coefficients = np.random.default_rng(1).normal(size=(WIDTH, 4)) / 20
    first, second = (
        slope_over(rows, device)(on_device(coefficients, device))
        for rows in (slice(70), slice(70, None))
    )
    slope, columns = first + second, list(zip(coefficients.T, TRUTH.T, strict=True))
    gradients = [approx_fprime(column, loss, 1e-8, truth) for column, truth in columns]
    assert_allclose(to_numpy(slope.loss), [loss(*column) for column in columns])
    assert_allclose(-to_numpy(slope.downhill).T, gradients, rtol=1e-3)


@pytest.mark.parametrize("starts_on_a_sample", [False, True])
def test_descent_reaches_the_minimum(starts_on_a_sample, device):
    share = 0.25 if starts_on_a_sample else 1
    first = slice(int(share * ROWS))
    descent = descent_for(first, device)
    descent.run(slope_over(first, device), steps=5)
    found = descent.run(slope_over(slice(None), device), steps=40, share=share)
    least = [minimize(objective, np.zeros(WIDTH), (truth,)).fun for truth in TRUTH.T]
    assert_allclose(objectives(found), least, rtol=1e-6, atol=1e-9)


def test_no_step_raises_the_objective():
    descent, slope_at = descent_for(slice(None), "cpu"), slope_over(slice(None), "cpu")
    path = [objectives(descent.run(slope_at, steps=1)) for _ in range(15)]
    assert np.diff(path, axis=0).max() <= 1e-12
