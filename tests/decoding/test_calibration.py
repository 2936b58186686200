import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from multilat import AutoClassifier, CorrelationRidgeClassifier
from multilat.decoding.calibrating import calibrate
from multilat.decoding.calibration import evidence
from multilat.decoding.logistic import Logistic
from multilat.linalg.arrays import on_device, to_numpy


def calibrated(outputs, truth, weights=None, exclusive=False):
    weights = np.ones(len(truth)) if weights is None else weights / weights.mean()
    return calibrate(outputs.copy(), sparse.csr_array(truth, dtype=float), weights, exclusive)


def generated(rows, labels, seed, exclusive=False):
    """True chances, labels drawn from them, and outputs as shrunken as a ridge regression's."""
    random = np.random.default_rng(seed)
    logits = 2 * random.normal(size=(rows, labels)) - np.linspace(1, 5, labels)
    chances = softmax(logits, axis=1) if exclusive else expit(logits)
    truth = random.multinomial(1, chances) if exclusive else random.random(logits.shape) < chances
    return chances, truth, (0.6 * chances + 0.03 * logits + 0.1).astype(np.float32)


@pytest.mark.parametrize(
    "estimator", [AutoClassifier(), CorrelationRidgeClassifier(references=200)]
)
@pytest.mark.parametrize(("labels", "exclusive"), [(12, False), (2, True), (6, True)])
@threadpool_limits.wrap(limits=1)  # on a busy machine, BLAS threads spin for many seconds
def test_of_new_rows_given_a_probability_that_share_has_the_label(estimator, labels, exclusive):
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 4))
    logits = np.hstack([X, np.abs(X)]) @ random.normal(size=(8, labels)) - np.linspace(0, 3, labels)
    chances = softmax(logits, axis=1) if exclusive else expit(logits)
    drawn = random.multinomial(1, chances) if exclusive else random.random(logits.shape) < chances
    y = drawn.argmax(axis=1) if exclusive else drawn
    found = clone(estimator).fit(X[:2000], y[:2000]).predict_proba(X[2000:])
    tenths = np.minimum(found * 10, 9).astype(int)
    gaps = [np.mean((found - chances[2000:])[tenths == tenth]) for tenth in range(10)]
    assert np.average(np.abs(gaps), weights=np.bincount(tenths.ravel())) < 0.02
    assert np.max(np.abs(gaps)) < 0.06


@pytest.mark.parametrize("exclusive", [False, True])
def test_extreme_outputs_give_proper_probabilities(exclusive, device):
    _, truth, outputs = generated(300, 4, 0, exclusive)
    calibration, held_out = calibrated(outputs, truth, exclusive=exclusive)
    extreme = np.vstack([outputs, outputs * 1e6, outputs * 0])
    found = to_numpy(calibration(on_device(extreme, device)).probabilities)
    assert_allclose(found[:300], calibration(outputs).probabilities, atol=1e-5)
    for table in (found, held_out.probabilities):
        assert table.min() > 0
        if exclusive:
            assert_allclose(table.sum(axis=1), 1, atol=1e-6)
        else:
            assert table.max() < 1


@pytest.mark.parametrize("direction", [1, -1])
def test_a_higher_output_never_lowers_its_probability(direction):
    _, truth, outputs = generated(500, 4, 0)
    calibration, _ = calibrated(direction * outputs, truth)
    sweep = np.tile(outputs[:1], (200, 1))
    sweep[:, 2] = np.linspace(-0.5, 1.2, 200)
    assert np.all(np.diff(calibration(sweep).probabilities[:, 2]) > 0)


def test_outputs_without_skill_give_about_the_base_rates():
    random = np.random.default_rng(0)
    rates = np.array([0, 0.05, 0.3, 0.7, 1])
    truth = random.random((2000, 5)) < rates
    outputs = rates + 0.1 * random.normal(size=truth.shape)
    calibration, _ = calibrated(outputs, truth)
    assert np.abs(calibration(outputs).probabilities - rates).mean(axis=0).max() < 0.03


def test_labels_are_mixed_only_where_one_tells_of_another():
    _, truth, outputs = generated(2000, 4, 0)
    assert calibrated(outputs, truth)[0].mixing is None
    truth[:, 3] = truth[:, 0]
    calibration, held_out = calibrated(outputs, truth)
    for found in (calibration(outputs).probabilities, held_out.probabilities):
        assert np.corrcoef(found[:, 0], found[:, 3])[0, 1] > 0.8


def test_weights_shift_the_probabilities_as_repeats_would():
    _, truth, outputs = generated(2000, 3, 0)
    weights = np.where(truth[:, 0], 4.0, 1.0)
    found = calibrated(outputs, truth, weights)[0](outputs).probabilities
    expected = np.average(truth, axis=0, weights=weights)
    assert_allclose(np.average(found, axis=0, weights=weights), expected, atol=0.01)


def test_the_quick_inverse_hyperbolic_sine_equals_numpys():
    r = np.linspace(-300, 300, 601, dtype=np.float32)
    assert_allclose(evidence(r, r * 0 + 0.5, 0, 0, 1)[-1], np.asinh(r), rtol=1e-6)


def logistic(weights, least=-np.inf):
    random = np.random.default_rng(0)
    features = np.vstack([np.ones(200), random.normal(size=(2, 200))])
    truth = 1.0 * (random.random(200) < expit([0.5, 2, -1] @ features))
    prior, firmness = np.array([0.0, 1, 1]), np.array([1.0, 2, 3])
    return Logistic(features[None], truth, weights, prior, firmness, np.full(3, least))


@pytest.mark.parametrize("least", [-np.inf, 0])
def test_newtons_method_finds_the_bounded_minimum(least):
    problem = logistic(np.linspace(0.5, 2, 200), least)

    def loss(coefficients):
        logits = coefficients @ problem.features[0]
        pull = problem.firmness @ (coefficients - problem.prior) ** 2 / 2
        return problem.weights @ (np.logaddexp(0, logits) - problem.truth * logits) + pull

    expected = minimize(loss, problem.prior, bounds=[(least, None)] * 3, tol=1e-12).x
    found = problem.solve(tolerance=1e-10)[0]
    assert_allclose(found, expected, atol=1e-4)
    assert_array_equal(found == least, [False, False, least == 0])


def test_held_out_logits_are_close_to_refits():
    problem = logistic(np.ones(200))
    coefficients, features = problem.solve(1e-10), problem.features[0].T[:30]
    refits = [
        logistic(1.0 * (np.arange(200) != case)).solve(1e-10)[0] @ features[case]
        for case in range(30)
    ]
    gap = np.abs(problem.held_out_logits(coefficients)[0, :30] - refits)
    assert gap.max() < np.abs(features @ coefficients[0] - refits).max() / 20
