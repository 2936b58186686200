"""A network's layers as ONNX's integer operators, for the exporter to trace."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from multilat.deploy.int8.grids import Grid, rounded_weights
from multilat.features.scaler import Line
from multilat.linalg.traced.array import Traced
from multilat.linalg.traced.entries import Entries
from multilat.solvers.regression import Regression

_SIGNED, _LARGEST = Grid(np.float32(1), np.uint8(128)), 127
_SMALLEST = np.float32(1e-30)


@dataclass(frozen=True)
class DenseLayer:
    """Inputs on one fixed grid, and weights with a step for each output."""

    grid: Grid
    weights: np.ndarray
    steps: np.ndarray
    intercept: np.ndarray

    @classmethod
    def of(cls, layer: Regression, grid: Grid) -> "DenseLayer":
        weights, steps = rounded_weights(np.asarray(layer.slopes), axis=0)
        return cls(grid, weights, steps, layer.intercept.astype(np.float32))

    def after(self, line: Line) -> "DenseLayer":
        """The same layer for inputs that have yet to go through `line`."""
        steps = (self.steps / line.unit).astype(np.float32)
        intercept = self.intercept - (line.centre @ self.weights) * steps
        return replace(self, steps=steps, intercept=intercept.astype(np.float32))

    def __call__(self, rows: Traced) -> Traced:
        sums = _product(_bytes(rows, self.grid), self.grid, self.weights)
        return sums * (self.steps * self.grid.step) + self.intercept


@dataclass(frozen=True)
class SparseLayer:
    """Weights with a step for each input. A row's values are scaled by its own largest."""

    weights: np.ndarray
    steps: np.ndarray
    intercept: np.ndarray

    @classmethod
    def of(cls, layer: Regression) -> "SparseLayer":
        weights, steps = rounded_weights(np.asarray(layer.slopes), axis=1)
        return cls(weights, steps, layer.intercept.astype(np.float32))

    def __call__(self, rows: Traced | Entries) -> Traced:
        if isinstance(rows, Entries):
            values = rows.data.astype(np.float32) * rows.indices.looked_up_in(self.steps)
        else:
            values = rows.astype(np.float32) * self.steps
        # Not a product: ONNX Runtime would take one for a weight's scale, and fuse it wrongly.
        step = np.maximum(np.max(abs(values), axis=1, keepdims=True) / _LARGEST, _SMALLEST)
        whole = _bytes(values / step, _SIGNED)
        if isinstance(rows, Entries):
            sums = _product(whole[:, None], _SIGNED, rows.indices.looked_up_in(self.weights))[:, 0]
        else:
            sums = _product(whole, _SIGNED, self.weights)
        return sums * step + self.intercept


def _bytes(values: Traced, grid: Grid) -> Traced:
    operands = [values.astype(np.float32), grid.step, grid.zero]
    return Traced("QuantizeLinear", operands, values.example.astype(np.uint8))


def _product(left: Traced, grid: Grid, right: Any) -> Traced:
    """The exact sums of (left − zero) × right, as floats."""
    example = np.empty((*left.shape[:-1], right.shape[-1]), np.int32)
    zero = [grid.zero] if grid.zero else []
    return Traced("MatMulInteger", [left, right, *zero], example).astype(np.float32)
