"""Tell which of some rows a model was trained on, and score them without that advantage."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from multilat.decoding.scores import Scores
from multilat.errors import among
from multilat.features.fingerprints import fingerprints
from multilat.features.inputs import as_input
from multilat.linalg.arrays import Matrix, stack_rows
from multilat.models.model import Model
from multilat.models.sample import are_too_many_scores, best_scores
from multilat.models.seen import places_in

_CHANGED_SHARE = 0.2  # of a file's label entries; another file would differ in far more


@dataclass(frozen=True)
class TrainingRows:
    """Each array has an entry for each of the given rows."""

    trained: np.ndarray  # whether the fit had this row, or one equal to it
    held_out: np.ndarray  # its place in the model's `HeldOut`, or −1
    known: bool = True  # False where the model kept no record, and all rows pass for new

    @property
    def honest(self) -> np.ndarray:
        """Which rows can be scored by a model that never saw them."""
        return ~self.trained | (self.held_out >= 0)


def find_training_rows(model: Model, X: Any, truth: Matrix | None = None) -> TrainingRows:
    """By their features alone, so rows may be reordered, left out, added or labelled anew.

    A model saved without fingerprints knows only its whole file in order, by `truth`: the rows'
    labels, with the model's columns first.
    """
    X, seen, held = as_input(X), model.seen, model.held_out
    if seen is None or held is None:
        return _by_position(model, X.shape[0], truth)
    prints = fingerprints(model.encoder, X)
    trained = places_in(seen.fingerprints, prints) >= 0
    # The record of a large fit is a sample, which finds that share of any part of the file.
    if not seen.complete and trained.sum() > len(prints) * len(seen.rows) / _rows(model) / 2:
        trained[:] = True
    entries = places_in(seen.rows, held.rows)
    recorded = np.flatnonzero(entries >= 0)
    places = places_in(seen.fingerprints[entries[recorded]], prints)
    return TrainingRows(trained, np.append(recorded, -1)[places])


def honest_scores(model: Model, X: Any, found: TrainingRows) -> Scores:
    """Held-out scores for the rows that have them, and predictions for all the others.

    Those outside `found.honest` are therefore flattering. Where a dense table would be large,
    the probabilities are sparse and hold each row's best labels. The uncertainty is left out.
    """
    X, labels = as_input(X), len(model.labels.names)
    old, new = np.flatnonzero(found.held_out >= 0), np.flatnonzero(found.held_out < 0)
    held = model.held_out.take(found.held_out[old]) if model.held_out and len(old) else None
    is_large = are_too_many_scores(X.shape[0], labels)
    is_sparse = is_large or (held is not None and sparse.issparse(held.scores))

    def bounded(values: Matrix) -> Matrix:
        return best_scores(values) if is_sparse and not sparse.issparse(values) else values

    parts = [(bounded(held.scores), held.label_counts)] if held else []
    if len(new) or not parts:
        rows = X[new] if len(old) else X
        with among(new):
            parts += model.map_scores(rows, lambda s: (bounded(s.probabilities), s.label_counts))
    order = np.argsort(np.concatenate([old, new]))
    values, counts = zip(*parts, strict=True)
    label_counts = None if counts[0] is None else np.concatenate(counts)[order]
    return Scores(stack_rows(list(values))[order], None, label_counts)


def _rows(model: Model) -> int:
    return model.summary["rows"]


def _by_position(model: Model, rows: int, truth: Matrix | None) -> TrainingRows:
    places, held = np.full(rows, -1), model.held_out
    if held is not None and truth is not None and len(held.rows) and rows == _rows(model):
        given = sparse.csr_array(truth)[held.rows][:, : held.truth.shape[1]].astype(bool)
        if (given != held.truth).nnz <= _CHANGED_SHARE * held.truth.nnz:
            places[held.rows] = np.arange(len(held.rows))
            return TrainingRows(np.ones(rows, dtype=bool), places)
    return TrainingRows(np.zeros(rows, dtype=bool), places, known=False)
