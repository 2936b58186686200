"""The rows that the loop draws batches from, and the order in which it draws them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from multilat.linalg.arrays import Matrix
from multilat.neural.tensors import tensor

Fetch = Callable[[np.ndarray], Any]  # row numbers to what the network takes

_MOST_DENSE_TARGETS = 2**24


@dataclass(frozen=True)
class Examples:
    """Shapes: targets (rows, labels), shares from 0 to 1; weights (rows,), with mean about 1."""

    inputs: Fetch
    targets: sparse.csr_array
    weights: np.ndarray
    device: torch.device

    def __len__(self) -> int:
        return len(self.weights)

    def answers(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """The targets and weights of these rows."""
        targets = self._targets[rows]
        targets = targets.toarray() if sparse.issparse(targets) else targets
        return tensor(targets, self.device), tensor(self.weights[rows], self.device)

    def order(self, sampling: str, random: np.random.Generator) -> np.ndarray:
        """One epoch's rows. Class-aware sampling draws a label evenly, then one of its rows."""
        if sampling == "shuffle":
            return random.permutation(len(self))
        return random.choice(len(self), len(self), p=self._class_aware_chances)

    @cached_property
    def _targets(self) -> Matrix:
        targets = self.targets.astype(np.float32)
        return targets.toarray() if np.prod(targets.shape) <= _MOST_DENSE_TARGETS else targets

    @cached_property
    def _class_aware_chances(self) -> np.ndarray:
        """Rows without a label count as one more class, or they would never be drawn."""
        chances = self.targets @ (1 / np.maximum(self.targets.sum(axis=0), 1e-12))
        unlabelled = chances == 0
        chances = chances + unlabelled / max(unlabelled.sum(), 1)
        return chances / chances.sum()


def batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """A lone last row joins the batch before it, because batch normalisation refuses one row."""
    end = len(rows) - (size > 1)
    return np.split(rows, range(size, end, size))


def as_batch(matrix: Matrix, device: torch.device) -> Any:
    return matrix if sparse.issparse(matrix) else tensor(matrix, device)


def resident(matrix: Matrix, device: torch.device) -> Fetch:
    """Dense rows move to the device once. Sparse rows stay sparse, on the host."""
    if sparse.issparse(matrix):
        return matrix.astype(np.float32, copy=False).__getitem__
    values = tensor(matrix, device)
    return lambda rows: values.index_select(0, torch.as_tensor(rows, device=device))
