"""The rows of a neural fit: those to learn from, to validate on, and to watch."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from multilat.errors import MultilatError
from multilat.evaluation.stratification import stratify
from multilat.features.finite import check_finite
from multilat.features.inputs import row_bytes
from multilat.labels.forms import indicator_matrix
from multilat.linalg.hashing import hash_rows
from multilat.models.neural.inputs import Columns, Distances
from multilat.models.sample import Sample
from multilat.models.sources import Batch
from multilat.models.training import Training
from multilat.neural.checkpoints import Checkpoint
from multilat.neural.examples import Examples, Fetch, as_batch, resident
from multilat.neural.objective import Objective
from multilat.neural.own import Adapter, Items
from multilat.neural.settings import Settings
from multilat.neural.tensors import torch_device

_Examples = tuple[Examples, dict[str, Examples]]  # to learn from, and to watch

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
        if not (count := validation_rows(len(sample), settings.validation)):
            return cls(training, sample, None)
        free = np.delete(np.arange(len(sample)), _too_heavy_to_miss(sample))
        count, parts = min(count, len(free) - 1), np.zeros(len(sample), dtype=np.intp)
        random = np.random.default_rng(settings.random_state)
        parts[free] = stratify(sample.mean_labels[free], [len(free) - count, count], random)
        return cls(training, _part(sample, parts == 0), _part(sample, parts == 1))

    @property
    def device(self) -> torch.device:
        return torch_device(self.training.device)

    def objective(
        self, settings: Settings, penalty: Callable[[], Tensor] | None = None
    ) -> Objective:
        counts = self.learnt.mean_labels.sum(axis=0)
        return Objective(settings, counts, self.learnt.labels.exclusive, penalty)

    def fetched_by(self, fetch_for: Callable[[Sample], Fetch]) -> _Examples:
        def examples(part: Sample) -> Examples:
            weights = part.capped_weights if part is self.held else part.relative_weights
            return Examples(fetch_for(part), part.mean_labels, weights, self.device)

        watched = {} if self.held is None else {"validation": examples(self.held)}
        return examples(self.learnt), watched

    def scaled(
        self, inputs: Columns | Distances, items: Items | None, test: Batch | None
    ) -> _Examples:
        """A dataset's items are drawn afresh for each batch. All other rows are scaled once."""

        def fetch_for(part: Sample) -> Fetch:
            if items is None or part is self.held:
                return resident(inputs(part.X), self.device)
            places = first_copies(part)
            return lambda batch: as_batch(inputs(items.draw(places[batch])), self.device)

        taught, watched = self.fetched_by(fetch_for)
        if test is not None:
            encoder = self.training.encoder
            check_finite(X := encoder(test.X), encoder, inputs.scaler.allows_missing, None)
            fetch = resident(inputs(X), self.device)
            watched["test"] = Examples(fetch, self._known_labels(test), test.weights, self.device)
        return taught, watched

    def checkpoint(
        self, path: Path | None, network: nn.Module, settings: Settings
    ) -> Checkpoint | None:
        if path is None:
            return None
        shapes = {name: weights.shape for name, weights in network.state_dict().items()}
        digest = hashlib.sha256(f"{settings} {network} {shapes} {self.device.type}".encode())
        for part in filter(None, (self.learnt, self.held)):
            for values in (part.hashes, hash_rows(part.mean_labels), part.weights):
                digest.update(values.tobytes())
        return Checkpoint(path, digest.hexdigest(), is_known=not isinstance(network, Adapter))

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


def _too_heavy_to_miss(sample: Sample) -> np.ndarray:
    """Rows with much of the weight. Of one whose copies were dealt apart, one part is enough."""
    kept_share = sample.capped_weights / sample.weights
    heavy = np.flatnonzero(kept_share < 0.999 * kept_share.max())
    if not len(heavy):
        return heavy
    return heavy[np.unique(hash_rows(sample.X[heavy]), return_index=True)[1]]


def validation_rows(rows: int, wanted: float | None) -> int:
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
        numbers=sample.numbers[copies],
        truth=sample.truth[copies],
        copy_weights=sample.copy_weights[copies],
    )
