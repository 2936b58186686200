"""PyTorch networks as steps of the graph: pretrained encoders, and a user's own module."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from multilat.deploy.export.blocks import Columns, Tensor
from multilat.features.pretrained.embedding import Embedding
from multilat.features.pretrained.networks.base import Batch, Network
from multilat.features.values import as_items
from multilat.linalg.arrays import HOST, Matrix, densify
from multilat.linalg.products import unit_rows
from multilat.linalg.traced.array import Traced
from multilat.neural.prediction import OwnModule


@dataclass(frozen=True)
class Embedded:
    """A column of texts or images, as its pretrained encoder takes them."""

    column: str
    embedding: Embedding
    length: float
    suffix: str

    @cached_property
    def _network(self) -> Network:
        return self.embedding.pretrained.network().requires_grad_(False)

    @cached_property
    def _example(self) -> Batch:
        return self._network.example()

    @property
    def tensors(self) -> list[Tensor]:
        is_text = self.embedding.pretrained.modality == "text"
        return [
            Tensor(
                name + self.suffix,
                example.numpy().dtype.name,
                ("rows", f"tokens{self.suffix}") if is_text else ("rows", *example.shape[1:]),
            )
            for name, example in self._example.items()
        ]

    def arrays(self, columns: Columns) -> list[np.ndarray]:
        batch = self._network.prepare(as_items(columns[self.column]))
        return [batch[name].numpy() for name in self._example]

    def matrix(self, *tensors: Traced) -> Matrix:
        module = _ByPosition(self._network, list(self._example))
        examples = [example.numpy() for example in self._example.values()]
        vectors = _through(module, list(tensors), examples, self.embedding.width)
        return unit_rows(vectors) * self.length

    def description(self) -> dict[str, Any]:
        kind = f"{self.embedding.pretrained.modality} encoder"
        return {"kind": kind, "column": self.column, **self._network.preparation()}


def own_outputs(own: OwnModule, rows: Matrix) -> Traced:
    """Sparse rows are made dense, as neither format can build a sparse tensor."""
    rows = densify(rows).astype(np.float32)
    example = np.zeros((3, rows.shape[1]), np.float32)
    return _through(_Logits(own.on(HOST).module), [rows], [example], own.labels)


def _through(
    module: nn.Module, inputs: list[Traced], examples: list[np.ndarray], width: int
) -> Traced:
    result = np.empty((0, width), np.float32)
    return Traced("Network", inputs, result, module=module.eval(), examples=examples)


class _ByPosition(nn.Module):
    def __init__(self, network: Network, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        return self.network(dict(zip(self.names, tensors, strict=True)))


class _Logits(nn.Module):
    def __init__(self, adapter: nn.Module) -> None:
        super().__init__()
        self.adapter = adapter

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        return self.adapter(*tensors).logits.float()
