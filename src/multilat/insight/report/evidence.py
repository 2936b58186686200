"""The rows that a report is about, each scored without having been learnt from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from multilat.data.dataset import Dataset
from multilat.errors import MultilatError, among, numbered
from multilat.evaluation.scores import Scores, stack, widen
from multilat.jobs.new_rows import score_blocks
from multilat.jobs.scoring import label_places, labels_and_scores, true_labels
from multilat.jobs.training_rows import find_training_rows
from multilat.labels.held_out import HeldOut
from multilat.models.estimate import decided, has_estimate
from multilat.models.model import Model
from multilat.progress import report

_CHANCE_SHARE = 0.05  # of a test file, that may repeat training rows which are themselves distinct


class Scored(NamedTuple):
    """Shapes: rows (n,), their positions; the others (n, labels)."""

    rows: np.ndarray
    truth: sparse.csr_array
    chosen: sparse.csr_array
    scores: Scores


@dataclass(frozen=True)
class Evidence:
    """`names` are the model's labels, then any that it never saw. `source` is for the reader."""

    names: list[Any]
    source: dict[str, Any]
    blocks: Iterable[Scored]


def held_out_evidence(model: Model) -> Evidence:
    """The same decisions that the model's estimate counts."""
    if not has_estimate(model):
        why = "set no rows aside" if model.diagnostics else "was saved without its diagnostics"
        raise MultilatError(
            f"This model {why}, so it has no held-out scores. Give labelled rows that it was not "
            "fitted on."
        )
    held = _held(model)
    source = _source(model, held_out=len(held.rows), weighted=bool(np.ptp(held.weights)))
    blocks = (Scored(part.rows, part.truth, chosen, part.scores) for part, chosen in decided(model))
    return Evidence(model.labels.names.tolist(), source, blocks)


def evidence_from(model: Model, data: Iterable[Dataset]) -> Evidence:
    """Training rows get their held-out scores, and others are predicted. `data` is read twice."""
    report("Looking for training rows")
    known, columns = model.labels.names.tolist(), label_places(model)
    truths, found = [], []
    for block in data:
        truths.append(true_labels(block.y, model.labels, columns))
        found.append(find_training_rows(model, block.X, truths[-1]))
    truth = stack([widen(part, len(columns)) for part in truths])
    trained = np.concatenate([part.trained for part in found])
    held_places = np.concatenate([part.held_out for part in found])
    checked = all(part.known for part in found)

    if truth.shape[0] == model.summary["rows"]:
        if _is_training_data(model, truth, held_places if checked else None):
            return held_out_evidence(model)
        if not checked:
            raise MultilatError(
                "The data has as many rows as the model was fitted on, and the model keeps no "
                "record to tell them apart by. Training rows would flatter it, so use the model "
                "as fit saved it, or `multilat evaluate` if these rows are new."
            )
    repeats = 0
    if trained.mean() <= _repeats_by_chance(model):
        repeats, trained = int(trained.sum()), np.zeros_like(trained)
    old, new = np.flatnonzero(trained & (held_places >= 0)), ~trained
    if not (len(old) or new.any()):
        raise MultilatError(
            "The model learnt from all of these rows and has held-out scores for none, so they "
            "would flatter it. Give labelled rows that it was not fitted on."
        )
    counts = {"held_out": len(old), "new": int(new.sum()), "repeats": repeats}
    source = _source(model, **counts, left_out=int(trained.sum()) - len(old), checked=checked)

    def blocks() -> Iterator[Scored]:
        if len(old):
            yield from _recalled(model, old, held_places[old], truth)
        if new.any():
            yield from _predicted(model, data, new, truth)

    return Evidence([*known, *list(columns)[len(known) :]], source, blocks())


def _source(model: Model, **facts: Any) -> dict[str, Any]:
    held = _held(model) if facts["held_out"] else None
    run = model.run if held else {}
    return {
        **dict.fromkeys(("held_out", "new", "left_out", "repeats"), 0),
        "weighted": False,
        "checked": True,
        "method": held and held.method,
        "top_scores_only": held is not None and sparse.issparse(held.scores),
        "splitting": run.get("splitting", {}),
        **facts,
    }


def _held(model: Model) -> HeldOut:
    assert model.diagnostics is not None
    return model.diagnostics.held_out


def _is_training_data(model: Model, truth: sparse.csr_array, places: np.ndarray | None) -> bool:
    """Whether each held-out row stands where it stood, with the labels that it had."""
    if not has_estimate(model):
        return False
    held = _held(model)
    if (truth[held.rows] != widen(held.truth != 0, truth.shape[1])).nnz:
        return False
    if places is None:
        return True
    firsts = places[held.rows]  # each row's first copy, which must be its own
    return bool((firsts >= 0).all() and (firsts[firsts] == firsts).all())


def _repeats_by_chance(model: Model) -> float:
    """New rows repeat training rows about as often as those repeat each other. That is no leak."""
    if (seen := model.seen) is None:
        return 0.0
    _, copies = np.unique(seen.fingerprints, return_counts=True)
    return min(_CHANCE_SHARE + 2 * copies[copies > 1].sum() / copies.sum(), 0.5)


def _recalled(
    model: Model, rows: np.ndarray, places: np.ndarray, truth: sparse.csr_array
) -> Iterator[Scored]:
    """Held-out scores and decisions, against the labels that the rows have now."""
    assert model.diagnostics is not None
    count = len(_held(model).rows)
    in_order = replace(_held(model), rows=np.arange(count), weights=np.ones(count))
    model = replace(model, diagnostics=replace(model.diagnostics, held_out=in_order))
    for part, chosen in decided(model):
        inside = np.isin(places, part.rows)
        at, own = np.searchsorted(part.rows, places[inside]), rows[inside]
        if len(own):
            yield Scored(own, truth[own], widen(chosen[at], truth.shape[1]), part.scores[at])


def _predicted(
    model: Model, data: Iterable[Dataset], wanted: np.ndarray, truth: sparse.csr_array
) -> Iterator[Scored]:
    start = 0
    for block in data:
        for part in score_blocks(model, len(block)):
            first, kept = start + part.start, np.flatnonzero(wanted[start:][part])
            if not len(kept):
                continue
            report(f"Scoring from row {first + 1:,}", first / len(wanted))
            X = block.X[part] if len(kept) == part.stop - part.start else block.X[part][kept]
            with numbered(block.row_numbers), among(part.start + kept):
                chosen, scores = labels_and_scores(model, X)
            yield Scored(first + kept, truth[first + kept], widen(chosen, truth.shape[1]), scores)
        start += len(block)
