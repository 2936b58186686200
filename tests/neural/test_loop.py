from copy import deepcopy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import sparse
from torch import nn

from multilat.neural.examples import Examples, resident
from multilat.neural.gradients import Gradients
from multilat.neural.layers import Head, Linear, drop, label_graph
from multilat.neural.loop import Loop
from multilat.neural.objective import Objective
from multilat.neural.optimiser import rate_factor
from multilat.neural.perceptron import Perceptron, chained
from multilat.neural.settings import PRESETS, Settings
from tests.examples import numbers

HOST = torch.device("cpu")


def parts(rows=50, convert=np.asarray, head=None, **settings):
    X, Y = numbers(rows)
    settings = Settings(**{"hidden": (8,)} | settings)
    torch.manual_seed(0)
    network = Perceptron(5, Head((5, *settings.hidden)[-1], 3, **head or {}), settings)
    fetch, weights = resident(convert(X * (X > -0.5)), HOST), np.linspace(0.5, 1.5, rows)
    examples = Examples(fetch, sparse.csr_array(Y), weights, HOST)
    return network, Objective(settings, Y.sum(axis=0), exclusive=False), examples


def trained(**settings):
    network, objective, examples = parts(**settings)
    Loop(network, objective, examples, {}, 64).run()
    return nn.utils.parameters_to_vector(network.parameters()).detach()


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "settings", [{}, {"optimizer": "sgd"}, {"contrastive": 1.0}, {"dynamic_weights": True}]
)
def test_accumulation_equals_the_large_batch_with_its_partial_last_group(convert, settings):
    common = {"rows": 59, "convert": convert, "epochs": 3, "learning_rate": 0.02} | settings
    whole = trained(batch_size=24, **common)
    assert_allclose(trained(batch_size=8, accumulation=3, **common), whole, atol=2e-5)
    assert not np.allclose(trained(batch_size=8, **common), whole, atol=1e-3)


def test_both_passes_of_the_contrastive_term_see_the_same_dropout():
    network, objective, examples = parts(
        contrastive=1.0, batch_size=8, accumulation=2, input_dropout=0.5
    )
    seen = []
    network.register_forward_hook(lambda _, __, outputs: seen.append(outputs.features.detach()))
    Gradients(network, objective, examples, "float32").gather(np.arange(16))
    assert torch.equal(torch.cat(seen[:2]), torch.cat(seen[2:]))


@pytest.mark.parametrize(
    ("settings", "optimiser"),
    [
        (PRESETS["tutorial"], lambda every, _: torch.optim.SGD(every, 0.01, momentum=0.5)),
        (
            {"schedule": "constant"},
            lambda every, matrices: torch.optim.AdamW(
                [{"params": matrices, "weight_decay": 0.05}, {"params": every[1::2]}],
                betas=(0.9, 0.99),
                weight_decay=0,
            ),
        ),
    ],
)
def test_the_loop_equals_a_plain_pytorch_loop(settings, optimiser):
    network, objective, examples = parts(150, **settings | {"epochs": 2})
    plain, size = deepcopy(network), objective.settings.batch_size
    optimiser = optimiser(list(plain.parameters()), list(plain.parameters())[::2])
    for epoch in range(2):
        order = np.random.default_rng([0, epoch]).permutation(150)
        for rows in np.split(order, range(size, 150, size)):
            targets, weights = examples.answers(rows)
            logits = plain(examples.inputs(rows)).logits
            optimiser.zero_grad()
            (3 * nn.BCEWithLogitsLoss(weights[:, None])(logits, targets)).backward()
            optimiser.step()
    Loop(network, objective, examples, {}, 64).run()
    for found, expected in zip(network.parameters(), plain.parameters(), strict=True):
        assert_allclose(found.detach(), expected.detach(), atol=1e-6)


def test_sparse_rows_give_the_dense_gradient_on_the_used_rows_alone():
    X = np.array([[0, 2, 0, 0, 1], [0, 0, 0, 0, 0], [0, 3, 0, -1, 0]], dtype=np.float32)
    layer = Linear(5, 4)
    found, expected = (
        torch.autograd.grad(layer(rows).square().sum(), layer.weight)[0]
        for rows in (sparse.csr_array(X), torch.tensor(X))
    )
    assert found.coalesce().indices().tolist() == [[1, 3, 4]]
    assert_allclose(found.to_dense(), expected, atol=1e-6)


@pytest.mark.parametrize("convert", [torch.tensor, sparse.csr_array])
def test_dropout_drops_its_share_and_keeps_the_mean(convert):
    torch.manual_seed(0)
    dropped = drop(convert(np.ones((300, 101), dtype=np.float32)), 0.3)
    dropped = dropped.toarray() if sparse.issparse(dropped) else dropped.numpy()
    for place in range(4):  # each of the four draws from one random number
        assert np.mean(dropped.ravel()[place::4] == 0) == pytest.approx(0.3, abs=0.02)
    assert dropped.mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("hidden", [(), (8, 4)])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_folded_network_computes_what_was_trained(hidden, convert):
    X, Y = numbers()
    head = {"correlation": np.corrcoef(Y.T), "graph": label_graph(sparse.csr_array(Y))}
    network, _, _ = parts(head=head, hidden=hidden, dropout=0.5)
    expected = network.eval()(torch.tensor(X).float()).logits.detach()
    folded = chained(network.folded())
    assert_allclose(folded(convert(X)), expected, atol=1e-5)
    assert_allclose(folded.on("torch")(convert(X)), expected, atol=1e-5)


def test_the_graph_joins_a_rare_label_to_the_common_one_that_it_implies():
    truth = np.array([[1, 1, 0]] + [[1, 0, 0]] * 9 + [[0, 0, 1]])
    assert_allclose(label_graph(sparse.csr_array(truth)), [[1, 0, 0], [0.2, 0.8, 0], [0, 0, 1]])


@pytest.mark.parametrize("schedule", ["linear", "cosine"])
def test_the_rate_warms_up_and_then_falls(schedule):
    factors = np.array([rate_factor(schedule, step, 100) for step in range(100)])
    assert_allclose(factors[:10], np.arange(1, 11) / 10)
    assert (np.diff(factors[10:]) < 0).all()
    assert 0 < factors[-1] < 0.02
    assert rate_factor(schedule, 0, 1) == 1
