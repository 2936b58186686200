"""Run a model's own prediction code on traced arrays, and list the steps that it took."""

from dataclasses import dataclass, replace
from graphlib import TopologicalSorter

import numpy as np

from multilat.deploy.export.blocks import Tensor
from multilat.deploy.export.inputs import Inputs
from multilat.errors import MultilatError
from multilat.features.scaler import Line, Scaler
from multilat.linalg.arrays import Matrix, is_sparse
from multilat.linalg.traced.array import Traced
from multilat.models.model import Model
from multilat.neural.prediction import OwnModule

_MOST_UNITS_FROM_ZERO = 16  # a centre that is farther would cost a value's digits in float32
_FLOAT32_RANGE = 1e20


@dataclass(frozen=True)
class Graph:
    inputs: Inputs
    outputs: dict[Tensor, Traced]

    @classmethod
    def of(cls, model: Model, numbers: str = "float64") -> "Graph":
        inputs = Inputs(model, numbers)
        matrix = inputs.matrix()
        scores = model.readout(_regress(model, _scale(model, matrix)))
        probabilities = scores.probabilities.astype(np.float32)
        labels = model.decision.mask(scores.probabilities, scores.label_counts)
        if not model.scaler.allows_missing:
            # The model refuses such a row. A graph cannot, so it gives NaN and no labels.
            values = matrix.data if is_sparse(matrix) else matrix
            is_finite = np.sum(values * 0, axis=1, keepdims=True) == 0
            probabilities, labels = np.where(is_finite, probabilities, np.nan), labels & is_finite
        shape = ("rows", len(model.labels.names))
        outputs = {
            Tensor("probabilities", "float32", shape): probabilities,
            Tensor("labels", "bool", shape): labels,
        }
        return cls(inputs, outputs)

    def steps(self) -> list[Traced]:
        """Those that the outputs need, each after its operands."""
        found: dict[int, Traced] = {}
        order: TopologicalSorter[int] = TopologicalSorter()
        waiting = list(self.outputs.values())
        while waiting:
            if id(step := waiting.pop()) not in found:
                found[id(step)] = step
                needed = [part for part in step.operands if isinstance(part, Traced)]
                order.add(id(step), *map(id, needed))
                waiting += needed
        return [found[key] for key in order.static_order()]


def _scale(model: Model, matrix: Matrix) -> Matrix:
    scaler = model.scaler
    if isinstance(scaler, Scaler) and suits_float32(scaler):
        curve = scaler.curve
        if isinstance(curve, Line):
            curve = Line(curve.centre.astype(np.float32), float(curve.unit))
        fill, factors = scaler.fill.astype(np.float32), scaler.factors.astype(np.float32)
        return replace(scaler, fill=fill, curve=curve, factors=factors)(matrix.astype(np.float32))
    return scaler(matrix)


def suits_float32(scaler: Scaler) -> bool:
    """Whether to round the values before scaling rather than after, which halves its time."""
    factors = scaler.factors
    if len(scaler.measures):
        line = scaler.curve
        if not isinstance(line, Line) or abs(line.centre).max() > _MOST_UNITS_FROM_ZERO * line.unit:
            return False
        factors = np.append(factors, 1 / line.unit)
    is_moderate = (factors < _FLOAT32_RANGE) & (factors > 1 / _FLOAT32_RANGE)
    return scaler.dtype == "float32" and bool(is_moderate.all())


def _regress(model: Model, rows: Matrix) -> Traced:
    if not isinstance(model.regression, OwnModule):
        return model.regression(rows)
    if model.regression.module is None:
        raise MultilatError(
            "This model was fitted with your own network, whose code a model file does not hold. "
            "In Python, run multilat.export(multilat.load(path, module=YourNetwork()), output)."
        )
    from multilat.deploy.export.networks import own_outputs

    return own_outputs(model.regression, rows)
