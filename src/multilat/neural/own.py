"""A user's own `nn.Module` and `Dataset`."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.utils.data import IterableDataset

from multilat.errors import MultilatError
from multilat.linalg.arrays import HOST, Matrix
from multilat.linalg.memory import readable
from multilat.linalg.products import sparse_tensor
from multilat.neural.perceptron import Outputs
from multilat.neural.prediction import OwnModule
from multilat.neural.tensors import array, own_randomness, tensor
from multilat.progress import report

_COPIES = 8  # of the items, in the budget: a fit's survey takes an eighth of it


class Adapter(nn.Module):
    """Hands a copy of the user's network its rows in their own shape, and checks its answer.

    `module` may also be a function from the numbers of inputs and labels to a network.
    """

    def __init__(self, module: Any, row_shape: Sequence[int], row_dtype: str, labels: int) -> None:
        super().__init__()
        self.row_shape, self.row_dtype, self.labels = list(row_shape), row_dtype, labels
        self.own = _copy_or_make(module, int(np.prod(row_shape)), labels)
        if next(self.own.parameters(), None) is None:
            raise MultilatError("module has no parameters to train. Give it a layer.")

    def forward(self, rows: Any) -> Outputs:
        weight = next(self.own.parameters())
        dtype = weight.dtype if self.row_dtype == "float32" else getattr(torch, self.row_dtype)
        if sparse.issparse(rows):
            inputs = sparse_tensor(rows, weight)
        else:
            inputs = rows.reshape(-1, *self.row_shape)
        logits = self.own(inputs.to(weight.device, dtype))
        wanted = (rows.shape[0], self.labels)
        if not isinstance(logits, Tensor) or logits.shape != wanted:
            given = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise MultilatError(
                f"module returned {given} where logits of shape {wanted} were expected. Give it "
                f"one output for each of the {self.labels} labels or classes."
            )
        return Outputs(logits)

    @torch.no_grad()
    def predict(self, rows: Matrix) -> np.ndarray:
        return array(self(rows if sparse.issparse(rows) else tensor(rows)).logits.float())

    def try_on(self, rows: Matrix) -> None:
        """Fail early and in plain words. This also gives any lazy layers their sizes."""
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise MultilatError("All of module's parameters are frozen. Leave some to train.")
        try:
            self.eval().predict(rows)
        except (RuntimeError, IndexError) as error:
            form = "sparse COO rows" if sparse.issparse(rows) else "rows"
            raise MultilatError(
                f"module fails on {form} of shape {tuple(self.row_shape)}: "
                f"{str(error).splitlines()[0]}. Fit its first layer to them. A table's numbers "
                "arrive as floats; for token numbers, pass a TensorDataset."
            ) from error

    def as_part(self) -> OwnModule:
        state = {name: array(value) for name, value in self.own.state_dict().items()}
        return OwnModule(
            state, self.row_shape, self.row_dtype, self.labels, deepcopy(self).to(HOST)
        )

    def with_state(self, state: Mapping[str, np.ndarray]) -> Self:
        try:
            self.own.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
        except RuntimeError as error:
            raise MultilatError(
                f"module is not the network that was fitted: {' '.join(str(error).split())}"
            ) from error
        return self.to(HOST).eval()


@dataclass(frozen=True)
class Items:
    """A dataset of (input, label) pairs or of inputs alone, read once into flat rows."""

    dataset: Any
    X: np.ndarray
    y: list[Any] | None
    shape: list[int]
    dtype: str

    @classmethod
    def read(cls, dataset: Any, budget: float = np.inf, seed: int = 0) -> "Items":
        if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__len__"):
            raise MultilatError("The Dataset needs a length, and items that a number can pick.")
        if not len(dataset):
            raise MultilatError("The Dataset is empty. Give it some items.")
        with own_randomness(torch.device(HOST), seed):
            first, _ = _pair(dataset[0])
            if (need := _COPIES * 8 * first.size * len(dataset)) > budget:
                raise MultilatError(
                    f"This Dataset needs {readable(need)} of memory, and the budget is "
                    f"{readable(budget)}. Give fewer or smaller items, or raise the memory setting."
                )
            X, y = np.empty((len(dataset), first.size), np.float32), []
            for index in range(len(dataset)):
                report("Reading the dataset", index / len(dataset))
                values, label = _pair(dataset[index])
                if values.shape != first.shape:
                    raise MultilatError(
                        f"Item {index} has shape {values.shape}, and the first {first.shape}. "
                        "Give them all one shape."
                    )
                X[index] = values.ravel()
                y.append(label.tolist() if isinstance(label, Tensor | np.ndarray) else label)
        is_whole = first.dtype.kind == "i"  # such as token numbers; bytes are pixels
        dtype = first.dtype.name if is_whole else "float32"
        return cls(dataset, X, None if y[0] is None else y, list(first.shape), dtype)

    def draw(self, positions: np.ndarray) -> np.ndarray:
        """Read these items again, so that the dataset's random transforms apply anew."""
        return np.stack([_pair(self.dataset[index])[0].ravel() for index in positions.tolist()])


def _copy_or_make(module: Any, inputs: int, labels: int) -> nn.Module:
    if isinstance(module, nn.Module):
        return deepcopy(module)
    remedy = (
        "module must be a torch.nn.Module, or a function that makes one from the numbers of "
        "inputs and labels"
    )
    try:
        made = module(inputs, labels)
    except TypeError as error:
        raise MultilatError(f"{remedy}, but calling it failed: {error}.") from error
    if not isinstance(made, nn.Module):
        raise MultilatError(f"{remedy}, but it returned a {type(made).__name__}.")
    return made


def _pair(item: Any) -> tuple[np.ndarray, Any]:
    values, *rest = item if isinstance(item, tuple | list) else (item,)
    values = array(values) if isinstance(values, Tensor) else np.asarray(values)
    if values.dtype.kind not in "biuf" or not values.ndim or len(rest) > 1:
        raise MultilatError(
            "Each item of the Dataset must be a pair: a tensor of numbers, and its class, 0/1 "
            "vector or list of labels. Pass texts and image files as a list or a table."
        )
    return values, rest[0] if rest else None
