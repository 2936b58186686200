"""Choose the default model's route and sizes from the data's shape and the memory budget."""

from dataclasses import dataclass
from typing import Literal

from multilat.features.inputs import row_bytes
from multilat.models.summing import block_bytes
from multilat.models.training import Training

Route = Literal["exact", "landmarks", "iterative"]
ROUTES = ("exact", "landmarks", "iterative")


@dataclass(frozen=True)
class Effort:
    exact_rows: int  # the cubic solve stops paying beyond this
    landmarks: int
    rows_per_landmark: int
    linear_columns: int  # the commonest sparse columns, which join the landmarks as they are
    held_out_rows: int  # on the routes where each one costs extra
    tuning_rows: int
    relevance_rows: int  # for judging which features matter
    steps: int  # of conjugate gradients


EFFORTS = {
    "fast": Effort(2_000, 500, 16, 2_000, 5_000, 500, 0, 8),
    "balanced": Effort(13_000, 4_000, 10, 3_000, 10_000, 1_500, 2_500, 15),
    "best": Effort(30_000, 12_000, 4, 8_000, 30_000, 3_000, 6_000, 40),
}

ITERATED_LABELS = 64  # solved together on the iterative route
_WIDE = 4_000  # sparse rows with more columns than this are better served by a linear model
_FEWEST_LANDMARKS = 200
_LABEL_TABLES = 6  # (rows, labels) tables alive at once while solving and calibrating


@dataclass(frozen=True)
class Plan:
    route: Route
    held_out_rows: int
    spare_bytes: float  # of the budget, beside the sample and the held-out scores
    landmarks: int = 0
    linear_columns: int = 0


def make_plan(training: Training, effort: Effort, is_sparse: bool, wanted: str) -> Plan:
    """`wanted` is "auto" or a route. Refuses, before any long work, a job that cannot fit."""
    sample, rows = training.sample, training.distinct_rows
    labels, width = len(sample.labels.names), sample.X.shape[1]
    free = training.budget - training.held_bytes
    score_bytes = 4 * _LABEL_TABLES * labels

    exact = rows * (4 * rows + score_bytes)
    if wanted == "exact":
        training.require(exact, "Leave the route to multilat", every_row=True)
    fits_exactly = sample.complete and rows <= effort.exact_rows and exact <= free
    if wanted == "exact" or (wanted == "auto" and fits_exactly):
        return Plan("exact", rows, free - rows * score_bytes)

    # Held-out scores get a quarter of the memory, and rare labels need more rows to be seen.
    affordable = int(max(free / 4 // score_bytes, 500))
    held_out = min(len(sample), affordable, max(effort.held_out_rows, min(20 * labels, 20_000)))
    gathered = 3 * rows * row_bytes(sample.X) + ITERATED_LABELS * (32 * rows + 64 * width)
    if wanted == "iterative":
        training.require(gathered + held_out * score_bytes, "Leave the route to multilat")
    if wanted == "iterative" or (
        wanted == "auto" and is_sparse and width > _WIDE and gathered <= free / 2
    ):
        held_out = min(rows, affordable, 100_000)
        return Plan("iterative", held_out, free - gathered - held_out * score_bytes)

    free -= held_out * score_bytes
    landmarks = min(effort.landmarks, max(rows // effort.rows_per_landmark, 500), len(sample))
    columns = min(width, effort.linear_columns) if is_sparse else 0

    def need() -> float:
        size = landmarks + columns
        return 28 * size * (size + labels) + 3 * block_bytes(training.budget)

    while need() > free and landmarks + columns > _FEWEST_LANDMARKS:
        landmarks, columns = max(landmarks * 9 // 10, 1), columns * 9 // 10
    training.require(need() + held_out * score_bytes, "Use fewer labels")
    return Plan("landmarks", held_out, free, landmarks, columns)
