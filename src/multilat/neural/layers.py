"""The layers of the built-in networks. Rows are a tensor, or a SciPy CSR array on the host."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from multilat.linalg.arrays import HOST
from multilat.neural.rounding import Rounding
from multilat.neural.tensors import tensor

_LEAST_CONFIDENCE = 0.3  # P(other label | label) that makes an edge
_NEIGHBOURS_SHARE = 0.2  # more would smooth neighbouring labels into one
_LABEL_WIDTH = 256
_LABEL_SIZE, _LABEL_RATE = 3.0, 10.0  # the two convolutions shrink what the label vectors do


class Linear(nn.Module):
    """Starts like `nn.Linear`. The weight has a row for each input, which sparse rows pick from."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(_uniform((inputs, outputs), bound))
        self.bias = nn.Parameter(_uniform((outputs,), bound))

    def forward(self, rows: Any, rounding: Rounding | None = None) -> Tensor:
        weight = self.matrix()
        if not isinstance(rows, Tensor):
            return _SparseProduct.apply(weight, rows, rounding) + self.bias
        if rounding:
            rows, weight = rounding.activations(rows), rounding.weights(weight.T).T
        return torch.addmm(self.bias, rows, weight)

    def matrix(self) -> Tensor:
        return self.weight


class Head(Linear):
    """The last layer: outputs = rows @ W @ C + bias.

    With a graph, W comes from two graph convolutions of learnt label vectors, as in ML-GCN
    (Chen et al., 2019), so labels that occur together share part of their classifier.
    """

    def __init__(
        self,
        inputs: int,
        labels: int,
        correlation: np.ndarray | None = None,
        learn_correlation: bool = False,
        graph: np.ndarray | None = None,
    ) -> None:
        super().__init__(inputs if graph is None else _LABEL_WIDTH, labels)
        self.correlation = self.graph = None
        if correlation is not None:
            self.correlation = nn.Parameter(tensor(correlation).clone(), learn_correlation)
        if graph is not None:
            self.graph = nn.Parameter(tensor(graph), requires_grad=False)
            self.weight.data *= _LABEL_SIZE
            self.weight.rate_factor = _LABEL_RATE  # type: ignore[attr-defined]
            self.first = nn.Linear(_LABEL_WIDTH, _LABEL_WIDTH, bias=False, dtype=torch.float32)
            self.second = nn.Linear(_LABEL_WIDTH, inputs, bias=False, dtype=torch.float32)

    def matrix(self) -> Tensor:
        weight: Tensor = self.weight
        if self.graph is not None:
            mixed = functional.leaky_relu(self.first(self.graph @ weight.T), 0.2)
            weight = self.second(self.graph @ mixed).T
        return weight if self.correlation is None else weight @ self.correlation


def label_graph(truth: sparse.csr_array) -> np.ndarray:
    """Row i sums to 1, over label i and the labels that often come with it."""
    together = (truth.T @ truth).toarray()
    edges = (together >= _LEAST_CONFIDENCE * np.diag(together)[:, None]) & (together > 0)
    np.fill_diagonal(edges, False)
    graph = _NEIGHBOURS_SHARE * edges / np.maximum(edges.sum(axis=1, keepdims=True), 1)
    return graph + np.diag(1 - graph.sum(axis=1))


def drop(rows: Any, share: float) -> Any:
    """Dropout. Sparse rows lose the dropped entries, and so the work on them."""
    if not share:
        return rows
    if isinstance(rows, Tensor):
        if not rows.is_cpu:
            return functional.dropout(rows, share)
        return rows * _mask(rows.numel(), share).view(rows.shape)
    rows = rows.copy()
    rows.data *= _mask(rows.nnz, share).numpy()
    rows.eliminate_zeros()
    return rows


def _uniform(shape: tuple[int, ...], bound: float) -> Tensor:
    return torch.empty(shape, dtype=torch.float32).uniform_(-bound, bound)


def _mask(count: int, share: float) -> Tensor:
    """Four draws from each random number: PyTorch's own mask costs as much as the layer."""
    bits = torch.empty(count // 4 + 1, dtype=torch.int64, device=HOST).random_(-(2**63), None)
    draws = bits.view(torch.int16)[:count].float()
    return draws.ge_(share * 2**16 - 2**15).mul_(1 / (1 - share))


class _SparseProduct(torch.autograd.Function):
    """rows @ weight. The gradient holds only the weight's rows that were used."""

    @staticmethod
    def forward(
        context: Any, weight: Tensor, rows: sparse.csr_array, rounding: Rounding | None
    ) -> Tensor:
        context.rows, context.is_leaf = rows, weight.is_leaf
        table, places = weight.detach().float(), rows.indices
        if rounding:  # each input has its own step, so only those in use need rounding
            used, places = np.unique(places, return_inverse=True)
            table = rounding.weights(table[torch.as_tensor(used, device=table.device)])
        return _weighted_sums(rows.indptr, places, rows.data, table)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        (gradient,), columns = gradients, context.rows.tocsc()
        used = np.flatnonzero(np.diff(columns.indptr))
        starts = np.append(columns.indptr[used], columns.nnz)
        result = torch.sparse_coo_tensor(
            torch.as_tensor(used[None], device=gradient.device),
            _weighted_sums(starts, columns.indices, columns.data, gradient.contiguous()),
            (columns.shape[1], gradient.shape[1]),
            is_coalesced=True,
            check_invariants=False,
        )
        return result if context.is_leaf else result.to_dense(), None, None


def _weighted_sums(
    starts: np.ndarray, places: np.ndarray, factors: np.ndarray, table: Tensor
) -> Tensor:
    return functional.embedding_bag(
        torch.as_tensor(places, dtype=torch.int64, device=table.device),
        table,
        torch.as_tensor(starts, dtype=torch.int64, device=table.device),
        mode="sum",
        per_sample_weights=tensor(factors, table.device),
        include_last_offset=True,
    )
