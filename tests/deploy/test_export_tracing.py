"""Each traced shortcut, run on ONNX Runtime and on PyTorch, against NumPy or SciPy."""

from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from multilat.decoding.decisions import Decision
from multilat.decoding.rules import Rule
from multilat.deploy.export.blocks import Tensor, padded, sparse_tensors
from multilat.deploy.export.graph import Graph
from multilat.labels.forms import LabelSpace
from multilat.linalg.arrays import densify, minus_row, sparse_beside
from multilat.linalg.products import times, times_sparse, unit_rows
from multilat.linalg.traced.entries import Entries
from multilat.solvers.regression import Basis, Kernel, Regression

pytest.importorskip("onnxruntime")
pytest.importorskip("onnx")

seeds = st.integers(0, 10_000)


def answers(declared, result, arrays):
    """What each runtime makes of a traced result."""
    from multilat.deploy.export.onnx_format import onnx_of, runner

    model = SimpleNamespace(labels=LabelSpace(np.arange(1), "matrix"))
    inputs = SimpleNamespace(declared=declared, model=model, column_names=[])
    graph = Graph(inputs, {Tensor("result", result.dtype.name, ("rows", "width")): result})
    feeds = {tensor.name: array for tensor, array in zip(declared, arrays, strict=True)}
    yield runner(onnx_of(graph), threads=1)(feeds)[0]
    if find_spec("torch"):
        import torch

        from multilat.deploy.export.torch_steps import Steps

        yield Steps(graph)(*map(torch.from_numpy, arrays))[0].numpy()


def random_sparse(random, rows, columns):
    """From empty to nearly full."""
    values = random.normal(size=(rows, columns))
    return sparse.csr_array(values * (random.random(values.shape) < random.random() ** 2 - 0.05))


@pytest.mark.parametrize(
    "work",
    [
        lambda rows, right: times(rows, right.toarray()),
        lambda rows, right: times_sparse(rows, right),
        lambda rows, right: times_sparse(densify(rows), right),
        lambda rows, right: rows[:, np.array([5, 0, 3])],
        lambda rows, right: unit_rows(minus_row(rows, np.eye(9)[2] - np.eye(9)[7])),
        lambda rows, right: sparse_beside([densify(rows), rows]),
    ],
)
@settings(max_examples=15)
@given(seeds)
def test_entries_behave_as_a_sparse_matrix(work, seed):
    random = np.random.default_rng(seed)
    rows, right = random_sparse(random, random.integers(1, 6), 9), random_sparse(random, 9, 30)
    declared = sparse_tensors("float64")
    result = densify(work(Entries(*(tensor.traced() for tensor in declared), 9), right))
    for answer in answers(declared, result, padded(rows)):
        assert_allclose(answer, densify(work(rows, right)), atol=1e-12)


@given(seeds, st.integers(0, 5), st.integers(1, 5), st.booleans(), st.booleans())
def test_a_traced_decision_settles_ties_as_the_model_does(seed, fewest, most, shared, by_row):
    random = np.random.default_rng(seed)
    probabilities, counts = random.integers(1, 5, (20, 5)) / 5, random.integers(0, 6, 20)
    thresholds = np.resize(random.integers(0, 7, 1 if shared else 5) / 5, 5)
    decision = Decision(Rule("micro_f1"), thresholds, min(fewest, most), most, by_row)
    declared = [Tensor("scores", "float64", ("rows", 5)), Tensor("counts", "int64", ("rows",))]
    result = decision.mask(*(tensor.traced() for tensor in declared))
    for answer in answers(declared, result, [probabilities, counts]):
        assert_array_equal(answer, decision.mask(probabilities, counts))


def test_code_that_needs_values_cannot_be_traced_by_mistake():
    rows = Tensor("rows", "float64", ("rows", 2)).traced()
    for misuse in (lambda: bool(rows > 0), lambda: np.asarray(rows), lambda: np.median(rows)):
        with pytest.raises(TypeError):
            misuse()


def test_float32_kernels_are_summed_nearly_as_well_as_float64_ones():
    random = np.random.default_rng(0)
    references, rows = (random.normal(size=(n, 400)).astype(np.float32) for n in (3000, 50))
    coefficients = random.normal(size=(3000, 4))
    coefficients = np.sort(coefficients - coefficients.mean(axis=0), axis=0).astype(np.float32)
    basis = Basis(references, Kernel("gauss", 50.0))
    exact = basis(rows).astype(np.float64) @ coefficients
    found = Regression(np.zeros(4, np.float32), basis, coefficients)(rows)
    assert abs(found - exact).max() < abs(basis(rows) @ coefficients - exact).max() / 10
