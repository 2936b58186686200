"""Refit an estimator inside each split, and sum up how it does on the rows it did not see."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError, among
from multilat.evaluation.alignment import align
from multilat.evaluation.rows import check_lengths, take_rows
from multilat.evaluation.scores import Scores, as_scores
from multilat.evaluation.splits import Split, make_splits, split_rows
from multilat.evaluation.tally import Tally
from multilat.labels.forms import LabelSpace, encode_labels, reorder_labels
from multilat.progress import report

__all__ = ["CrossValidation", "cross_validate", "make_splits", "split_rows"]


@dataclass(frozen=True)
class CrossValidation:
    """Plain values throughout, so `dataclasses.asdict` gives JSON."""

    folds: list[dict[str, float]]
    mean: dict[str, float]
    std: dict[str, float]
    per_label: list[dict[str, Any]]  # over the test rows of all the folds together
    answered: float  # the share of those rows that got any label


def cross_validate(
    estimator: Any, X: Any, y: Any, splits: Iterable[Split] | None = None
) -> CrossValidation:
    """Fit a clone on each split's training rows and score it on the test rows.

    `splits` defaults to five stratified folds; pass the same ones to compare estimators. Every
    fold is scored on all the labels of `y`. One that its training rows lack has probability 0.
    """
    check_lengths(X, y)
    space, truth = encode_labels(y)
    y = _unambiguous(y, space)
    splits = make_splits(y) if splits is None else list(splits)
    if not splits:
        raise MultilatError("There are no splits. To use them twice, keep them in a list.")
    pooled = Tally(space.exclusive)
    folds, answered = [], 0
    for index, (train, test) in enumerate(splits):
        report(f"Fold {index + 1} of {len(splits)}", index / len(splits))
        model = estimator.__sklearn_clone__()  # what `clone` calls, without its slow import
        with among(train):
            model.fit(take_rows(X, train), take_rows(y, train))
        with among(test):
            outcome = truth[test], *_predict(model, take_rows(X, test), take_rows(y, test), space)
        fold = Tally(space.exclusive, capacity=np.inf)
        fold.add(*outcome)
        pooled.add(*outcome)
        folds.append(fold.metrics())
        answered += int(np.count_nonzero(outcome[1].sum(axis=1)))
    report(f"Fold {len(splits)} of {len(splits)}", 1.0)
    shared = [name for name in folds[0] if all(name in fold for fold in folds)]
    return CrossValidation(
        folds,
        mean={name: float(np.mean([fold[name] for fold in folds])) for name in shared},
        std={name: float(np.std([fold[name] for fold in folds])) for name in shared},
        per_label=pooled.per_label(space.names),
        answered=answered / pooled.rows,
    )


def _predict(
    model: Any, X: Any, y: Any, space: LabelSpace
) -> tuple[sparse.csr_array, Scores | None]:
    """The model's predictions and probabilities, moved into the columns of `space`."""
    names = space.names.tolist()
    scores = as_scores(model.predict_proba(X)) if hasattr(model, "predict_proba") else None
    scored = None if scores is None else scores.shape[1]
    aligned = align(y, _unambiguous(model.predict(X), space), scored, model.classes_)
    if scores is not None and aligned.names[:scored] != names:
        identity = sparse.eye_array(scored, format="csr")
        scores = scores @ reorder_labels(identity, aligned.names, names)
    return reorder_labels(aligned.predicted, aligned.names, names), scores


def _unambiguous(y: Any, space: LabelSpace) -> Any:
    """Some rows of ragged lists of numbers could look like a matrix. Sets never do."""
    is_number_lists = space.form == "lists" and space.names.dtype != object
    if is_number_lists and not hasattr(y, "shape"):
        return [set(row) for row in y]
    return y
