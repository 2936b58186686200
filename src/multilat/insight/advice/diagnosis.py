"""Statistics of a fit. None of them holds a row, a text, a path or a name."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from multilat.features.kinds import UNUSED
from multilat.labels.held_out import HeldOut
from multilat.models.estimate import Estimate, estimate, has_estimate
from multilat.models.model import Model
from multilat.neural.history import as_records

_RARE = 0.1  # of the rows of the label at the 90th percentile
_WELL_LEARNT, _SURELY_NOT, _SURELY = 0.7, 0.05, 0.9  # an average precision, and two probabilities
_DROP = 0.01  # of validation average precision, from one epoch to the next
_ENGLISH = {"the", "and", "to", "of"}
_MOST_FOREIGN_WORDS = 0.02


@dataclass(frozen=True)
class Labels:
    """On the held-out rows."""

    rows: int
    per_row: float
    rarest: int  # rows with that label
    median: int
    commonest: int
    rare: int  # how many labels have under a tenth of the rows of the common ones
    rare_f1: float | None
    common_f1: float
    precision: float
    recall: float
    doubted: float  # entries that the model firmly contradicts, for each true label


@dataclass(frozen=True)
class Curves:
    """A network's training. The validation figures are None where it set no rows aside."""

    epochs: int
    best_epoch: int
    training_loss: float
    training_loss_fall: float  # the share of it that the last epoch removed
    validation_loss: float | None = None
    validation_loss_rise: float | None = None  # since its lowest, as a share of that
    validation_ap: float | None = None
    validation_ap_late_gain: float | None = None  # over the last quarter of the epochs
    validation_ap_drops: int | None = None


@dataclass(frozen=True)
class Diagnosis:
    task: str  # "multi-label", "multi-class" or "binary"
    rows: int
    label_count: int
    columns: dict[str, int]  # how many of each kind
    is_sparse: bool
    has_encoder: bool
    is_english: bool | None  # None without text
    seconds: float | None
    on_gpu: bool
    metrics: dict[str, float]
    labels: Labels | None
    curves: Curves | None

    @property
    def exclusive(self) -> bool:
        return self.task != "multi-label"


def diagnose(model: Model) -> Diagnosis:
    encoder, count, diagnostics = model.encoder, len(model.labels.names), model.diagnostics
    kinds: Counter[str] = Counter(kind for kind in encoder.kinds.values() if kind not in UNUSED)
    quality = estimate(model) if has_estimate(model) else None
    return Diagnosis(
        ("binary" if count == 2 else "multi-class") if model.labels.exclusive else "multi-label",
        model.summary["rows"],
        count,
        dict(kinds) or {"number": encoder.width},
        bool(getattr(model.scaler, "is_sparse", False)),
        bool(encoder.embeddings),
        _is_english(model) if encoder.vocabularies else None,
        model.run.get("seconds"),
        str(model.run.get("device")).startswith("cuda"),
        quality.metrics if quality else {},
        _labels(diagnostics.held_out, quality) if diagnostics and quality else None,
        _curves(as_records(diagnostics.details), model.summary) if diagnostics else None,
    )


def _is_english(model: Model) -> bool:
    words = [word for part in model.encoder.vocabularies.values() for word in part.words]
    foreign = sum(word.isalpha() and not word.isascii() for word in words)
    return _ENGLISH.issubset(words) and foreign <= _MOST_FOREIGN_WORDS * len(words)


def _labels(held_out: HeldOut, quality: Estimate) -> Labels:
    def column(name: str) -> np.ndarray:
        return np.array([row[name] or 0.0 for row in quality.per_label])

    support = np.bincount(held_out.truth.indices, minlength=held_out.truth.shape[1])
    f1, is_rare = column("f1"), support < _RARE * np.quantile(support, 0.9)
    is_learnt = (column("average_precision") >= _WELL_LEARNT) & (column("precision") > 0)
    return Labels(
        rows=quality.rows,
        per_row=float(support.sum() / quality.rows),
        rarest=int(support.min()),
        median=int(np.median(support)),
        commonest=int(support.max()),
        rare=int(is_rare.sum()),
        rare_f1=float(f1[is_rare].mean()) if is_rare.any() else None,
        common_f1=float(f1[~is_rare].mean()),
        precision=quality.precision,
        recall=quality.recall,
        doubted=_contradicted(held_out, is_learnt) / max(int(support[is_learnt].sum()), 1),
    )


def _contradicted(held_out: HeldOut, is_learnt: np.ndarray) -> int:
    """Only where the model knows a label well does its disagreement point at the data."""
    if not is_learnt.any():
        return 0
    true = sparse.csr_array(held_out.truth.multiply(held_out.scores))

    def above(scores: Any, level: float) -> np.ndarray:
        return np.asarray((scores > level).sum(axis=0))

    wrong = held_out.truth.sum(axis=0) - above(true, _SURELY_NOT)
    missing = above(held_out.scores, _SURELY) - above(true, _SURELY)
    return int((wrong + missing)[is_learnt].sum())


def _curves(records: list[dict[str, float]], summary: dict[str, Any]) -> Curves | None:
    epochs = [record for record in records if "loss" in record]
    if not epochs:
        return None
    losses = [record["loss"] for record in epochs]
    fall = 1 - losses[-1] / losses[-2] if len(losses) > 1 and losses[-2] > 0 else 1.0
    training = (len(epochs), summary["best_epoch"], losses[-1], fall)
    if "validation_loss" not in epochs[0]:
        return Curves(*training)
    held = np.array([record["validation_loss"] for record in epochs])
    merit = np.array([record["validation_micro_ap"] for record in epochs])
    late = min(max(len(merit) // 4, 1), len(merit) - 1)
    return Curves(
        *training,
        validation_loss=float(held[-1]),
        validation_loss_rise=float(held[-1] / max(held.min(), 1e-12) - 1),
        validation_ap=float(merit.max()),
        validation_ap_late_gain=float(merit[-1] - merit[-1 - late]),
        validation_ap_drops=int(np.count_nonzero(np.diff(merit) < -_DROP)),
    )
