"""Quantise a fitted network to an ONNX file, unless that costs too much accuracy."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from multilat.atomic import atomic_paths
from multilat.deploy.comparison import (
    BATCH_ROWS,
    Comparison,
    Runnable,
    checked_tolerance,
    measure_for,
    quality,
)
from multilat.deploy.export.description import description, description_path, training_data_in
from multilat.deploy.export.graph import suits_float32
from multilat.deploy.export.inputs import Inputs
from multilat.deploy.export.onnx_format import runner, to_onnx
from multilat.deploy.given_rows import GivenRows
from multilat.deploy.int8.network import float_layers, with_integer_layers
from multilat.errors import MultilatError, among, numbered
from multilat.features.inputs import Input
from multilat.features.scaler import Scaler
from multilat.jobs.training_rows import find_training_rows
from multilat.linalg.arrays import stack_rows
from multilat.linalg.blocks import row_blocks
from multilat.models.model import Model
from multilat.progress import report

TOLERANCE = 0.01
FEWEST_ROWS = 20
_GRID_ROWS, _JUDGED_ROWS = 4000, 20_000


@dataclass(frozen=True)
class OnnxFile:
    """What would be written for a model, and how it runs."""

    model: Model
    proto: Any

    @classmethod
    def in_float(cls, model: Model) -> "OnnxFile":
        return cls(model, to_onnx(model, number_type(model)))

    @classmethod
    def in_int8(cls, model: Model, X: Input) -> "OnnxFile":
        """The rows X fix the range of each layer's inputs."""
        with among(some := _some_of(np.arange(X.shape[0]), _GRID_ROWS)):
            encoded = model.encode(X[some])
        return cls(model, to_onnx(with_integer_layers(model, encoded), number_type(model)))

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.model, number_type(self.model))

    @cached_property
    def runnable(self) -> Runnable:
        size = self.proto.ByteSize() + len(description(self.inputs))
        return Runnable(size, self.inputs.tensors, runner(self.proto))

    def chosen_labels(self, X: Input) -> sparse.csr_array:
        encode, answer = self.runnable.encode, self.runnable.answer
        blocks = row_blocks(X.shape[0], 1, BATCH_ROWS)
        return stack_rows([sparse.csr_array(answer(encode(X[rows]))[1]) for rows in blocks])

    def write(self, path: Path, description_at: Path) -> None:
        path.write_bytes(self.proto.SerializeToString())
        description_at.write_bytes(description(self.inputs))

    @property
    def notes(self) -> list[str]:
        return [f"The files hold {held}." for held in training_data_in(self.model)]


def export_int8(
    model: Model,
    output: str | os.PathLike[str],
    X: Any,
    y: Any = None,
    tolerance: float | None = None,
) -> Comparison:
    """Write the file and its description, and return the figures before and after."""
    tolerance = checked_tolerance(tolerance, TOLERANCE)
    float_layers(model)
    if X is None:
        raise MultilatError(
            "INT8 needs some typical rows, to fix each layer's range and to measure the loss. "
            "Give them as --data FILE, or in Python as data=."
        )
    rows = GivenRows.of(model, X, y)
    report("Quantising")
    with numbered(rows.numbers):
        quantised = OnnxFile.in_int8(model, _enough(rows).X)
    comparison = compare_with_float(quantised, rows, tolerance)
    comparison.check("Fit with --set int8=true, or use distill --int8")
    files = [os.fspath(output), str(description_path(Path(output)))]
    with atomic_paths(*files) as scratches:
        quantised.write(*scratches)
    notes = [*rows.notes, *quantised.notes]
    return replace(comparison, files=files, notes=notes, inputs=quantised.inputs.shapes)


def compare_with_float(quantised: OnnxFile, rows: GivenRows, tolerance: float) -> Comparison:
    """The float figures are the model's own accuracy, and its ONNX file's size and speed."""
    model, labelled = quantised.model, np.flatnonzero(rows.is_labelled)
    has_labels = len(labelled) >= FEWEST_ROWS
    rows = rows.take(_some_of(labelled if has_labels else np.arange(len(rows)), _JUDGED_ROWS))
    report("Comparing")
    measure = measure_for(model)
    with numbered(rows.numbers):
        truth = rows.truth if has_labels else model.top_probabilities(rows.X, 100)
        before = quality(measure, truth, model.chosen_labels(rows.X))
    after = quality(measure, truth, quantised.chosen_labels(rows.X))
    stages = [
        OnnxFile.in_float(model).runnable.measured("float", rows.X, before),
        quantised.runnable.measured("int8", rows.X, after),
    ]
    if not has_labels:
        basis = "without labels, as the model's probabilities lead one to expect"
    elif find_training_rows(model, rows.X).trained.mean() > 0.5:
        basis = "that the model was fitted on, which flatters both figures"
    else:
        basis = "with labels"
    return Comparison(stages, measure, len(rows), basis, tolerance)


def number_type(model: Model) -> str:
    """float32 is quicker, but dates and ranks need all of a value's digits."""
    scaler = model.scaler
    suits = isinstance(scaler, Scaler) and suits_float32(scaler)
    return "float32" if suits and not model.encoder.date_orders else "float64"


def _enough(rows: GivenRows) -> GivenRows:
    if len(rows) < FEWEST_ROWS:
        raise MultilatError(
            f"INT8 needs at least {FEWEST_ROWS} rows to fix its ranges on, and there are "
            f"{len(rows)}. Give some hundreds."
        )
    return rows


def _some_of(rows: np.ndarray, most: int) -> np.ndarray:
    """At random, since a file may be sorted by label."""
    return np.random.default_rng(0).permutation(rows)[:most]
