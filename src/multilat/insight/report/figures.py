"""Everything that a report says, as plain data."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from multilat.data.dataset import Dataset
from multilat.evaluation.scores import stack
from multilat.evaluation.tally import Tally
from multilat.features.inputs import as_input
from multilat.insight.report import pairs
from multilat.insight.report.contents import contents_of
from multilat.insight.report.evidence import Evidence, Scored
from multilat.insight.report.fitting import about_model, course_of_fit
from multilat.insight.report.intervals import bootstrap, f1_interval
from multilat.insight.report.mistakes import Mistake, worst_mistakes
from multilat.insight.report.probabilities import Histogram
from multilat.jobs.new_rows import score_blocks
from multilat.models.model import Model
from multilat.progress import report


def figures_of(model: Model, evidence: Evidence, data: Iterable[Dataset] | None) -> dict[str, Any]:
    """Scores are met a block at a time; only the true and the given labels are kept."""
    exclusive, names, positive = model.labels.exclusive, evidence.names, _positive_class(model)
    tally, histogram = Tally(exclusive), Histogram(exclusive, positive)
    kept: list[Any] = []
    mistakes: list[Mistake] = []
    for block in evidence.blocks:
        tally.add(block.truth, block.chosen, block.scores)
        block = block._replace(truth=block.truth != 0)
        kept.append(block[:3])
        for part in _parts(model, block):
            histogram.add(part.truth, part.scores)
            mistakes = worst_mistakes(mistakes, *part)
    report("Resampling")
    rows, truth, chosen = (stack(list(parts)) for parts in zip(*kept, strict=True))
    _, repeats = np.unique(rows, return_counts=True)
    worth = repeats.sum() / (repeats**2).sum()  # a row repeated for its weight is still one row
    per_label = _per_label(tally.per_label(names), truth, chosen, worth)
    return {
        "model": about_model(model),
        "source": evidence.source,
        "rows": len(rows),
        "metrics": tally.metrics(),
        "intervals": bootstrap(rows, truth, chosen, exclusive, positive),
        "baseline": _baseline(truth, exclusive),
        "positive_class": None if positive is None else names[positive],
        "per_label": per_label,
        "unseen_labels": {
            row["label"]: row["support"] for row in per_label[len(model.labels.names) :]
        },
        "threshold": _threshold(model, positive),
        "thresholds": histogram.by_threshold(),
        "calibration": histogram.calibration(worth),
        "confusions": pairs.confusions(truth, chosen, names, exclusive),
        "confusion_matrix": pairs.confusion_matrix(truth, chosen, names) if exclusive else None,
        "co_occurrence": None if exclusive else pairs.co_occurrence(truth, names),
        "mistakes": _with_contents([one.named(names) for one in mistakes], model, data or ()),
        **course_of_fit(model),
    }


def _positive_class(model: Model) -> int | None:
    """The one of two classes that a threshold is about, unless the rule treats them alike."""
    decision = model.decision
    is_binary = model.labels.exclusive and len(model.labels.names) == 2
    picks_one = is_binary and decision.fewest == decision.most == 1
    return decision.rule.positive(model.labels.names.tolist()) if picks_one else None


def _threshold(model: Model, positive: int | None) -> float | None:
    """The model's own, where one number decides."""
    cuts = model.decision.thresholds
    if positive is not None:
        return float(cuts[positive]) if np.ptp(cuts) else 0.5
    return float(cuts[0]) if not np.ptp(cuts) and 0 <= cuts[0] <= 1 else None


def _parts(model: Model, block: Scored) -> Iterable[Scored]:
    for rows in score_blocks(model, len(block.rows)):
        yield Scored(*(column[rows] for column in block))


def _baseline(truth: sparse.csr_array, exclusive: bool) -> dict[str, Any]:
    """The best that can be done by giving every row the same commonest labels."""
    found = np.sort(truth.sum(axis=0))[::-1].cumsum()
    if exclusive:
        return {"labels": 1, "accuracy": float(found[0] / truth.shape[0])}
    f1 = 2 * found / (truth.shape[0] * np.arange(1, len(found) + 1) + truth.nnz)
    return {"labels": int(f1.argmax()) + 1, "micro_f1": float(f1.max())}


def _per_label(
    records: list[dict[str, Any]], truth: sparse.csr_array, chosen: sparse.csr_array, worth: float
) -> list[dict[str, Any]]:
    hits = truth.multiply(chosen).sum(axis=0)
    missed, wrong = truth.sum(axis=0) - hits, chosen.sum(axis=0) - hits
    low, high = f1_interval(worth * hits, worth * (missed + wrong))
    more = {"missed": missed, "wrong": wrong, "f1_low": low, "f1_high": high}
    return [
        record | {name: values[label].item() for name, values in more.items()}
        for label, record in enumerate(records)
    ]


def _with_contents(
    mistakes: list[dict[str, Any]], model: Model, data: Iterable[Dataset]
) -> list[dict[str, Any]]:
    start, last = 0, max((mistake["position"] for mistake in mistakes), default=-1)
    for block in data:
        X = as_input(block.X)
        for mistake in mistakes:
            if 0 <= (row := mistake["position"] - start) < len(block):
                mistake["contents"] = contents_of(X, row, model.encoder.kinds, block.feature_names)
                if block.row_numbers is not None:
                    mistake["row"] = int(block.row_numbers[row])
        if (start := start + len(block)) > last:
            break
    return mistakes
