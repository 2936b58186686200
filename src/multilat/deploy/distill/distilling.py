"""Distil a model: examine a student on rows set aside, and keep it if it is good enough."""

import os
import time
from dataclasses import replace
from typing import Any

import numpy as np

from multilat.deploy.comparison import (
    Comparison,
    Runnable,
    checked_tolerance,
    measure_for,
    quality,
)
from multilat.deploy.distill.outputs import Outputs
from multilat.deploy.given_rows import GivenRows
from multilat.errors import import_extra
from multilat.estimators.checks import check_count
from multilat.estimators.neural import NeuralClassifier
from multilat.estimators.neural_checks import checked_settings
from multilat.jobs.given_models import AnyModel, file_of, fitted, rows_for
from multilat.linalg.arrays import HOST
from multilat.linalg.memory import budget_in_bytes
from multilat.progress import report

TOLERANCE = 0.03


def distill(
    teacher: AnyModel,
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
    start, outputs = time.perf_counter(), Outputs.checked(output, int8, file_of(teacher))
    X, unlabelled = rows_for(teacher, X), rows_for(teacher, unlabelled)
    teacher = fitted(teacher).on(HOST)
    tolerance, budget = checked_tolerance(tolerance, TOLERANCE), budget_in_bytes(memory)
    settings = NeuralClassifier(hidden=hidden, int8=int8, random_state=random_state).get_params()
    widths = checked_settings(settings).hidden if hidden is not None else None
    if terms is not None:
        check_count("terms", terms)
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
    files, inputs = outputs.write(student, quantised), quantised.inputs.shapes if quantised else {}
    estimator.comparison_ = replace(comparison, files=files, inputs=inputs)
    return estimator
