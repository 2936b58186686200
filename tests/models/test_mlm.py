"""The MLM against its plain definition."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

from multilat import MLMClassifier
from tests.direct_mlm import POWERS, DirectMLM, distances, ranks

CASES = ["plain", "duplicates", "constant feature", "empty and full rows", "constant labels"]
cases = pytest.mark.parametrize("case", CASES)


@cache
def generated(case="plain"):
    """Training rows, their labels and new rows."""
    random = np.random.default_rng(CASES.index(case))
    X = random.normal(size=(85, 6)) * np.arange(1, 7)
    signal = X / np.arange(1, 7) @ random.normal(size=(6, 5)) + random.normal(size=(85, 5))
    Y = ((signal > 1) | (ranks(signal) == 1)).astype(int)
    if case == "duplicates":
        X[:20], Y[:10] = X[np.arange(20) % 12 + 20], Y[20:30]  # half keep labels that disagree
    if case == "constant feature":
        X[:75, 2] = 3
    if case == "empty and full rows":
        Y[:8], Y[8:10] = 0, 1
    if case == "constant labels":
        Y[:, 1], Y[:, 3] = 0, 1
    return X[:70], Y[:70], X[70:]


@cache
def oracle(case="plain", alpha=None):
    return DirectMLM().fit(*generated(case)[:2], alpha=alpha)


def loss_range(direct, power):
    """The least and most ranking loss: at high powers, some scores differ only by rounding."""
    scores, Y = direct.weighted_mean(direct.held_out, power), direct.Y
    pairs = Y[:, :, None] * (1 - Y[:, None, :])
    pairs /= np.maximum(pairs.sum(axis=(1, 2), keepdims=True), 1) * len(Y)
    true, false = scores[:, :, None], scores[:, None, :]
    return np.sum(pairs * (false > true * (1 + 1e-12))), np.sum(
        pairs * (false >= true * (1 - 1e-12))
    )


def assert_same_machine(model, direct, new):
    assert model.alpha_ == pytest.approx(direct.alpha)
    losses = model.model_.diagnostics.details["ranking_losses"]
    least, most = np.transpose([loss_range(direct, power) for power in POWERS])
    assert_allclose(least[:30], most[:30])
    assert_allclose(losses, np.clip(losses, least, most), atol=1e-12)
    assert model.power_ == pytest.approx(POWERS[losses.round(12).argmin()])

    ranked = np.sort(direct.weighted_mean(direct.held_out, model.power_), axis=None)[::-1]
    counts = np.flatnonzero(ranked[:-1] > ranked[1:] * (1 + 1e-9)) + 1  # copies of a row tie
    count = counts[np.abs(counts - direct.Y.sum()).argmin()]
    threshold = (ranked[count - 1] + ranked[count]) / 2
    scores = direct.weighted_mean(direct.features(new) @ direct.B, model.power_)
    assert_allclose(model.thresholds_, threshold, rtol=1e-5)
    assert_allclose(model.predict_proba(new), scores, atol=1e-7)
    assert_array_equal(model.predict(new), scores >= threshold)


@cases
def test_ml_mlm_makes_the_same_choices_and_scores(case, device):
    X, Y, new = generated(case)
    assert_same_machine(MLMClassifier(device=device).fit(X, Y), oracle(case), new)


@cases
def test_sparse_input_gives_the_same_machine(case):
    X, Y, new = generated(case)
    model = MLMClassifier().fit(sparse.csr_array(X), Y)
    assert_same_machine(model, oracle(case), new)


@cases
def test_nn_mlm_gives_the_nearest_label_set(case, device):
    X, Y, new = generated(case)
    model = MLMClassifier("nn", device=device).fit(X, Y)
    assert_array_equal(model.predict(new), oracle(case).nearest(new))


@cases
@pytest.mark.parametrize(
    ("decoder", "locate"), [("lls", DirectMLM.least_squares), ("br", DirectMLM.per_label)]
)
def test_multilateration_locates_the_same_points(decoder, locate, case, device):
    X, Y, new = generated(case)
    model = MLMClassifier(decoder, device=device).fit(X, Y)
    located, sizes = locate(oracle(case), new), oracle(case).nearest(new).sum(axis=1)
    # A constant label gives the equations no hold: it is located at its value, or at minus that.
    varies = np.ptp(Y, axis=0) > 0
    scores = model.predict_proba(new)
    assert_allclose(scores[:, varies], expit(4 * located - 2)[:, varies], atol=1e-7)
    assert_array_equal(model.predict(new), ranks(scores) <= sizes[:, None])


@pytest.mark.parametrize("decoder", ["ml", "nn", "lls", "br"])
def test_constant_labels_are_predicted_as_they_were(decoder):
    X, Y, new = generated("constant labels")
    assert_array_equal(MLMClassifier(decoder).fit(X, Y).predict(new)[:, [1, 3]], [[0, 1]] * 15)


def test_a_fixed_alpha_is_used(device):
    X, Y, new = generated("duplicates")
    model = MLMClassifier(alpha=0.02, device=device).fit(X, Y)
    assert_same_machine(model, oracle("duplicates", 0.02), new)


@pytest.mark.parametrize("case", ["plain", "duplicates"])
def test_fewer_references_give_the_plain_machine_on_those(case, device):
    X, Y, new = generated(case)
    model = MLMClassifier(references=25, device=device).fit(X, Y)
    references = model.model_.regression.basis.references
    assert len(np.unique(references, axis=0)) == 25
    assert not distances(references, oracle(case).references).min(axis=1).any()
    assert_same_machine(model, DirectMLM().fit(X, Y, references=references), new)


@pytest.mark.parametrize("power", [0.5, 3, 256])
def test_a_fixed_power_is_used(power):
    X, Y, new = generated()
    direct, model = oracle(), MLMClassifier(power=power).fit(X, Y)
    expected = direct.weighted_mean(direct.features(new) @ direct.B, power)
    assert_allclose(model.predict_proba(new), expected, rtol=1e-6, atol=1e-300)


@pytest.mark.parametrize("case", ["plain", "duplicates"])
def test_alpha_zero_is_the_pseudo_inverse_machine(case, device):
    X, Y, new = generated(case)
    direct, model = oracle(case), MLMClassifier(alpha=0, device=device).fit(X, Y)
    estimates = direct.features(new) @ np.linalg.pinv(direct.features(X)) @ distances(Y, Y)
    assert model.power_ in POWERS
    assert_allclose(model.uncertainty(new), np.abs(estimates).min(axis=1), atol=1e-6)
    assert_allclose(
        model.predict_proba(new), direct.weighted_mean(estimates, model.power_), atol=1e-5
    )


def test_rows_that_sit_on_a_label_set_are_sure_of_it():
    X, Y, _ = generated()
    model = MLMClassifier(alpha=0, power=256).fit(X, Y)
    assert_allclose(model.uncertainty(X), 0, atol=1e-6)
    assert_allclose(model.predict_proba(X), Y, atol=1e-9)


@pytest.mark.parametrize("alpha", [0, 0.3])
def test_held_out_scores_equal_refits_without_the_row_and_its_copies(alpha):
    X, Y, _ = generated("duplicates")
    model = MLMClassifier(alpha=alpha, power=4).fit(X, Y)
    D, delta = oracle("duplicates").features(X), distances(Y, Y)
    for row, found in zip(model.held_out_.rows, model.held_out_scores_, strict=True):
        kept = np.any(X[row] != X, axis=1)
        used = D if alpha else D[:, D[row] > 0]  # with no penalty, the row leaves the references
        gram = used[kept].T @ used[kept] + alpha * np.eye(used.shape[1])
        B = np.linalg.pinv(gram, 1e-12, hermitian=True) @ used[kept].T @ delta[kept][:, kept]
        weights = np.abs(used[row] @ B) ** -4.0
        assert_allclose(found, weights @ Y[kept] / weights.sum(), atol=1e-5)


def test_whole_weights_equal_repeated_rows():
    X, Y, new = generated()
    repeats = np.arange(len(X)) % 3 + 1
    model = MLMClassifier().fit(X, Y, sample_weight=repeats)
    X, Y = np.repeat(X, repeats, axis=0), np.repeat(Y, repeats, axis=0)
    assert_same_machine(model, DirectMLM().fit(X, Y), new)


def test_classes_are_the_machine_on_one_hot_labels():
    X, Y, new = generated()
    classes = Y.argmax(axis=1)
    direct = DirectMLM().fit(X, np.eye(5, dtype=int)[classes])
    assert_allclose(MLMClassifier().fit(X, classes).predict_proba(new), direct.scores(new))
    nearest = MLMClassifier("nn").fit(X, classes).predict(new)
    assert_array_equal(nearest, direct.nearest(new).argmax(axis=1))
