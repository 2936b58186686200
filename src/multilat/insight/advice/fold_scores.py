"""Score one fit on its fold's test rows, under several decision rules at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from multilat.decoding.rules import Rule
from multilat.errors import MultilatError
from multilat.evaluation.tally import Tally
from multilat.insight.advice.goals import DECIDED
from multilat.labels.forms import LabelSpace, reorder_labels
from multilat.linalg.arrays import stack_rows
from multilat.models.model import Model
from multilat.models.sample import are_too_many_scores, best_scores

BLOCKS = 10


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
    Shape: (rules, 1 + BLOCKS). Macro-F1 has two more axes, as it is left to `over_folds`.
    """
    rows, known = truth.shape[0], model.labels.names.tolist()
    identity = sparse.eye_array(len(known), format="csr", dtype=np.float32)
    placing = reorder_labels(identity, known, space.names.tolist())
    block = np.random.default_rng(0).permutation(rows) % BLOCKS
    kept = [
        np.arange(rows),
        *(np.flatnonzero((block != one) | (rows == 1)) for one in range(BLOCKS)),
    ]

    def scores_of(role: str, blocks: Sequence[Any]) -> list[Any]:
        table = stack_rows(list(blocks)) @ placing
        return [_metric(goal, space, truth[some], **{role: table[some]}) for some in kept]

    if goal in DECIDED:
        deciders = [model.with_rule(rule) for rule in rules]
        chosen = model.map_scores(X, lambda scores: [one.choose(scores) for one in deciders])
        return np.array([scores_of("predicted", blocks) for blocks in zip(*chosen, strict=True)])
    if are_too_many_scores(rows, len(known)):
        scored = model.map_scores(X, lambda scores: best_scores(scores.probabilities))
    else:
        scored = model.map_scores(X, lambda scores: scores.probabilities)
    return np.array([scores_of("scores", scored)] * len(rules))


def over_folds(folds: Sequence[np.ndarray], goal: str, exclusive: bool) -> np.ndarray:
    """One rule's results from `score_fold`, as scores whose mean over the folds is the estimate.

    A fold may hold no row of a rare label, which then scores 0 there whatever the model does. So
    macro-F1 comes from all the folds' counts together. Each entry is then a jackknife pseudo-value:
    it scatters as a fold's own score would if the estimate were a plain mean.
    Shape: (folds, 1 + BLOCKS).
    """
    results = np.array(folds)
    if goal != "macro_f1":
        return results

    def macro_f1(counts: np.ndarray) -> np.ndarray:
        hits, sizes = np.moveaxis(counts, -2, 0)
        counted = (sizes > 0) | (not exclusive)
        return np.mean(2 * hits / np.maximum(sizes, 1), axis=-1, where=counted)

    count, total = len(results), results[:, 0].sum(axis=0)
    others = total - results[:, 0]
    pooled, without_fold = macro_f1(total), macro_f1(others)
    without_block = macro_f1(others[:, None] + results[:, 1:])
    by_fold = (count - 1) * (without_fold.mean() - without_fold)
    return pooled + np.column_stack([by_fold, count * (without_block - pooled)])


def _metric(goal: str, space: LabelSpace, truth: sparse.csr_array, **outcome: Any) -> Any:
    if goal == "macro_f1":
        true, given = truth != 0, outcome["predicted"] != 0
        return [true.multiply(given).sum(axis=0), true.sum(axis=0) + given.sum(axis=0)]
    tally = Tally(space.exclusive)
    tally.add(truth, **outcome)
    if goal not in (metrics := tally.metrics()):
        raise MultilatError(f"These rows and scores give no {goal}. Choose another goal.")
    return metrics[goal]
