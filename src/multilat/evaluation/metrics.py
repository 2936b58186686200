"""Score predictions against the truth, overall or label by label."""

from typing import Any

import numpy as np

from multilat.evaluation.alignment import align, columns_in_order
from multilat.evaluation.scores import as_scores
from multilat.evaluation.tally import METRICS, Tally

__all__ = ["METRICS", "Tally", "evaluate", "evaluate_labels"]


def evaluate(
    y_true: Any, y_pred: Any = None, scores: Any = None, *, labels: Any = None
) -> dict[str, float]:
    """Every metric that the predictions and scores allow, as scikit-learn would give it.

    `y_true` and `y_pred` are each classes, lists of names or a 0/1 matrix; a predicted class may
    be None. `scores` is (rows, labels), dense or sparse. `labels`, usually a model's `classes_`,
    names the columns of `scores` and of bare matrices. True labels outside it count as misses.
    """
    tally, _ = _count(y_true, y_pred, scores, labels)
    return tally.metrics()


def evaluate_labels(
    y_true: Any, y_pred: Any = None, scores: Any = None, *, labels: Any = None
) -> list[dict[str, Any]]:
    """Each label's support, precision, recall, F1 and average precision. See `evaluate`."""
    tally, names = _count(y_true, y_pred, scores, labels)
    return tally.per_label(names)


def _count(y_true: Any, y_pred: Any, scores: Any, labels: Any) -> tuple[Tally, list[Any]]:
    scored = None if scores is None else as_scores(scores).shape[1]
    aligned = align(y_true, y_pred, scored, labels)
    tally = Tally(aligned.exclusive, capacity=np.inf)  # the scores are in memory already
    tally.add(aligned.truth, aligned.predicted, columns_in_order(scores, aligned.names))
    return tally, aligned.names
