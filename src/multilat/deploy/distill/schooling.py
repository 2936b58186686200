"""From a teacher and rows to a student that is a whole model, with its own held-out scores."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from multilat.decoding.decisions import Decision
from multilat.decoding.scores import Readout
from multilat.decoding.thresholds import decision_for
from multilat.deploy.distill.examining import FEWEST_ROWS, REHEARSAL, SPLIT, Exam
from multilat.deploy.distill.lessons import Lessons
from multilat.deploy.distill.student import Plan, Student, lesson_bytes, train_student
from multilat.deploy.given_rows import GivenRows
from multilat.errors import MultilatError, listing
from multilat.estimators.neural import NeuralClassifier
from multilat.features.fingerprints import fingerprints
from multilat.labels.held_out import HeldOut
from multilat.linalg.memory import readable
from multilat.models.familiarity import JUDGED_ROWS, Familiarity
from multilat.models.model import Diagnostics, Model
from multilat.models.neural.readout import read_out, uncalibrated
from multilat.models.neural.rows import first_copies
from multilat.models.seen import Seen
from multilat.progress import report

_HINT = 0.25  # a label whose targets never reach this is not learnt


@dataclass(frozen=True)
class Schooled:
    student: Model
    examined: Model  # the student itself, or its rehearsal
    held: np.ndarray  # the positions of the rows that it was examined on
    truth: sparse.csr_array
    teachers_labels: sparse.csr_array
    basis: str
    notes: list[str]


def school(teacher: Model, rows: GivenRows, plan: Plan, budget: int) -> Schooled:
    if len(rows) < FEWEST_ROWS:
        raise MultilatError(
            f"A student needs at least {FEWEST_ROWS} rows, and there are {len(rows)}. Give the "
            "teacher's training rows, or as many others, with or without labels."
        )
    report("Encoding the rows")
    lessons = Lessons.of(teacher, rows)
    if (need := lesson_bytes(lessons.encoded, len(teacher.labels.names))) > budget:
        raise MultilatError(
            f"Distilling on {len(rows):,} rows needs {readable(need)} of memory, and the budget is "
            f"{readable(budget)}. Give fewer rows, or raise the memory setting."
        )
    exam = Exam.set(teacher, lessons, budget, plan.seed)
    if not len(learnt := np.delete(np.arange(len(rows)), exam.held.rows)):
        raise MultilatError("All of these rows are the same. Give rows that differ.")
    targets = exam.targets(lessons)[learnt]
    student = examined = train_student(exam.teacher, lessons.encoded[learnt], targets, plan)
    if exam.is_rehearsal:
        targets = replace(exam, teacher=teacher, is_rehearsal=False).targets(lessons)
        student = train_student(teacher, lessons.encoded, targets, plan)

    report("Calibrating")
    readout, held_out, decision = _graduate(teacher, examined, exam, lessons)
    diagnostics = Diagnostics(held_out, {}, seen=_seen(student, lessons.rows))

    def as_model(student: Student) -> Model:
        settings = NeuralClassifier(
            hidden=student.summary["hidden"],
            int8=plan.int8,
            random_state=plan.seed,
            column_kinds=teacher.settings.get("column_kinds"),
            encoder=teacher.settings.get("encoder") if student.encoder.embeddings else None,
        ).plain_settings()
        summary = {"rows": len(rows), "teacher": teacher.estimator, **student.encoder.summary}
        return replace(
            teacher,
            estimator="NeuralClassifier",
            settings=settings | teacher.decision.rule.as_settings(),
            summary=summary | student.summary,
            encoder=student.encoder,
            scaler=student.scaler,
            regression=student.network,
            readout=readout,
            decision=decision,
            cardinality_cut=None,
            diagnostics=diagnostics,
        )

    return Schooled(
        as_model(student),
        as_model(examined),
        exam.held.rows,
        exam.truth(lessons),
        exam.teachers_labels(teacher, lessons),
        *_account(teacher, student, exam, lessons, targets),
    )


def _graduate(
    teacher: Model, student: Student, exam: Exam, lessons: Lessons
) -> tuple[Readout, HeldOut, Decision]:
    """Calibrate on the rows set aside, and tune the teacher's rule there.

    Without labels, the student keeps the probabilities that it learnt, and so the thresholds.
    """
    held = exam.held
    logits = student.network(student.scaler(student.encoder(lessons.rows.X[first_copies(held)])))
    if exam.has_labels:
        rows = lessons.rows
        rates = (rows.truth.sum(axis=0) + 0.5) / (rows.is_labelled.sum() + 1)
        readout, held_out = read_out(logits, held, rates, are_logits=True)
        tuned_on = held_out = replace(held_out, method=REHEARSAL if exam.is_rehearsal else SPLIT)
    else:
        readout, held_out = uncalibrated(held)
        if not teacher.decision.row_counts:
            return readout, held_out, teacher.decision
        tuned_on = held.held_out(readout(logits), "the teacher's labels")
    return readout, held_out, decision_for(teacher.decision.rule, tuned_on, teacher.labels)


def _seen(student: Student, rows: GivenRows) -> Seen:
    """What lets `audit` know the labelled rows again, and `predict` flag unfamiliar ones."""
    encoder, known = student.encoder, np.flatnonzero(rows.is_labelled)
    prints = fingerprints(encoder, rows.X)
    examples = rows.X[np.unique(prints, return_index=True)[1][:JUDGED_ROWS]]
    familiarity = Familiarity.fit(encoder, examples, encoder(examples))
    numbers, truth = rows.numbers[known], rows.truth[known]
    return Seen(known, numbers, prints[known], truth, True, np.arange(0), familiarity)


def _account(
    teacher: Model, student: Student, exam: Exam, lessons: Lessons, targets: sparse.csr_array
) -> tuple[str, list[str]]:
    """What the figures rest on, and what the user should know."""
    found, notes = lessons.found, []
    if not found.known:
        notes += ["The teacher has no record of its training rows, so none got held-out scores."]
    elif known := int(np.count_nonzero(found.held_out >= 0)):
        notes += [f"Training rows that got the teacher's held-out scores: {known:,}."]
    if exam.rests_on_stand_in(lessons):
        notes += [
            "The teacher has no held-out scores for the rows set aside, so its figure is that of "
            "a refit on the other rows. If it was fitted on many more, the true loss is greater."
        ]
    if len(absent := teacher.labels.names[targets.max(axis=0).toarray() < _HINT]):
        notes += [f"No row shows these labels, so the student will miss them: {listing(absent)}."]
    if student.encoder.embeddings:
        notes += ["The student keeps the pretrained image encoder, and so needs PyTorch."]
    if len(student.encoder.embeddings) < len(teacher.encoder.embeddings):
        notes += ["The student reads texts by their terms, without the pretrained encoder."]
    if not exam.has_labels:
        notes += ["Too few labelled rows are new to the teacher, so the student has no estimate."]
        return "set aside, as the teacher's probabilities lead one to expect", notes
    return "left out of a rehearsal" if exam.is_rehearsal else "set aside", notes
