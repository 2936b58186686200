"""A fitted model: everything needed to predict, and the diagnostics of its fit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from os import fspath
from pathlib import PurePath
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from multilat.data.layout import Layout
from multilat.decoding.decisions import Decision, top_scores
from multilat.decoding.rules import Rule
from multilat.decoding.scores import Readout, Scores
from multilat.decoding.thresholds import decision_for
from multilat.features.encoder import Encoder
from multilat.features.finite import check_finite
from multilat.features.inputs import EMBEDDED_BYTES, Input, as_input, row_bytes
from multilat.features.pretrained.choosing import EncoderName
from multilat.features.pretrained.pinning import bundle_all, relocate
from multilat.features.range_scaler import RangeScaler
from multilat.features.scaler import Scaler
from multilat.labels.forms import LabelSpace
from multilat.labels.held_out import HeldOut
from multilat.linalg.arrays import HOST, Matrix, check_device, stack_rows
from multilat.linalg.blocks import PRODUCT_BYTES, map_blocks, row_blocks
from multilat.linalg.cores import cores
from multilat.models.seen import Seen
from multilat.neural.prediction import Hidden, OwnModule
from multilat.solvers.regression import Regression

T = TypeVar("T")

_MOST_BLOCK_ROWS = 512  # enough for full speed, and few enough to share a small job among cores


@dataclass(frozen=True)
class Fit:
    """What a recipe returns. `summary` says what it chose, in plain values."""

    scaler: Scaler | RangeScaler
    regression: Regression | Hidden | OwnModule
    readout: Readout
    held_out: HeldOut
    summary: dict[str, Any]
    cardinality_cut: float | None = None  # where the recipe has its own way to that threshold
    details: dict[str, np.ndarray] = field(default_factory=dict)
    encoder: Encoder | None = None  # where the recipe trained it


@dataclass(frozen=True)
class Diagnostics:
    """What predicting does not need."""

    held_out: HeldOut
    details: dict[str, np.ndarray]  # such as the curves that settings were chosen from
    run: dict[str, Any] = field(default_factory=dict)  # its time, its device, and how it was read
    seen: Seen | None = None


@dataclass(frozen=True)
class Model:
    """rows → encoder → scaler → regression → readout → decision → labels."""

    estimator: str  # the name of the class that fitted it
    settings: dict[str, Any]  # that class's parameters
    summary: dict[str, Any]
    layout: Layout | None  # how the training file was read, if there was one
    labels: LabelSpace
    encoder: Encoder
    scaler: Scaler | RangeScaler
    regression: Regression | Hidden | OwnModule
    readout: Readout
    decision: Decision
    cardinality_cut: float | None
    diagnostics: Diagnostics | None = field(default=None, metadata={"saved": False})

    @property
    def held_out(self) -> HeldOut | None:
        return self.diagnostics.held_out if self.diagnostics else None

    @property
    def seen(self) -> Seen | None:
        return self.diagnostics.seen if self.diagnostics else None

    @property
    def run(self) -> dict[str, Any]:
        return self.diagnostics.run if self.diagnostics else {}

    def probabilities(self, X: Any) -> np.ndarray:
        return stack_rows(self.map_scores(X, lambda scores: scores.probabilities))

    def uncertainty(self, X: Any) -> np.ndarray:
        return stack_rows(self.map_scores(X, lambda scores: scores.uncertainty))

    def top_probabilities(self, X: Any, count: int) -> sparse.csr_array:
        return stack_rows(
            self.map_scores(X, lambda scores: top_scores(scores.probabilities, count))
        )

    def chosen_labels(self, X: Any) -> sparse.csr_array:
        return stack_rows(self.map_scores(X, self.choose))

    def choose(self, scores: Scores) -> sparse.csr_array:
        return self.decision.choose(scores.probabilities, scores.label_counts)

    def predict(self, X: Any) -> Any:
        return self.decode(self.chosen_labels(X))

    def decode(self, chosen: sparse.csr_array) -> Any:
        """In the form that y had, except that several classes for a row come as a list."""
        if self.labels.exclusive and self.decision.most > 1:
            return self.labels.as_lists(chosen)
        return self.labels.decode(chosen)

    @cores.managed()
    def map_scores(self, X: Any, keep: Callable[[Scores], T]) -> list[T]:
        """What `keep` makes of the scores of each block of rows. They never all exist at once."""
        X = as_input(X)
        kept: list[T] = []
        widened = len(self.encoder.embeddings) + len(self.encoder.pixels)
        chunks = row_blocks(X.shape[0], row_bytes(X) + widened * EMBEDDED_BYTES, 2 * PRODUCT_BYTES)
        for chunk in chunks:
            encoded = self.encode(X if len(chunks) == 1 else X[chunk], chunk.start)
            kept += self._score(self.scaler(encoded), keep)
        return kept

    def encode(self, X: Input, first_row: int = 0) -> Matrix:
        """The encoder's matrix, unless it holds a value that the model cannot take."""
        encoded = self.encoder(X)
        positions = range(first_row, first_row + X.shape[0])
        check_finite(encoded, self.encoder, self.scaler.allows_missing, positions)
        return encoded

    @cores.managed()
    def map_encoded(self, encoded: Matrix, keep: Callable[[Scores], T]) -> list[T]:
        """As `map_scores`, for rows that are encoded already."""
        return self._score(self.scaler(encoded), keep)

    def with_rule(self, rule: Rule) -> "Model":
        """The same model deciding by another rule, without refitting."""
        if rule == self.decision.rule:
            return self
        decision = decision_for(rule, self.held_out, self.labels, self.cardinality_cut)
        return replace(self, decision=decision, settings=self.settings | rule.as_settings())

    def on(self, device: str = HOST) -> "Model":
        check_device(device)
        return replace(self, encoder=self.encoder.on(device), regression=self.regression.on(device))

    def bundled(self) -> "Model":
        """The same model holding its pretrained encoders' files."""
        return replace(self, encoder=self.encoder.with_pretrained(bundle_all))

    def with_encoder_at(self, source: EncoderName) -> "Model":
        """The same model finding its pretrained encoder at `source`, which may be downloaded."""
        encoder = self.encoder.with_pretrained(lambda pins: relocate(pins, source))
        return replace(self, encoder=encoder, settings=self.settings | {"encoder": fspath(source)})

    def without_paths(self) -> "Model":
        """For other eyes: a folder's path may name its owner. Only a bundle can still predict."""
        if all(part.pretrained.revision for part in self.encoder.embeddings.values()):
            return self
        encoder = self.encoder.with_pretrained(lambda pins: [pin.without_path() for pin in pins])
        given = self.settings.get("encoder")
        return replace(
            self,
            encoder=encoder,
            settings=self.settings | {"encoder": given and PurePath(given).name},
            summary=self.summary | encoder.summary,
        )

    def _score(self, rows: Any, keep: Callable[[Scores], T]) -> list[T]:
        size = self.regression.row_bytes
        blocks = row_blocks(rows.shape[0], size, min(PRODUCT_BYTES, size * _MOST_BLOCK_ROWS))

        def score(block: slice) -> T:
            outputs = self.regression(rows if len(blocks) == 1 else rows[block])
            return keep(self.readout(outputs).on_host())

        return map_blocks(score, blocks)
