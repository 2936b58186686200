"""For each prediction: what drove it, the training rows behind it, and how sure it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.decoding.scores import Scores
from multilat.errors import MultilatError, listing, numbered
from multilat.estimators.checks import check_count
from multilat.features.inputs import row_bytes
from multilat.insight.explain.drivers import Drivers
from multilat.insight.explain.neighbours import Neighbours
from multilat.insight.explain.removals import MOST_NUMBERS
from multilat.jobs.given_models import AnyModel, fitted, is_pair, rows_for
from multilat.jobs.named_rows import NamedRows
from multilat.labels.forms import indicator_matrix
from multilat.linalg.blocks import row_blocks
from multilat.linalg.cores import cores
from multilat.models.model import Model
from multilat.progress import report

_TRAINING_ROWS = 3
_BLOCK_BYTES = 2**25
_MOST_BLOCK_ROWS = 256


@dataclass(frozen=True)
class Explanation:
    table: pl.DataFrame  # a line for each label of each row
    notes: list[str]  # what this model cannot tell, and why


def explain(
    model: AnyModel, X: Any, *, training: Any = None, label: Any = None, top: int = 5
) -> Explanation:
    """Explain each row's labels, or its likeliest one if it gets none.

    Args:
        model: A fitted estimator or a model file.
        X: Rows as `predict` takes them, or a data set.
        training: The data set that the model was fitted on, or (X, y), to show its rows.
        label: Explain this label instead, whether or not a row gets it.
        top: The most words or features to name for a label.
    """
    if is_pair(training):
        training = NamedRows.of(rows_for(model, training[0]), training[1])
    X, explainer = rows_for(model, X), Explainer.of(fitted(model), training, label, top)
    return Explanation(pl.concat(explainer.frames(X), how="vertical_relaxed"), explainer.notes)


@dataclass(frozen=True)
class Explainer:
    model: Model
    neighbours: Neighbours | None
    label: int | None
    top: int

    @classmethod
    def of(cls, model: Model, training: Any, label: Any, top: int) -> "Explainer":
        check_count("top", top)
        names = model.labels.written
        if label is not None and str(label) not in names:
            raise MultilatError(f"The model has no label {label!r}. It has {listing(names)}.")
        if training is None:
            neighbours = Neighbours.kept_in(model)
        else:
            report("Reading the training rows")
            neighbours = Neighbours.among(model, NamedRows.of(training))
        return cls(model, neighbours, None if label is None else names.index(str(label)), top)

    @property
    def notes(self) -> list[str]:
        encoder, notes = self.model.encoder, []
        if self.neighbours is None:
            notes.append(
                "This model has no training rows to name. Give its training data (--training) "
                "to see the most similar ones."
            )
        if encoder.embeddings.keys() & encoder.vocabularies.keys():
            notes.append("A word's effect leaves out its part in the text's embedding.")
        if encoder.embeddings.keys() - encoder.vocabularies.keys():
            notes.append("An embedded image has no parts to name.")
        return notes

    def frames(self, X: Any) -> Iterator[pl.DataFrame]:
        done = 0
        for block in filter(len, NamedRows.blocks(X)):
            size = row_bytes(block.X) + 8 * len(self.model.labels.names)
            size = max(size * min(size // 8, MOST_NUMBERS), _BLOCK_BYTES // _MOST_BLOCK_ROWS)
            for rows in row_blocks(len(block), size, _BLOCK_BYTES):
                report(f"Explaining: {done:,} rows done")
                yield self._frame(block.take(rows))
                done += rows.stop - rows.start
        if not done:
            raise MultilatError("There are no rows to explain. Give some.")

    @cores.managed()
    def _frame(self, rows: NamedRows) -> pl.DataFrame:
        model = self.model
        with numbered(rows.numbers):
            encoded = model.encode(rows.X)
        scores = Scores.join(model.map_encoded(encoded, lambda scores: scores))
        chosen = model.choose(scores)
        asked = self._asked(scores.probabilities, chosen)
        at, labels = asked.tocoo().coords
        drivers, effects = self._drivers(rows, encoded, asked, self.top)
        cells = {
            "label": pl.Series(model.labels.written, dtype=pl.String).gather(labels),
            "predicted": pl.Series(chosen[at, labels].astype(bool)),
            "probability": pl.Series(scores.probabilities[at, labels], dtype=pl.Float32),
            "uncertainty": pl.Series(scores.uncertainty[at], dtype=pl.Float32),
            "drivers": pl.Series(drivers, dtype=pl.List(pl.String)),
            "effects": pl.Series(effects, dtype=pl.List(pl.Float64)),
        }
        cells |= self.neighbours(encoded, asked, _TRAINING_ROWS) if self.neighbours else {}
        order = np.lexsort((-scores.probabilities[at, labels], at))
        return rows.table(model.encoder, at, cells)[order]

    def _asked(self, chances: np.ndarray, chosen: sparse.csr_array) -> sparse.csr_array:
        every = np.arange(len(chances))
        if self.label is not None:
            return indicator_matrix(every, np.full(len(every), self.label), chances.shape)
        bare, (rows, labels) = every[np.diff(chosen.indptr) == 0], chosen.nonzero()
        rows, labels = np.append(rows, bare), np.append(labels, chances[bare].argmax(axis=1))
        return indicator_matrix(rows, labels, chances.shape)

    @cached_property
    def _drivers(self) -> Drivers:
        return Drivers(self.model)
