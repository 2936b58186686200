"""The student's recipe: its size, its lessons, and its training in the one loop."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy import sparse

from multilat.decoding.decisions import top_scores
from multilat.deploy.distill.blending import blend
from multilat.deploy.distill.terms import Narrowing
from multilat.features.encoder import Encoder
from multilat.features.inputs import row_bytes
from multilat.features.scaler import Scaler
from multilat.features.scalings import candidate_scalers
from multilat.linalg.arrays import HOST, Matrix, stack_rows
from multilat.linalg.blocks import PRODUCT_BYTES, row_blocks
from multilat.models.model import Model
from multilat.models.neural.inputs import Columns
from multilat.neural.examples import Examples, resident
from multilat.neural.layers import Head
from multilat.neural.loop import Loop
from multilat.neural.objective import Objective
from multilat.neural.perceptron import Perceptron, chained
from multilat.neural.prediction import Hidden
from multilat.neural.settings import Settings
from multilat.neural.tensors import own_randomness, tensor
from multilat.progress import report
from multilat.solvers.regression import Regression

TOP_SCORES = 100  # of each row's; the others are taught as 0

_TEACHER_BYTES_PER_WEIGHT = 12
_FEWEST_TERMS, _MOST_TERMS = 4000, 30_000
_NARROWEST, _USUAL_WIDTH, _WIDEST = 64, 128, 256
_BLENDS_PER_ROW, _MOST_BLENDS = 30, 40_000
_COPIES = 4  # of the lessons: encoded, shuffled, scaled and stacked
_EPOCHS, _FEWEST_STEPS = 6, 400
_SPARSE_RATE, _DENSE_RATE = 0.02, 0.008
_DENSE_DROPOUT = 0.2
_ROUNDED_EPOCHS, _ROUNDED_RATE = 1, 0.2


@dataclass(frozen=True)
class Plan:
    """What the user may choose. Sizes left at None follow from the teacher's."""

    teacher_bytes: int
    hidden: tuple[int, ...] | None = None
    terms: int | None = None
    int8: bool = False
    seed: int = 0

    @property
    def most_terms(self) -> int:
        return self.terms or min(max(self._weights // _USUAL_WIDTH, _FEWEST_TERMS), _MOST_TERMS)

    def hidden_for(self, inputs: int, labels: int) -> tuple[int, ...]:
        if self.hidden is not None:
            return self.hidden
        return (min(max(16 * round(self._weights / (inputs + labels) / 16), _NARROWEST), _WIDEST),)

    @property
    def _weights(self) -> int:
        return self.teacher_bytes // _TEACHER_BYTES_PER_WEIGHT


@dataclass(frozen=True)
class Student:
    encoder: Encoder
    scaler: Scaler
    network: Hidden | Regression
    summary: dict[str, Any]


def train_student(teacher: Model, rows: Matrix, targets: sparse.csr_array, plan: Plan) -> Student:
    """Learn the `targets` of these encoded rows, and the teacher's scores for blends of them."""
    random = np.random.default_rng(plan.seed)
    order = random.permutation(rows.shape[0])  # the first rows must stand for them all
    rows, targets = rows[order], targets[order]
    scaler, scaling = _scaler_for(teacher, rows)
    narrow = Narrowing.choose(teacher.encoder, scaler, rows, targets, plan.most_terms)
    inputs = Columns.scaled_by(narrow.scaler, scaling, narrow(rows), _most_inputs(narrow, plan))

    lessons, answers = [inputs(narrow(rows))], [targets]
    count = _blends_for(rows.shape[0])
    for block in row_blocks(count, 8 * row_bytes(rows), PRODUCT_BYTES):
        report("Asking the teacher", block.start / count)
        blends = blend(teacher.encoder, rows, len(range(count)[block]), random)
        lessons.append(inputs(narrow(blends)))
        answers.append(scores_of(teacher, blends))
    host, taught = torch.device(HOST), stack_rows(answers)
    examples = Examples(resident(stack_rows(lessons), host), taught, np.ones(taught.shape[0]), host)
    del lessons, answers

    settings = _settings(plan, inputs, *taught.shape)
    with own_randomness(host, plan.seed):
        first, *rest = _trained(inputs.width, examples, settings, teacher.labels.exclusive).folded()
    summary = inputs.summary | {"hidden": list(settings.hidden), "blended_rows": count}
    return Student(
        narrow.encoder, narrow.scaler, chained([inputs.folded_into(first), *rest]), summary
    )


def lesson_bytes(rows: Matrix, labels: int) -> int:
    """The memory that training on these encoded rows takes."""
    each = row_bytes(rows) + 8 * min(labels, TOP_SCORES)
    return _COPIES * each * (rows.shape[0] + _blends_for(rows.shape[0]))


def _blends_for(rows: int) -> int:
    return min(_BLENDS_PER_ROW * rows, _MOST_BLENDS)


def scores_of(model: Model, rows: Matrix) -> sparse.csr_array:
    """The best probabilities for encoded rows."""
    return stack_rows(model.map_encoded(rows, lambda s: top_scores(s.probabilities, TOP_SCORES)))


def chosen_by(model: Model, rows: Matrix) -> sparse.csr_array:
    return stack_rows(model.map_encoded(rows, model.choose))


def _scaler_for(teacher: Model, rows: Matrix) -> tuple[Scaler, str]:
    """The teacher's, if it chose one: its feature weights are much of what it knows."""
    scaling = teacher.summary.get("scaling", "none")
    if isinstance(teacher.scaler, Scaler) and scaling != "none":
        return replace(teacher.scaler, dtype="float32"), scaling
    scalers = candidate_scalers(rows, teacher.encoder.terms, "float32", keep_sparse=False)
    scaling, scaler = next(iter(scalers.items()))
    return scaler, scaling


def _most_inputs(narrow: Narrowing, plan: Plan) -> int:
    """Terms are pruned already. Of other sparse columns, the commonest are kept."""
    return plan.most_terms if narrow.columns is None else narrow.scaler.width


def _settings(plan: Plan, inputs: Columns, rows: int, labels: int) -> Settings:
    settings = Settings(
        hidden=plan.hidden_for(inputs.width, labels),
        dropout=0.0 if inputs.is_sparse else _DENSE_DROPOUT,
        learning_rate=_SPARSE_RATE if inputs.is_sparse else _DENSE_RATE,
        precision="float32",
        random_state=plan.seed,
        int8=plan.int8,
    ).paced_for(rows)
    epochs = max(_EPOCHS, _FEWEST_STEPS * settings.batch_size // max(rows, settings.batch_size))
    return replace(settings, epochs=epochs)


def _trained(width: int, examples: Examples, settings: Settings, exclusive: bool) -> Perceptron:
    """Rounding slows a step, so only a last, gentler epoch has it."""
    counts = examples.targets.sum(axis=0)
    head = Head((width, *settings.hidden)[-1], len(counts))
    shares = (counts + 0.5) / (len(examples) + 1)
    head.bias.data = tensor(np.log(shares if exclusive else shares / (1 - shares)))
    network = Perceptron(width, head, settings)

    def run(settings: Settings, stage: str) -> None:
        objective = Objective(settings, counts, exclusive)
        Loop(network, objective, examples, {}, settings.batch_size, stage=stage, prefix=None).run()

    rounding, network.rounding = network.rounding, None
    run(settings, "Training the student")
    if rounding:
        network.rounding, rate = rounding, _ROUNDED_RATE * settings.learning_rate
        run(replace(settings, epochs=_ROUNDED_EPOCHS, learning_rate=rate), "Training for INT8")
    return network
