"""Distil a model: examine a student on rows set aside, and keep it if it is good enough."""

import os
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from multilat.atomic import atomic_path, check_writable
from multilat.deploy.comparison import (
    Comparison,
    Runnable,
    checked_tolerance,
    measure_for,
    quality,
)
from multilat.deploy.given_rows import GivenRows
from multilat.errors import MultilatError, import_extra
from multilat.estimators.checks import check_count
from multilat.estimators.neural import NeuralClassifier
from multilat.jobs.named_rows import fitted
from multilat.linalg.arrays import HOST
from multilat.linalg.memory import budget_in_bytes
from multilat.models.file import write_model
from multilat.models.model import Model
from multilat.progress import report

if TYPE_CHECKING:
    from multilat.deploy.int8.exporting import OnnxFile

TOLERANCE = 0.03


def distill(
    teacher: Any,
    X: Any,
    y: Any = None,
    *,
    unlabelled: Any = None,
    output: str | os.PathLike[str] | None = None,
    int8: bool = False,
    tolerance: float | None = None,
    hidden: Any = None,
    terms: int | None = None,
    memory: str | float | None = None,
    random_state: int = 0,
) -> NeuralClassifier:
    """Train a small network to answer as a fitted model does. Its `comparison_` has the figures.

    Args:
        X, y: Rows like those to be predicted, best of all the teacher's training rows, with any
            labels. X may be what `read_dataset` returns. `unlabelled` adds more rows.
        output: Where to save the student. With `int8`, an ONNX file is written there if the name
            ends in .onnx, and otherwise beside the student.
        int8: End with quantisation-aware training, and judge the student in INT8.
        tolerance: The most micro-F1 or accuracy to lose; 0.03 by default. Past it, this raises
            and writes nothing.
        hidden, terms: The hidden layers' widths, and how many terms or sparse columns to keep.
            By default they give the student a weight for every 12 bytes of the teacher.
    """
    start, teacher = time.perf_counter(), fitted(teacher).on(HOST)
    tolerance, budget = checked_tolerance(tolerance, TOLERANCE), budget_in_bytes(memory)
    settings = NeuralClassifier(hidden=hidden, int8=int8, random_state=random_state)
    widths = settings._checked_settings().hidden if hidden is not None else None
    if terms is not None:
        check_count("terms", terms)
    outputs = Outputs.of(output, int8)
    import_extra("torch", "torch")
    for module in ("onnx", "onnxruntime") if int8 else ():
        import_extra(module, "export")
    from multilat.deploy.distill.schooling import school
    from multilat.deploy.distill.student import Plan

    rows = GivenRows.of(teacher, X, y)
    if unlabelled is not None:
        rows = rows.with_more(teacher, GivenRows.of(teacher, unlabelled))
    before = Runnable.of(teacher)
    result = school(teacher, rows, Plan(before.size, widths, terms, int8, random_state), budget)
    student, measure = result.student, measure_for(teacher)

    def judged(chosen: Any) -> float:
        return quality(measure, result.truth, chosen)

    report("Comparing")
    held, examined = rows.X[result.held], result.examined
    stages = [
        before.measured("teacher", held, judged(result.teachers_labels)),
        Runnable.of(student).measured("student", held, judged(examined.chosen_labels(held))),
    ]
    quantised = None
    if int8:
        from multilat.deploy.int8.exporting import OnnxFile

        learnt = rows.X[np.delete(np.arange(len(rows)), result.held)]
        chosen = OnnxFile.in_int8(examined, learnt).chosen_labels(held)
        quantised = OnnxFile.in_int8(student, learnt)
        stages.append(quantised.runnable.measured("int8", held, judged(chosen)))
    notes = [*rows.notes, *result.notes, *(quantised.notes if quantised else ())]
    if stages[-1].size > stages[0].size:
        notes += ["The teacher is small already: the student's file is the larger."]
    comparison = Comparison(stages, measure, len(result.held), result.basis, tolerance, [], notes)
    comparison.check("Give more rows, with or without labels, or more hidden units or terms")

    run = {"seconds": time.perf_counter() - start, "device": HOST}
    student = replace(student, diagnostics=replace(student.diagnostics, run=run))  # type: ignore[type-var]
    estimator = NeuralClassifier.from_model(student)
    files, inputs = outputs.write(student, quantised), quantised.inputs if quantised else {}
    estimator.comparison_ = replace(comparison, files=files, inputs=inputs)
    return estimator


@dataclass(frozen=True)
class Outputs:
    model: Path | None
    onnx: Path | None

    @classmethod
    def of(cls, output: str | os.PathLike[str] | None, int8: bool) -> "Outputs":
        if output is None:
            return cls(None, None)
        check_writable(path := Path(output))
        if path.suffix.lower() != ".onnx":
            return cls(path, path.with_suffix(".onnx") if int8 else None)
        if not int8:
            raise MultilatError(
                f"{path.name} names an ONNX file, which distill writes only in INT8. Add --int8, "
                f"or write {path.stem}.multilat and export that."
            )
        return cls(None, path)

    def write(self, student: Model, quantised: "OnnxFile | None") -> list[str]:
        """All of the files or none."""
        files = []
        with ExitStack() as stack:
            if self.model:
                write_model(student, stack.enter_context(atomic_path(self.model)))
                files.append(str(self.model))
            if self.onnx and quantised:
                files += quantised.write(self.onnx)
        return files
