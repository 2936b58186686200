import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import average_precision_score
from torch.nn import functional

from multilat.neural.examples import Examples
from multilat.neural.judging import micro_average_precision
from multilat.neural.losses import class_balance, contrastive
from multilat.neural.objective import Objective
from multilat.neural.settings import Settings

seeds = st.integers(0, 2**16)


def row_losses(logits, targets, exclusive=False, counts=None, **settings):
    counts = np.ones(np.shape(targets)[1]) if counts is None else counts
    objective = Objective(Settings(**settings), counts, exclusive)
    return objective(*(torch.as_tensor(values).float() for values in (logits, targets)))


def cells(seed):
    random = np.random.default_rng(seed)
    return 3 * random.normal(size=(6, 4)), random.integers(2, size=(6, 4))


@pytest.mark.parametrize(
    ("logits", "classes", "cost"),
    [
        ([[0.2, 0.1, -0.1]], [0], 0.9729),
        ([[0.1, 0.2, 0.9], [1.1, 0.1, 0.2], [0.2, 2.1, 0.1]], [2, 0, 1], 0.4966),
        ([[0.8, 0.2, 0.3], [0.2, 0.3, 0.5], [0.2, 0.2, 0.5]], [2, 0, 1], 1.2389),
    ],
)
def test_cross_entropy_has_its_known_values(logits, classes, cost):
    losses = row_losses(logits, np.eye(3)[classes], exclusive=True)
    assert losses.mean().item() == pytest.approx(cost, abs=5e-5)


def asymmetric(p):
    shifted = np.maximum(p - 0.05, 0)
    return np.log(p), shifted**4 * np.log(1 - shifted)


@pytest.mark.parametrize(
    ("settings", "logs"),
    [
        ({}, lambda p: (np.log(p), np.log(1 - p))),
        ({"positive_weight": 0.75}, lambda p: (1.5 * np.log(p), 0.5 * np.log(1 - p))),
        ({"loss": "focal"}, lambda p: ((1 - p) ** 2 * np.log(p), p**2 * np.log(1 - p))),
        ({"loss": "asymmetric"}, asymmetric),
        (
            {"label_smoothing": 0.2},
            lambda p: (np.log(p**0.9 * (1 - p) ** 0.1), np.log(p**0.1 * (1 - p) ** 0.9)),
        ),
    ],
)
@given(seed=seeds)
def test_each_binary_loss_follows_its_formula(settings, logs, seed):
    logits, truth = cells(seed)
    expected = -np.where(truth, *logs(expit(logits))).sum(axis=1)
    assert_allclose(row_losses(logits, truth, **settings), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("loss", ["cross_entropy", "focal", "asymmetric"])
@pytest.mark.parametrize("exclusive", [False, True])
def test_extreme_logits_keep_the_gradient_finite(loss, exclusive):
    logits = torch.tensor([[1e4, -1e4], [-1e4, 1e4]], requires_grad=True)
    row_losses(logits, [[0, 1], [0, 1]], exclusive, loss=loss).sum().backward()
    assert logits.grad.isfinite().all()
    assert logits.grad[0, 1] < -0.5


def test_smoothed_and_balanced_classes_match_pytorch():
    logits, classes = torch.tensor(cells(0)[0]).float(), torch.tensor([0, 1, 2, 3, 0, 0])
    counts = np.array([900, 90, 9, 1])
    found = row_losses(
        logits, np.eye(4)[classes], True, counts, loss="class_balanced", label_smoothing=0.1
    )
    weights = (1 - 0.99) / (1 - 0.99**counts)
    weights = torch.tensor(weights / weights.mean()).float()
    expected = functional.cross_entropy(
        logits, classes, weights, reduction="none", label_smoothing=0.1
    )
    assert_allclose(found, expected, rtol=1e-5)


def test_a_label_without_examples_gets_a_finite_weight():
    assert np.isfinite(class_balance(np.array([0, 5]))).all()


def test_dynamic_weights_move_towards_the_difficult_label():
    objective = Objective(Settings(dynamic_weights=True), np.ones(2), exclusive=False)
    for easy in (0, 1):
        logits = torch.zeros(2, 2)
        logits[:, easy] = torch.tensor([9.0, -9.0])
        objective(logits, torch.tensor([[1.0, 1], [0, 0]]))
        objective.end_epoch()
        assert_allclose(objective.label_weights[[easy, 1 - easy]], [0.5, 1.5], atol=1e-3)


@given(seeds)
def test_the_contrastive_term_equals_a_plain_loop(seed):
    features, truth = cells(seed)
    unit, expected = features / np.linalg.norm(features, axis=1, keepdims=True), []
    for row in range(6):
        others = np.delete(np.arange(6), row)
        chances = np.exp(unit[others] @ unit[row] / 0.1)
        overlap = [(truth[row] & y).sum() / max((truth[row] | y).sum(), 1) for y in truth[others]]
        expected.append(-np.log(chances / chances.sum()) @ overlap / (sum(overlap) or 1))
    found = contrastive(torch.tensor(features).float(), torch.tensor(truth).float())
    assert_allclose(found, expected, rtol=1e-3, atol=1e-4)


@given(seeds)
def test_average_precision_equals_scikit_learns(seed):
    (scores, truth), weights = cells(seed), np.arange(1.0, 7)
    scores, truth[0, 0] = scores.round(), 1
    expected = average_precision_score(truth, scores, average="micro", sample_weight=weights)
    found = micro_average_precision(*map(torch.tensor, (scores, truth, weights)))
    assert found.item() == pytest.approx(expected)


def test_class_aware_sampling_draws_each_label_and_the_unlabelled_rows_equally():
    kinds = np.repeat([0, 1, 2], [5000, 900, 100])
    targets = sparse.csr_array(np.eye(3)[kinds][:, 1:])
    examples = Examples(None, targets, np.ones(6000), torch.device("cpu"))
    drawn = examples.order("class_aware", np.random.default_rng(0))
    assert_allclose(np.bincount(kinds[drawn]), 2000, rtol=0.06)
