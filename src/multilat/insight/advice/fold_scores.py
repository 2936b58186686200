"""Score one fit on its fold's test rows, under several decision rules at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from multilat.decoding.decisions import top_scores
from multilat.decoding.rules import Rule
from multilat.errors import MultilatError
from multilat.evaluation.tally import Tally
from multilat.insight.advice.goals import DECIDED
from multilat.labels.forms import LabelSpace, reorder_labels
from multilat.linalg.arrays import stack_rows
from multilat.models.model import Model

BLOCKS = 10

_MOST_DENSE_SCORES, _TOP_SCORES = 2**24, 100


def score_fold(
    model: Model,
    rules: Sequence[Rule],
    X: Any,
    truth: sparse.csr_array,
    space: LabelSpace,
    goal: str,
) -> np.ndarray:
    """The goal on all the rows, and then without each block of them in turn, for a jackknife.

    `truth` is in the columns of `space`, of which the model may know only some.
    Shape: (rules, 1 + BLOCKS).
    """
    rows, known = truth.shape[0], model.labels.names.tolist()
    identity = sparse.eye_array(len(known), format="csr", dtype=np.float32)
    placing = reorder_labels(identity, known, space.names.tolist())
    block = np.random.default_rng(0).permutation(rows) % BLOCKS
    kept = [
        np.arange(rows),
        *(np.flatnonzero((block != one) | (rows == 1)) for one in range(BLOCKS)),
    ]

    def scores_of(role: str, blocks: Sequence[Any]) -> list[float]:
        table = stack_rows(list(blocks)) @ placing
        return [_metric(goal, space, truth[some], **{role: table[some]}) for some in kept]

    if goal in DECIDED:
        deciders = [model.with_rule(rule) for rule in rules]
        chosen = model.map_scores(X, lambda scores: [one.choose(scores) for one in deciders])
        return np.array([scores_of("predicted", blocks) for blocks in zip(*chosen, strict=True)])
    if rows * len(known) > _MOST_DENSE_SCORES:
        scored = model.map_scores(X, lambda scores: top_scores(scores.probabilities, _TOP_SCORES))
    else:
        scored = model.map_scores(X, lambda scores: scores.probabilities)
    return np.array([scores_of("scores", scored)] * len(rules))


def _metric(goal: str, space: LabelSpace, truth: sparse.csr_array, **outcome: Any) -> float:
    tally = Tally(space.exclusive)
    tally.add(truth, **outcome)
    if goal not in (metrics := tally.metrics()):
        raise MultilatError(f"These rows and scores give no {goal}. Choose another goal.")
    return metrics[goal]
