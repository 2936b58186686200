"""Check that a model's parts fit together. A checksum shows only that they are as written."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.decoding.calibration import Calibration
from multilat.features.range_scaler import RangeScaler
from multilat.features.scaler import Curve, Scaler
from multilat.features.text import Vocabulary
from multilat.labels.held_out import HeldOut
from multilat.labels.sets import LabelSets
from multilat.linalg.cores import cores
from multilat.models.model import Model
from multilat.models.seen import Seen
from multilat.neural.prediction import OwnModule, Platt
from multilat.solvers.regression import Regression

_EMPTY_AS = {"number": pl.Float64, "boolean": pl.Boolean, "date": pl.Datetime}


def check_sound(model: Model, file_bytes: int) -> None:
    """Raises ValueError, or whatever error a part gives when it is tried on a row."""
    labels = len(model.labels.names)
    for part in _parts(model):
        # Every row and column has at least a byte of its own somewhere in the file.
        if sparse.issparse(part) and max(part.shape) > file_bytes:
            raise ValueError(f"it declares a matrix of {part.shape[0]:,} by {part.shape[1]:,}")
        _require(_agrees_with_itself(part, labels), f"the sizes in its {type(part).__name__}")
    decision = model.decision
    _require(decision.thresholds.shape == (labels,), "its thresholds and labels")
    _require(0 <= decision.fewest <= decision.most <= labels, "its limits and labels")
    _require(not model.layout or model.layout.width == model.encoder.width, "its counts of columns")
    _try_a_row(model, _encoded_width(model))


def _parts(value: Any) -> Iterator[Any]:
    if is_dataclass(value):
        inner = [getattr(value, field.name) for field in fields(value)]
    else:
        inner = list(value.values()) if isinstance(value, dict) else []
    yield value
    for part in inner:
        yield from _parts(part)


def _agrees_with_itself(part: Any, labels: int) -> bool:
    """Where a wrong size might pass unnoticed, or be noticed only for some rows."""
    if isinstance(part, Vocabulary):
        return part.weights.shape == (len(part.words) + len(part.stems) + len(part.pairs),)
    if isinstance(part, Regression):
        tables = [table for table in (part.coefficients, part.slopes) if table is not None]
        return all(table.shape[1:] == part.intercept.shape for table in tables)
    if isinstance(part, Calibration):
        return part.prevalence.shape == part.own.shape[1:] == (labels,)
    if isinstance(part, Platt):
        return part.offsets.shape == (labels,)
    if isinstance(part, LabelSets):
        return part.members.shape == (*part.counts.shape, labels)
    if isinstance(part, RangeScaler):
        return part.low.shape == part.half_span.shape
    if isinstance(part, Scaler):
        curve = part.curve
        tables = [curve.knots, curve.levels] if isinstance(curve, Curve) else [curve.centre]
        return {len(table) for table in (part.fill, *tables)} == {len(part.measures)}
    if isinstance(part, HeldOut):
        columns = (part.rows, part.weights, part.label_counts)
        shapes = {(*column.shape, labels) for column in columns if column is not None}
        return len({part.truth.shape, part.scores.shape, *shapes}) == 1
    if isinstance(part, Seen):
        shapes = {(*column.shape, labels) for column in (part.rows, part.numbers)}
        return {part.truth.shape} == shapes and len(part.fingerprints) == len(part.rows)
    return True


def _encoded_width(model: Model) -> int:
    """From a table without rows, so that no image or pretrained encoder is needed."""
    encoder, scaler = model.encoder, model.scaler
    width = encoder.width
    if encoder.kinds:
        _require(len(encoder.kinds) == width, "its counts of columns")
        schema = {name: _EMPTY_AS.get(kind, pl.String) for name, kind in encoder.kinds.items()}
        width = encoder(pl.DataFrame(schema=schema)).shape[1]
    scaled = [scaler.low] if isinstance(scaler, RangeScaler) else [scaler.measures, scaler.factors]
    _require(width == sum(map(len, scaled)), "its columns and their scaling")
    return width


@cores.managed()
def _try_a_row(model: Model, width: int) -> None:
    labels, regression = len(model.labels.names), model.regression
    row = model.scaler(sparse.eye_array(1, width, k=width - 1, format="csr"))
    is_runnable = not isinstance(regression, OwnModule)  # the user has yet to bring its code
    outputs = regression(row) if is_runnable else np.zeros((1, labels))
    probabilities = model.readout(outputs).probabilities
    _require(probabilities.shape == (1, labels), "its outputs and labels")
    if not np.isfinite(probabilities).all():
        raise ValueError("it gives no probabilities")


def _require(agree: bool, what: str) -> None:
    if not agree:
        raise ValueError(f"{what} do not agree")
