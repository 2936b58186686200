"""The quality to expect on new rows, judged from held-out scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from multilat.decoding.decisions import Decision
from multilat.decoding.thresholds import tune_decision
from multilat.errors import MultilatError
from multilat.evaluation.tally import Tally
from multilat.labels.held_out import HeldOut
from multilat.linalg.arrays import densify, stack_rows
from multilat.linalg.blocks import PRODUCT_BYTES, row_blocks
from multilat.linalg.hashing import hash_rows
from multilat.models.model import Model

_THRESHOLD_FOLDS = 5


@dataclass(frozen=True)
class Estimate:
    """`answered` is the share of rows that get any label."""

    metrics: dict[str, float]
    per_label: list[dict[str, Any]]
    answered: float
    rows: int
    method: str

    @property
    def recall(self) -> float:
        """Over all labels together, as is `precision`."""
        hits = sum(row["recall"] * row["support"] for row in self.per_label)
        return hits / max(sum(row["support"] for row in self.per_label), 1)

    @property
    def precision(self) -> float:
        f1, recall = self.metrics["micro_f1"], self.recall
        return f1 * recall / (2 * recall - f1) if f1 else 0.0


def has_estimate(model: Model) -> bool:
    return model.diagnostics is not None and len(model.diagnostics.held_out.rows) > 0


def estimate(model: Model) -> Estimate:
    held_out = _held_out_of(model)
    tally, answered = Tally(model.labels.exclusive), 0
    for part, chosen in decided(model):
        tally.add(part.truth, chosen, part.scores)
        answered += int(np.count_nonzero(np.diff(chosen.indptr)))
    return Estimate(
        tally.metrics(),
        tally.per_label(model.labels.names),
        answered / tally.rows,
        len(held_out.rows),
        held_out.method,
    )


def decided(model: Model) -> Iterator[tuple[HeldOut, sparse.csr_array]]:
    """The held-out rows in parts, each with the labels it is given. Weighted rows repeat."""
    for part, decision in _decided_parts(model, _evenly_weighted(_held_out_of(model))):
        blocks = row_blocks(len(part.rows), 8 * part.truth.shape[1], PRODUCT_BYTES)
        chosen = [
            decision.choose(densify(block.scores), block.label_counts)
            for block in map(part.take, blocks)
        ]
        yield part, stack_rows(chosen)


def _held_out_of(model: Model) -> HeldOut:
    if model.diagnostics is None:
        raise MultilatError("This model was saved without its diagnostics, so it has no estimate.")
    if not has_estimate(model):
        raise MultilatError("This fit set no rows aside to estimate from. Set validation=0.1.")
    return model.diagnostics.held_out


def _decided_parts(model: Model, held_out: HeldOut) -> list[tuple[HeldOut, Decision]]:
    """A threshold for each label flatters the rows it was tuned on, so those are held out too."""
    rule, labels = model.decision.rule, model.labels
    if rule.goal != "macro_f1" or labels.exclusive:
        return [(held_out, model.decision)]
    fold = hash_rows(held_out.scores) % _THRESHOLD_FOLDS  # equal rows have equal scores
    parts = []
    for index in np.unique(fold):
        others = held_out.take(np.flatnonzero(fold != index)) if np.ptp(fold) else held_out
        decision = tune_decision(rule, others, len(labels.names), exclusive=False)
        parts.append((held_out.take(np.flatnonzero(fold == index)), decision))
    return parts


def _evenly_weighted(held_out: HeldOut) -> HeldOut:
    """The metrics count rows, so each row is repeated in proportion to its weight."""
    if not np.ptp(held_out.weights):
        return held_out
    ends = np.cumsum(held_out.weights)
    count = max(len(ends), 10_000)
    return held_out.take(np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count))
