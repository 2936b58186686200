"""Set rows aside that neither the student nor its teacher has learnt from.

A student that mimics its teacher well also mimics the teacher's memory of its training rows, so
hiding such rows from the student alone would flatter it. Where the teacher has seen them, it is
refitted without them, and this stand-in teaches a rehearsal of the student.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from multilat.decoding.thresholds import decision_for
from multilat.deploy.distill.lessons import Lessons
from multilat.deploy.distill.student import chosen_by, scores_of
from multilat.estimators.loading import ESTIMATORS
from multilat.linalg.arrays import HOST, densify, stack_rows
from multilat.linalg.blocks import PRODUCT_BYTES, row_blocks
from multilat.linalg.cores import threads_within
from multilat.linalg.hashing import hash_rows
from multilat.models.model import Diagnostics, Model
from multilat.models.neural.rows import Rows, validation_rows
from multilat.models.sample import Sample
from multilat.models.seen import places_in
from multilat.models.sources import Batch, Source
from multilat.models.training import SAMPLE_ROWS, Training
from multilat.neural.prediction import OwnModule
from multilat.neural.settings import Settings

FEWEST_ROWS = 20
_ENOUGH_ROWS = 200
SPLIT, REHEARSAL = "a validation split", "a rehearsal without these rows"


@dataclass(frozen=True)
class Exam:
    """The rows set aside, and who may teach a student that is to be judged on them."""

    held: Sample  # its truth is the teacher's labels, unless `has_labels`
    has_labels: bool
    teacher: Model  # the real one, or a stand-in
    is_rehearsal: bool = False

    @classmethod
    def set(cls, teacher: Model, lessons: Lessons, budget: int, seed: int) -> "Exam":
        rows, is_labelled = lessons.rows, lessons.rows.is_labelled
        labelled, is_new = int(is_labelled.sum()), is_labelled & _is_unseen(teacher, lessons)

        def aside(among: np.ndarray, total: int, truth: sparse.csr_array) -> Sample:
            """As many of those rows as a fit of `total` rows would set aside."""
            training = _training(teacher, lessons, among, truth, budget, np.inf)
            training = training.with_chance_repeats_apart()
            distinct = len(training.sample)
            wanted = validation_rows(max(total * distinct // among.sum(), 2), None)
            settings = Settings(validation=min(wanted, distinct - 1), random_state=seed)
            split = Rows.split(training, settings)
            return split.held or split.learnt

        # A stand-in that had few of the teacher's rows would say little of a large pool.
        is_like_teacher = labelled >= max(min(len(rows), teacher.summary["rows"]) / 2, FEWEST_ROWS)
        can_rehearse = is_like_teacher and not isinstance(teacher.regression, OwnModule)
        enough = min(labelled // 2, _ENOUGH_ROWS) if can_rehearse else 0
        if is_new.sum() >= max(enough, FEWEST_ROWS):
            return cls(aside(is_new, labelled, rows.truth), True, teacher)
        if can_rehearse:
            held, is_learnt = aside(is_labelled, labelled, rows.truth), is_labelled.copy()
            is_learnt[held.rows] = False
            training = _training(teacher, lessons, is_learnt, rows.truth, budget, SAMPLE_ROWS)
            return cls(held, True, _stand_in(teacher, training), is_rehearsal=True)
        chosen = chosen_by(teacher, lessons.encoded)
        return cls(aside(np.ones(len(rows), bool), len(rows), chosen), False, teacher)

    def targets(self, lessons: Lessons) -> sparse.csr_array:
        """For every row, from this exam's teacher."""
        held_out, places = self.teacher.held_out, lessons.found.held_out
        if self.is_rehearsal and held_out:
            places = places_in(held_out.rows, np.arange(len(places)))
        return lessons.targets(self.teacher, held_out, places)

    def truth(self, lessons: Lessons) -> sparse.csr_array:
        """Of the rows set aside. Without labels, the teacher's probabilities stand in."""
        if self.has_labels:
            return self.held.truth
        return scores_of(self.teacher, lessons.encoded[self.held.rows])

    def rests_on_stand_in(self, lessons: Lessons) -> bool:
        return self.is_rehearsal and bool(np.any(lessons.found.held_out[self.held.rows] < 0))

    def teachers_labels(self, teacher: Model, lessons: Lessons) -> sparse.csr_array:
        """The real teacher's for the rows set aside, unless only the stand-in's are honest."""
        places = lessons.found.held_out[self.held.rows]
        if not self.is_rehearsal or self.rests_on_stand_in(lessons) or not teacher.held_out:
            return chosen_by(self.teacher, lessons.encoded[self.held.rows])
        blocks = row_blocks(len(places), 8 * len(teacher.labels.names), PRODUCT_BYTES)
        parts = (teacher.held_out.take(places[block]) for block in blocks)
        choose = teacher.decision.choose
        return stack_rows([choose(densify(part.scores), part.label_counts) for part in parts])


def _is_unseen(teacher: Model, lessons: Lessons) -> np.ndarray:
    """A network never learns its validation rows. Other models learn all that they hold out."""
    found, held_out = lessons.found, teacher.held_out
    is_network = teacher.estimator == "NeuralClassifier"
    never_learnt = is_network and held_out is not None and held_out.method == SPLIT
    return (found.honest if never_learnt else ~found.trained) & found.known


def _training(
    teacher: Model,
    lessons: Lessons,
    is_used: np.ndarray,
    truth: sparse.csr_array,
    budget: int,
    limit: float,
) -> Training:
    """Some of the rows, under the teacher's own encoder and labels. They keep their positions."""
    batch = Batch(lessons.rows.X, teacher.labels, truth, is_used.astype(np.float64))
    sample = Sample.of(replace(batch, X=lessons.encoded), hash_rows(lessons.encoded), limit)
    no_prints = np.arange(0), np.arange(0)
    source = Source([batch.split])
    return Training(source, teacher.encoder, sample, budget, HOST, no_prints, batch.X[:0])


def _stand_in(teacher: Model, training: Training) -> Model:
    """The teacher's method and settings, fitted on these rows. Its encoder is not trained again."""
    estimator = ESTIMATORS[teacher.estimator](**teacher.settings)
    if teacher.settings.get("finetune"):
        estimator.set_params(finetune=False)
    with threads_within(training.budget):
        fit = estimator.fit_prepared(training)
    return replace(
        teacher,
        summary=teacher.summary | fit.summary,
        scaler=fit.scaler,
        regression=fit.regression,
        readout=fit.readout,
        decision=decision_for(
            teacher.decision.rule, fit.held_out, teacher.labels, fit.cardinality_cut
        ),
        diagnostics=Diagnostics(fit.held_out, {}),
    )
