"""Choose the default model's route and sizes from the data's shape and the memory budget."""

from dataclasses import dataclass
from typing import Literal, get_args

from multilat.features.inputs import row_bytes
from multilat.linalg.blocks import LANES
from multilat.linalg.cores import thread_count
from multilat.linalg.inverse import copies_to_invert
from multilat.models.summing import block_bytes
from multilat.models.training import Training
from multilat.solvers.hinge import REMEMBERED_STEPS

Route = Literal["exact", "landmarks", "iterative"]
ROUTES = get_args(Route)


@dataclass(frozen=True)
class Effort:
    exact_rows: int  # the cubic solve stops paying beyond this
    landmarks: int
    rows_per_landmark: int
    linear_columns: int  # the commonest sparse columns, which join the landmarks as they are
    held_out_rows: int  # on the landmark route, where each costs extra
    tuning_rows: int
    relevance_rows: int  # for judging which features matter
    wide: int  # sparse rows with more columns are better served by a linear model
    steps: int  # of conjugate gradients
    hinge_steps: int  # on the landmark route; 0 keeps to least squares


EFFORTS = {
    "fast": Effort(
        exact_rows=2_000,
        landmarks=500,
        rows_per_landmark=16,
        linear_columns=2_000,
        held_out_rows=3_000,
        tuning_rows=500,
        relevance_rows=0,
        wide=1_000,
        steps=6,
        hinge_steps=0,
    ),
    "balanced": Effort(
        exact_rows=13_000,
        landmarks=4_000,
        rows_per_landmark=10,
        linear_columns=3_000,
        held_out_rows=10_000,
        tuning_rows=1_500,
        relevance_rows=2_500,
        wide=4_000,
        steps=12,
        hinge_steps=8,
    ),
    "best": Effort(
        exact_rows=30_000,
        landmarks=12_000,
        rows_per_landmark=4,
        linear_columns=8_000,
        held_out_rows=30_000,
        tuning_rows=3_000,
        relevance_rows=6_000,
        wide=8_000,
        steps=30,
        hinge_steps=16,
    ),
}

# The hinge gives up some rows for validation, and its steps cost in proportion to the labels.
_FEWEST_HINGE_ROWS, _MOST_HINGE_LABELS = 10_000, 256
_VALIDATION_SHARE = 1 / 8
_FEWEST_LANDMARKS = 200
_LABELS_AT_ONCE = range(4, 33)  # more would push the iterative route's slopes out of the cache
_MOST_FOLDED_ROWS = 100_000
_LEAVE_THE_ROUTE = "Leave the route to multilat"


@dataclass(frozen=True)
class Plan:
    solver: Route | Literal["hinge"]  # the hinge is the landmark route's second solver
    held_out_rows: int
    spare_bytes: float  # of the budget, beside what lives through the whole fit
    landmarks: int = 0
    linear_columns: int = 0
    labels_at_once: int = 0
    steps: int = 0  # of conjugate gradients, or of the hinge
    cache_bytes: float = 0  # for features that the hinge would compute again at every step

    @property
    def route(self) -> Route:
        return "landmarks" if self.solver == "hinge" else self.solver


def make_plan(training: Training, effort: Effort, is_sparse: bool, wanted: str) -> Plan:
    """`wanted` is "auto" or a route. Refuses, before any long work, a job that cannot fit."""
    rows, free = training.distinct_rows, training.free_bytes
    scores = rows * _score_bytes(training)
    exact = 4 * copies_to_invert(training.device) * rows**2 + scores
    is_small = training.sample.complete and rows <= effort.exact_rows and exact <= free
    if wanted == "exact" or (wanted == "auto" and is_small):
        training.require(exact, _LEAVE_THE_ROUTE, every_row=True)
        return Plan("exact", rows, free - scores)
    iterative, need = _iterative(training, effort)
    is_wide = is_sparse and training.sample.X.shape[1] > effort.wide
    if wanted == "iterative" or (wanted == "auto" and is_wide and need <= free):
        training.require(need, _LEAVE_THE_ROUTE)
        return iterative
    return _landmarks(training, effort, is_sparse)


def _iterative(training: Training, effort: Effort) -> tuple[Plan, float]:
    """The plan, and the memory that it needs. This route holds all the rows, as they are sparse."""
    sample, rows = training.sample, training.distinct_rows
    held_out = min(rows, _affordable_rows(training), _MOST_FOLDED_ROWS)
    gathered = 0 if sample.complete else 3 * rows * row_bytes(sample.X)
    fixed = gathered + held_out * _score_bytes(training)
    # Conjugate gradients keep about three float32 columns over the rows, ten over the features.
    per_label = thread_count() * 4 * (3 * rows + 10 * sample.X.shape[1])
    room = (training.free_bytes - fixed) / 2  # the other half is for the slopes that are kept
    labels = int(min(max(room // per_label, _LABELS_AT_ONCE[0]), _LABELS_AT_ONCE[-1]))
    plan = Plan("iterative", held_out, room, labels_at_once=labels, steps=effort.steps)
    return plan, fixed + 2 * labels * per_label


def _landmarks(training: Training, effort: Effort, is_sparse: bool) -> Plan:
    sample, labels = training.sample, len(training.sample.labels.names)
    wanted_rows = max(effort.held_out_rows, min(10 * labels, 20_000))  # rare labels need more
    held_out = min(len(sample), _affordable_rows(training), wanted_rows)
    is_plentiful = len(sample) >= _FEWEST_HINGE_ROWS and labels <= _MOST_HINGE_LABELS
    if steps := effort.hinge_steps * is_plentiful:
        held_out = min(held_out, int(len(sample) * _VALIDATION_SHARE) + 1)
    scores = held_out * _score_bytes(training)
    # Per feature and label: the sums, or the hinge's slopes and the steps that it remembers.
    tables = 4 * (LANES + 2 * REMEMBERED_STEPS + 12) if steps else 28
    landmarks = max(training.distinct_rows // effort.rows_per_landmark, _FEWEST_LANDMARKS)
    landmarks = min(landmarks, effort.landmarks, len(sample))
    columns = min(sample.X.shape[1], effort.linear_columns) if is_sparse else 0

    def need() -> float:
        size = landmarks + columns
        squares = 8 * (2 + copies_to_invert(training.device))  # the sums, the penalty, the factor
        return size * (squares * size + tables * labels) + 2 * block_bytes(training.budget) + scores

    while need() > training.free_bytes and landmarks + columns > _FEWEST_LANDMARKS:
        landmarks, columns = max(landmarks * 9 // 10, 1), columns * 9 // 10
    training.require(need(), "Use fewer labels")
    spare, room = training.free_bytes - scores, training.free_bytes - need()
    return Plan(
        "hinge" if steps else "landmarks",
        held_out,
        spare,
        landmarks,
        columns,
        steps=steps,
        cache_bytes=room / 2,
    )


def _score_bytes(training: Training) -> int:
    """Per held-out row: solving and calibrating keep up to six float32 tables of scores."""
    return 6 * 4 * len(training.sample.labels.names)


def _affordable_rows(training: Training) -> int:
    return int(max(training.free_bytes / 4 // _score_bytes(training), 500))
