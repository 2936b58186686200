"""Scores for every row to audit, none of which has learnt from that row's labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError, listing
from multilat.features.encoder import Encoder
from multilat.features.finite import check_finite
from multilat.features.pretrained.choosing import EncoderName
from multilat.insight.audit.neighbourhoods import leave_one_out_scores
from multilat.jobs.named_rows import NamedRows
from multilat.jobs.training_rows import find_training_rows, honest_scores
from multilat.linalg.arrays import HOST, Matrix
from multilat.linalg.hashing import hash_rows
from multilat.linalg.memory import budget_in_bytes
from multilat.models.embedding_share import with_best_share
from multilat.models.model import Model
from multilat.models.sample import Sample
from multilat.models.sources import Batch, Source
from multilat.models.training import Training
from multilat.progress import report


@dataclass(frozen=True)
class Scored:
    """Shapes: truth and scores (rows, names)."""

    encoder: Encoder
    names: list[str]
    exclusive: bool
    truth: sparse.csr_array
    scores: Matrix
    method: str
    notes: list[str] = field(default_factory=list)


def score_rows(
    rows: NamedRows,
    model: Model | None,
    column_kinds: Mapping[str, str] | None,
    encoder: EncoderName | None,
) -> Scored:
    if model is None:
        return _without_model(rows, column_kinds or {}, encoder)
    report("Scoring the rows")
    truth, unknown = rows.truth_for(model)
    found = find_training_rows(model, rows.X, truth)
    is_training = found.trained.mean() > 0.5
    if reason := _why_unfit(model, found.known, is_training, bool(found.honest.all()), unknown):
        return replace(
            _with_encoder_of(model, rows), notes=[f"{reason}, so they were scored anew."]
        )
    if not truth.nnz:
        raise MultilatError(
            f"These rows have none of the model's labels ({listing(model.labels.names)}). "
            "Name the right label column, or audit them without the model."
        )
    notes = [f"Skipped labels that the model lacks: {listing(unknown)}."] if unknown else []
    scores = honest_scores(model, rows.X, found).probabilities
    method = "the model's held-out scores" if is_training else "the model's predictions"
    names, exclusive = model.labels.written, model.labels.exclusive
    return Scored(model.encoder, names, exclusive, truth, scores, method, notes)


def _why_unfit(
    model: Model, is_known: bool, is_training: bool, is_honest: bool, unknown: list[str]
) -> str | None:
    if not is_known:
        return "The model keeps no record of whether it learnt from these rows"
    if is_training and not is_honest:
        return "The model has held-out scores for only some of these rows"
    if is_training and unknown:
        return f"These rows have gained labels ({listing(unknown)})"
    if is_training and model.settings.get("decoder") == "nn":
        return "The model gives these rows labels but no probabilities"
    return None


def _without_model(
    rows: NamedRows, kinds: Mapping[str, str], pretrained: EncoderName | None
) -> Scored:
    batch, budget = Batch.of(rows.X, rows.y), budget_in_bytes(None)
    training = Training.prepare(Source([batch.split]), kinds, budget, HOST, True, pretrained)
    training = with_best_share(training)
    if len(training.sample.rows) < len(batch):
        training = replace(training, sample=_all_of(batch, training.encoder))
    return _scored(training, batch)


def _with_encoder_of(model: Model, rows: NamedRows) -> Scored:
    if model.settings.get("finetune"):
        raise MultilatError(
            "This model's encoder was fine-tuned, and may have learnt these very mistakes. "
            "Audit the rows without the model, giving the encoder that it started from."
        )
    batch, encoder = Batch.of(rows.X, rows.y), model.encoder
    sample = _all_of(batch, encoder)
    training = Training(Source([batch.split]), encoder, sample, budget_in_bytes(None), HOST)
    return _scored(training, batch)


def _all_of(batch: Batch, encoder: Encoder) -> Sample:
    X = encoder(batch.X)
    check_finite(X, encoder, allow_missing=True, row_numbers=range(len(batch)))
    return Sample.of(replace(batch, X=X), hash_rows(X), np.inf)


def _scored(training: Training, batch: Batch) -> Scored:
    if len(training.sample) < 2:
        raise MultilatError("An audit compares rows, so it needs at least two that differ.")
    scores, labels = leave_one_out_scores(training), batch.labels
    names, method = labels.written, "leave-one-out on these rows"
    return Scored(training.encoder, names, labels.exclusive, batch.truth, scores, method)
