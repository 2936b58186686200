"""A model with integer layers in place of its float ones, and as few steps around them as can be.

For one row, starting an operator costs about as much as a small layer's arithmetic.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from multilat.decoding.scores import Scores
from multilat.deploy.int8.grids import Grid
from multilat.deploy.int8.layers import DenseLayer, SparseLayer
from multilat.errors import MultilatError
from multilat.features.scaler import Line, Scaler
from multilat.linalg.arrays import Matrix, densify
from multilat.linalg.traced.array import Traced
from multilat.models.model import Model
from multilat.neural.prediction import Hidden, OwnModule, Platt
from multilat.solvers.regression import Regression

_NEARLY_AS_FINE = 1.25
_LOWEST = float(np.finfo(np.float32).min)


def with_integer_layers(model: Model, encoded: Matrix) -> Model:
    """A model that can only be traced. The `encoded` rows fix the grids of its activations."""
    floats, readout = float_layers(model), model.readout
    if isinstance(readout, Platt) and readout.exclusive:
        floats[-1], readout = _with_calibration(floats[-1], readout), _softmax
    first, *rest = floats
    rows = model.scaler(encoded)
    scaler, layer = _first_layer(model.scaler, first, encoded, rows)
    layers, outputs = [layer], first(rows)
    for following in rest:
        inputs = np.maximum(outputs, 0)
        layers.append(DenseLayer.of(following, Grid.covering(inputs)))
        outputs = following(inputs)

    def network(rows: Any) -> Traced:
        """A hidden layer's grid starts at 0, so rounding to it is the ReLU too."""
        rows = rows if first.columns is None else rows[:, first.columns]
        for layer in layers:
            rows = layer(rows)
        return rows

    return replace(model, scaler=scaler, regression=network, readout=readout)  # type: ignore[arg-type]


def float_layers(model: Model) -> list[Regression]:
    """Those of a built-in network or a linear model. Any other model is refused."""
    layers: list[Any] = []
    rest = model.regression
    while isinstance(rest, Hidden):
        layers.append(rest.layer)
        rest = rest.rest
    layers.append(rest)
    if isinstance(first := layers[0], OwnModule):
        cause = "is a network of your own"
    elif first.basis is not None:
        cause = "measures distances to reference rows, and has no layers"
    elif first.slopes is None or sparse.issparse(first.slopes):
        cause = "keeps only its largest weights, so bytes for all of them would not be smaller"
    else:
        return layers
    raise MultilatError(
        f"This model cannot be quantised as it is: it {cause}. Distil it into a network that can: "
        "multilat distill MODEL DATA --int8 -o small.onnx"
    )


@dataclass(frozen=True)
class _Filling:
    """Values less their fill: what is left of a scaler once its line is in the first layer."""

    fill: np.ndarray
    is_sparse: ClassVar[bool] = False
    allows_missing: ClassVar[bool] = True

    def __call__(self, values: Any) -> Traced:
        """NaN passes no threshold, and so becomes 0. IsNaN and Where take five times as long."""
        values = densify(values)
        offsets = (values - self.fill.astype(values.dtype)).astype(np.float32)
        return Traced("ThresholdedRelu", [offsets], offsets.example, alpha=_LOWEST)


def _first_layer(
    scaler: Any, layer: Regression, encoded: Matrix, rows: Matrix
) -> tuple[Any, Callable[[Any], Traced]]:
    """Pixels and the like are rounded unscaled, unless scaling them gives a finer grid."""
    if sparse.issparse(rows):
        return scaler, SparseLayer.of(layer)
    grid = Grid.covering(rows if layer.columns is None else rows[:, layer.columns])
    if layer.columns is None and (line := _sole_line(scaler)):
        raw = Grid.covering(np.nan_to_num(densify(encoded) - scaler.fill))
        if raw.step <= _NEARLY_AS_FINE * grid.step * line.unit:
            rest = replace(line, centre=line.centre - scaler.fill)
            return _Filling(scaler.fill), DenseLayer.of(layer, raw).after(rest)
    return scaler, DenseLayer.of(layer, grid)


def _sole_line(scaler: Any) -> Line | None:
    if not (isinstance(scaler, Scaler) and isinstance(scaler.curve, Line)):
        return None
    has_other_columns = len(scaler.factors) or len(scaler.gappy)
    has_more_steps = scaler.unit or scaler.projection is not None or scaler.weights is not None
    return None if has_other_columns or has_more_steps else scaler.curve


def _with_calibration(layer: Regression, readout: Platt) -> Regression:
    """A softmax ignores the row's best logit, so the rest of the calibration is linear."""
    slope = readout.slope + readout.rivalry
    intercept = slope * layer.intercept + readout.offsets
    return replace(layer, intercept=intercept, slopes=slope * np.asarray(layer.slopes))


def _softmax(outputs: Traced) -> Scores:
    return Scores(Traced("Softmax", [outputs], outputs.example), None)
