"""The built-in network."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from multilat.neural.layers import Head, Linear, drop
from multilat.neural.prediction import Hidden
from multilat.neural.rounding import Rounding
from multilat.neural.settings import Settings
from multilat.neural.tensors import array
from multilat.solvers.regression import Regression

_FLOAT64_WEIGHTS = 50_000  # up to here, predicting in double precision costs nothing


class Outputs(NamedTuple):
    """What the loop asks of any network."""

    logits: Tensor
    features: Tensor | None = None  # what the last layer saw


class Perceptron(nn.Module):
    """ReLU layers under a head."""

    def __init__(self, inputs: int, head: Head, settings: Settings) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Linear(*ends) for ends in pairwise((inputs, *settings.hidden)))
        self.head = head
        self.dropout, self.input_dropout = settings.dropout, settings.input_dropout
        self.rounding = Rounding() if settings.int8 else None

    def forward(self, rows: Any) -> Outputs:
        rows, features = drop(rows, self.input_dropout * self.training), None
        rounding = self.rounding if self.training else None
        for layer in self.layers:
            features = layer(rows, rounding).relu_()
            rows = drop(features, self.dropout * self.training)
        return Outputs(self.head(rows, rounding), features)

    def folded(self) -> list[Regression]:
        """The layers as plain arrays, with the head's graph and correlation multiplied in."""
        layers: list[Any] = [*self.layers, self.head]
        size = sum(parameter.numel() for parameter in self.parameters())
        dtype = np.float64 if size <= _FLOAT64_WEIGHTS else np.float32
        return [
            Regression(array(layer.bias).astype(dtype), slopes=array(layer.matrix()).astype(dtype))
            for layer in layers
        ]


def chained(layers: list[Regression]) -> Hidden | Regression:
    first, *rest = layers
    return Hidden(first, chained(rest)) if rest else first
