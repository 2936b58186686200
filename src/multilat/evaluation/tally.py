"""Add up the metrics over blocks of rows, in bounded memory."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError
from multilat.evaluation.ranking import Ranks, rank_true_labels, row_blocks
from multilat.evaluation.score_sample import ScoreSample
from multilat.evaluation.scores import Scores, as_scores, refuse_non_finite, stored_values, widen

METRICS = (
    *("accuracy", "jaccard", "hamming_loss", "micro_f1", "macro_f1", "samples_f1"),
    *("ranking_loss", "coverage_error", "one_error", "lrap", "mean_ap", "log_loss"),
    *("precision_at_1", "precision_at_3", "precision_at_5", "ndcg_at_3", "ndcg_at_5"),
)


class Tally:
    """Running totals from which every metric follows.

    `exclusive` says that each row has one class. Average precision is exact while the scores fit
    in `capacity` numbers, and comes from a uniform sample of the rows after that.
    """

    def __init__(self, exclusive: bool, capacity: float = 50e6) -> None:
        self.exclusive = exclusive
        self.rows = 0
        self._given: tuple[bool, bool] | None = None  # predictions, scores
        self._counts = np.zeros((3, 0), dtype=np.int64)  # per label: true, predicted, both
        self._sums: defaultdict[str, float] = defaultdict(float)  # over rows
        self._sample = ScoreSample(capacity)
        self._average_precision: np.ndarray | None = None  # slow, so kept until rows are added

    def add(
        self,
        truth: sparse.csr_array,
        predicted: sparse.csr_array | None = None,
        scores: Scores | None = None,
    ) -> None:
        """Count a block of rows. Column i is always the same label; new labels go at the end.

        Shapes: each (rows, labels). True labels beyond the columns of `scores` are misses.
        """
        scores = None if scores is None else as_scores(scores)
        self._check(truth, predicted, scores)
        parts = (self._counts, truth, predicted, scores)
        width = max(part.shape[1] for part in parts if part is not None)
        self._counts = widen(self._counts, width)
        truth = widen(truth != 0, width)
        self.rows += truth.shape[0]
        self._average_precision = None
        self._counts[0] += np.bincount(truth.indices, minlength=width)
        if predicted is not None:
            self._add_predictions(truth, widen(predicted != 0, width))
        if scores is not None:
            self._sample.add(truth, scores)
            for block_truth, block_scores in row_blocks(truth, scores):
                self._add_scores(block_truth, block_scores)

    def metrics(self) -> dict[str, float]:
        """Every metric that the predictions and scores allow."""
        columns = self._label_columns()
        true, predicted, both = self._counts
        metrics = {name: total / self.rows for name, total in self._sums.items()}
        if "f1" in columns:
            errors = (true + predicted - 2 * both).sum() / (self.rows * len(true))
            metrics["hamming_loss"] = 1 - metrics["accuracy"] if self.exclusive else errors
            metrics["micro_f1"] = _ratio(2 * both.sum(), true.sum() + predicted.sum())
            metrics["macro_f1"] = self._macro(columns["f1"], occurs=true + predicted > 0)
        if "average_precision" in columns:
            metrics["mean_ap"] = self._macro(columns["average_precision"], occurs=true > 0)
            metrics["one_error"] = 1 - metrics["precision_at_1"]
            metrics["log_loss"] /= 1 if self.exclusive else len(true)
        known = [name for name in METRICS if not np.isnan(metrics.get(name, np.nan))]
        return {name: float(metrics[name]) for name in known}

    def per_label(self, names: Sequence[Any] | np.ndarray) -> list[dict[str, Any]]:
        """Each label's support, precision, recall, F1 and average precision, as far as known."""
        columns = {"label": names} | self._label_columns()
        if len(names) != self._counts.shape[1]:
            raise MultilatError(f"Give {self._counts.shape[1]} label names, not {len(names)}.")
        return [
            {key: _plain(value) for key, value in zip(columns, values, strict=True)}
            for values in zip(*columns.values(), strict=True)
        ]

    def _check(self, truth: Scores, predicted: Scores | None, scores: Scores | None) -> None:
        for name, part in (("y_pred", predicted), ("scores", scores)):
            if part is not None and part.shape[0] != truth.shape[0]:
                raise MultilatError(
                    f"y_true has {truth.shape[0]:,} rows but {name} has {part.shape[0]:,}. "
                    "Give the same rows in the same order."
                )
        given = (predicted is not None, scores is not None)
        if not any(given):
            raise MultilatError("There is nothing to evaluate. Give y_pred, scores or both.")
        if self._given not in (None, given):
            raise MultilatError("Give predictions for every block or for none; likewise scores.")
        if scores is not None:
            refuse_non_finite(scores, first_row=self.rows)
        self._given = given

    def _add_predictions(self, truth: sparse.csr_array, predicted: sparse.csr_array) -> None:
        hits = truth.multiply(predicted)
        self._counts[1] += np.bincount(predicted.indices, minlength=truth.shape[1])
        self._counts[2] += np.bincount(hits.indices, minlength=truth.shape[1])
        both = np.diff(hits.indptr)
        sizes = np.diff(truth.indptr) + np.diff(predicted.indptr)
        self._sums["accuracy"] += np.sum(2 * both == sizes)
        self._sums["jaccard"] += _ratio(both, sizes - both).sum()
        self._sums["samples_f1"] += _ratio(2 * both, sizes).sum()

    def _add_scores(self, truth: sparse.csr_array, scores: Scores) -> None:
        ranks = rank_true_labels(truth, scores)
        self._sums["ranking_loss"] += ranks.ranking_loss().sum()
        self._sums["coverage_error"] += ranks.coverage().sum()
        self._sums["lrap"] += ranks.average_precision().sum() + np.sum(ranks.true_counts == 0)
        for k in (1, 3, 5):
            self._sums[f"precision_at_{k}"] += ranks.precision_at(k).sum()
        for k in (3, 5):
            self._sums[f"ndcg_at_{k}"] += ranks.ndcg_at(k).sum()
        self._sums["log_loss"] += _log_loss(ranks, scores, self.exclusive)

    def _label_columns(self) -> dict[str, np.ndarray]:
        if not self.rows:
            raise MultilatError("There are no rows to evaluate. Give at least one labelled row.")
        if not self._counts.size:
            raise MultilatError("No row has a true or predicted label. Name them with labels=.")
        true, predicted, both = self._counts
        columns = {"support": true}
        if "accuracy" in self._sums:
            columns["precision"] = _ratio(both, predicted)
            columns["recall"] = _ratio(both, true)
            columns["f1"] = _ratio(2 * both, true + predicted)
        if "lrap" in self._sums:
            if self._average_precision is None:
                self._average_precision = self._sample.average_precision(true)
            columns["average_precision"] = self._average_precision
        return columns

    def _macro(self, values: np.ndarray, occurs: np.ndarray) -> float:
        """Like scikit-learn, average over all the labels, but only over the classes that occur."""
        counted = values[~np.isnan(values) & (occurs | (not self.exclusive))]
        return counted.mean() if counted.size else np.nan


def _log_loss(ranks: Ranks, scores: Scores, exclusive: bool) -> float:
    """The summed cross-entropy, or NaN if the scores are not probabilities."""
    stored = stored_values(scores)
    if stored.min(initial=0) < 0 or stored.max(initial=0) > 1:
        return np.nan
    eps = np.finfo(scores.dtype).eps

    def cost(probabilities: np.ndarray) -> float:
        return -np.log(probabilities.clip(eps, 1 - eps)).sum(dtype=np.float64)

    if exclusive:
        return cost(ranks.scores)
    # Charge every label as if it were false, then put the few true ones right.
    return cost(1 - stored) - cost(1 - ranks.scores) + cost(ranks.scores)


def _ratio(count: Any, total: Any) -> Any:
    """0 / 0 is 0, as in scikit-learn."""
    return count / np.maximum(total, 1)


def _plain(value: Any) -> Any:
    """A value that JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if value != value else value
