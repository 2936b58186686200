"""Leave-one-out scores for every row, in time that grows only in step with the rows.

The default model's exact solve is cubic, and its other routes hold out only some rows. So the
rows are cut into neighbourhoods that are each solved exactly. Several different cuts are
averaged, which gives a row near one's border its neighbours back.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from multilat.decoding.calibrating import calibrate
from multilat.errors import MultilatError
from multilat.features.scalings import candidate_scalers
from multilat.linalg.arrays import HOST, Matrix
from multilat.linalg.distances import lower_table
from multilat.models.auto.plan import EFFORTS, Plan
from multilat.models.auto.recipe import tune
from multilat.models.auto.relevance import is_bag
from multilat.models.auto.routes.job import Job
from multilat.models.training import Training
from multilat.progress import report
from multilat.solvers.exact import kernel_ridge

_MOST_ROWS = 1_000_000
_CUTS = 3
_NEIGHBOURHOOD_ROWS = 2000
_UNCUT_ROWS = 3500  # one solve of these costs no more than the cuts would
_TUNING_ROWS = 500
_STEERING_ROWS = 2000
_BYTES_PER_SCORE = 24


def leave_one_out_scores(training: Training) -> np.ndarray:
    """Shape (rows, labels): probabilities, each made without that row or any equal to it."""
    rows, labels = training.sample.seen, len(training.sample.labels.names)
    if rows > (most := min(_MOST_ROWS, training.budget // (_BYTES_PER_SCORE * labels))):
        raise MultilatError(
            f"An audit takes up to {most:,} rows with {labels:,} labels, not {rows:,}. "
            "Audit a part at a time."
        )
    training = training.with_chance_repeats_apart()
    sample, outputs = training.sample, _held_out_outputs(_tuned(training))
    scores = calibrate(outputs, sample.mean_labels, sample.capped_weights, sample.labels.exclusive)
    return scores[1].probabilities[sample.group[np.argsort(sample.rows)]]


def neighbourhoods(X: Matrix, rows: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Split `rows` again and again, across a random direction in which they are spread wide."""
    count = -(-len(rows) // _NEIGHBOURHOOD_ROWS)
    if count == 1:
        return [rows]
    some = X[rows[:_STEERING_ROWS]]
    places = random.normal(size=some.shape[0]).astype(X.dtype)
    for _ in range(2):  # with more, every cut would find the same widest direction
        direction = some.T @ ((places - places.mean()) / (places.std() or 1))
        places = some @ direction
    order = np.argsort(X[rows] @ direction, kind="stable")
    sides = np.split(rows[order], [len(rows) * (count // 2) // count])
    return [part for side in sides for part in neighbourhoods(X, np.sort(side), random)]


def _tuned(training: Training) -> Job:
    report("Tuning")
    sample = training.sample
    scalers = candidate_scalers(sample.X, training.encoder.terms, "float32", keep_sparse=False)
    effort = replace(EFFORTS["balanced"], tuning_rows=_TUNING_ROWS)
    if is_bag(next(iter(scalers.values()))):  # weighing words costs more than all the rest
        effort = replace(effort, relevance_rows=0)
    return tune(training, Plan("exact", len(sample), training.free_bytes), effort, scalers)[1]


def _held_out_outputs(job: Job) -> np.ndarray:
    sample = job.training.sample
    X, rows, random = job.scaler(sample.X), np.arange(len(sample)), np.random.default_rng(0)
    parts = [rows]
    if len(rows) > _UNCUT_ROWS:
        parts = [part for _ in range(_CUTS) for part in neighbourhoods(X, rows, random)]
    kernel, weights = job.shape.kernel(X), sample.relative_weights
    mean = (weights @ sample.mean_labels / weights.sum()).astype(X.dtype)
    outputs = np.zeros(sample.mean_labels.shape, dtype=X.dtype)
    for done, part in enumerate(parts):
        report("Scoring each row without it", done / len(parts))
        targets = job.targets(sample.mean_labels[part]) - mean
        table = partial(lower_table, X[part], kernel, HOST)
        outputs[part] += kernel_ridge(table, targets, weights[part], job.shape.penalty).held_out
    outputs /= _CUTS if len(parts) > 1 else 1
    return outputs + mean
