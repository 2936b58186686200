"""Score a model on labelled rows, a block at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from multilat.data.dataset import Dataset
from multilat.errors import numbered
from multilat.evaluation.tally import Tally
from multilat.jobs.new_rows import score_blocks
from multilat.labels.forms import LabelSpace, encode_labels, indicator_matrix
from multilat.linalg.arrays import stack_rows
from multilat.models.estimate import Estimate
from multilat.models.model import Model
from multilat.progress import report

_BOOLEANS = {"1": "True", "yes": "True", "0": "False", "no": "False"}


def score_on(model: Model, blocks: Iterable[Dataset]) -> Estimate:
    """Labels that the model never saw count as misses, and come last in `per_label`."""
    places = label_places(model)
    tally, answered = Tally(model.labels.exclusive), 0
    for block in blocks:
        truth = true_labels(block.y, model.labels, places)
        for rows in score_blocks(model, len(block)):
            report(f"Evaluating from row {tally.rows + 1:,}")
            with numbered(block.numbers[rows]):
                chosen, scores = labels_and_scores(model, block.X[rows])
            tally.add(truth[rows], chosen, scores)
            answered += int(np.count_nonzero(np.diff(chosen.indptr)))
    names = [*model.labels.names, *list(places)[len(model.labels.names) :]]
    return Estimate(
        tally.metrics(), tally.per_label(names), answered / tally.rows, tally.rows, "test rows"
    )


def labels_and_scores(model: Model, X: Any) -> tuple[sparse.csr_array, np.ndarray]:
    outcomes = model.map_scores(X, lambda scores: (model.choose(scores), scores.probabilities))
    chosen, scores = (stack_rows(list(parts)) for parts in zip(*outcomes, strict=True))
    return chosen, scores


def unseen_labels(model: Model, result: Estimate) -> dict[str, int]:
    """The labels that training lacked, with the number of rows that have each."""
    return {row["label"]: row["support"] for row in result.per_label[len(model.labels.names) :]}


def label_places(model: Model) -> dict[str, int]:
    """Each label's column, under its name as a file has it."""
    return {name: place for place, name in enumerate(model.labels.written)}


def true_labels(y: Any, labels: LabelSpace, places: dict[str, int]) -> sparse.csr_array:
    """The true labels in the columns that `places` gives them. New ones are added to it."""
    space, matrix = encode_labels(y)
    names = space.written
    if labels.names.dtype == bool:
        names = [_BOOLEANS.get(name.lower(), name) for name in names]
    rows, found = matrix.nonzero()
    columns = np.zeros(len(names), dtype=np.intp)
    for index in np.flatnonzero(np.bincount(found)):
        columns[index] = places.setdefault(names[index], len(places))
    return indicator_matrix(rows, columns[found], (matrix.shape[0], len(places)))
