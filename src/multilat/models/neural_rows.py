"""The rows of a neural fit: those to learn from, to validate on, and to watch."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy import sparse

from multilat.errors import MultilatError
from multilat.evaluation.stratification import stratify
from multilat.features.finite import check_finite
from multilat.features.inputs import row_bytes
from multilat.labels.forms import indicator_matrix
from multilat.linalg.arrays import Matrix
from multilat.models.neural_inputs import Columns, Distances
from multilat.models.sample import Sample
from multilat.models.sources import Batch
from multilat.models.training import Training
from multilat.neural.examples import Examples, resident
from multilat.neural.own import Items
from multilat.neural.settings import Settings
from multilat.neural.tensors import tensor, torch_device

_VALIDATION_SHARE = 0.1
_FEW_VALIDATION_ROWS, _MANY_VALIDATION_ROWS = 200, 3000
_GATHERED_COPIES = 4  # of rows beyond the sample: gathered, merged, split and scaled


@dataclass(frozen=True)
class Rows:
    """All the distinct rows, encoded. Equal rows are never on both sides."""

    training: Training
    learnt: Sample
    held: Sample | None

    @classmethod
    def split(cls, training: Training, settings: Settings) -> "Rows":
        if not training.sample.complete:
            size = _GATHERED_COPIES * training.distinct_rows * row_bytes(training.sample.X)
            training.require(size, "Use the default method, which streams its rows")
        sample = training.everything()
        if not (count := _validation_rows(len(sample), settings.validation)):
            return cls(training, sample, None)
        random = np.random.default_rng(settings.random_state)
        parts = stratify(sample.mean_labels, [len(sample) - count, count], random)
        return cls(training, _part(sample, parts == 0), _part(sample, parts == 1))

    @property
    def device(self) -> torch.device:
        return torch_device(self.training.device)

    def taught(self, inputs: Columns | Distances, items: Items | None = None) -> Examples:
        learnt = self.learnt
        if items is None:
            return self._examples(inputs(learnt.X), learnt.mean_labels, learnt.relative_weights)
        places = first_copies(learnt)

        def draw(rows: np.ndarray) -> Any:
            drawn = inputs(items.draw(places[rows]))
            return drawn if sparse.issparse(drawn) else tensor(drawn, self.device)

        return Examples(draw, learnt.mean_labels, learnt.relative_weights, self.device)

    def watched(self, inputs: Columns | Distances, test: Batch | None) -> dict[str, Examples]:
        watched = {}
        if (held := self.held) is not None:
            watched["validation"] = self._examples(inputs(held.X), held.mean_labels, held.weights)
        if test is not None:
            encoder = self.training.encoder
            check_finite(X := encoder(test.X), encoder, inputs.scaler.allows_missing, None)
            watched["test"] = self._examples(inputs(X), self._known_labels(test), test.weights)
        return watched

    def _examples(self, X: Matrix, truth: sparse.csr_array, weights: np.ndarray) -> Examples:
        return Examples(resident(X, self.device), truth, weights, self.device)

    def _known_labels(self, test: Batch) -> sparse.csr_array:
        """The test labels in training's columns, without those that training lacked."""
        places = {name: place for place, name in enumerate(self.learnt.labels.names.tolist())}
        columns = np.array([places.get(name, -1) for name in test.labels.names.tolist()], np.intp)
        if not np.any(known := columns >= 0):
            raise MultilatError("The test rows share no label with training. Name them alike.")
        moves = indicator_matrix(np.flatnonzero(known), columns[known], (len(known), len(places)))
        return test.truth @ moves


def first_copies(sample: Sample) -> np.ndarray:
    """For each distinct row, a position in the source where it stands."""
    return sample.rows[np.unique(sample.group, return_index=True)[1]]


def _validation_rows(rows: int, wanted: float | None) -> int:
    if wanted is None:
        fewest = min(_FEW_VALIDATION_ROWS, rows / 5)
        wanted = math.ceil(min(max(_VALIDATION_SHARE * rows, fewest), _MANY_VALIDATION_ROWS))
    if (count := math.ceil(wanted * rows if wanted < 1 else wanted)) >= rows:
        raise MultilatError(
            f"Setting {count:,} of {rows:,} distinct rows aside for validation leaves none to "
            "learn from. Give more rows that differ, or a smaller validation."
        )
    return count


def _part(sample: Sample, is_kept: np.ndarray) -> Sample:
    copies = is_kept[sample.group]
    return replace(
        sample,
        X=sample.X[is_kept],
        hashes=sample.hashes[is_kept],
        group=(np.cumsum(is_kept) - 1)[sample.group[copies]],
        rows=sample.rows[copies],
        truth=sample.truth[copies],
        copy_weights=sample.copy_weights[copies],
    )
