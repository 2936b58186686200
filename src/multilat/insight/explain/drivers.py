"""What drove a label: the things whose removal lowers its odds most, by the model's own code."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from multilat.decoding.multilateration import Nearest, WeightedMean
from multilat.features.encoder import Encoder
from multilat.insight.explain.removals import Remover
from multilat.jobs.named_rows import NamedRows
from multilat.linalg.arrays import Matrix, densify
from multilat.models.model import Model

_LEAST_EFFECT = 0.005  # in log-odds; less would be written as 0
_NEAREST_POWER = 8.0


@dataclass(frozen=True)
class Drivers:
    model: Model

    def __call__(
        self, rows: NamedRows, encoded: Matrix, asked: sparse.csr_array, top: int
    ) -> tuple[list[list[str]], list[list[float]]]:
        """Names and effects, the largest first, for each entry of `asked` (rows, labels)."""
        encoded = sparse.csr_array(encoded, dtype=np.result_type(encoded.dtype, np.float32))
        parts = list(self._remover(rows, encoded))
        owners = np.concatenate([part.rows for part in parts])
        names = np.array([name for part in parts for name in part.names], dtype=object)
        labels = np.unique(asked.indices)
        odds = self._log_odds(_stacked([encoded, *(part.changed for part in parts)]), labels)
        effects = odds[owners] - odds[len(rows) :]
        order = np.argsort(owners, kind="stable")
        removals = np.split(order, np.searchsorted(owners[order], np.arange(1, len(rows))))
        found, sizes = [], []
        for row, label in zip(*asked.tocoo().coords, strict=True):
            own = effects[removals[row], np.searchsorted(labels, label)]
            best = np.argsort(-own, kind="stable")[:top]
            best = best[own[best] > _LEAST_EFFECT]
            found.append(names[removals[row][best]].tolist())
            sizes.append(own[best].round(2).tolist())
        return found, sizes

    def _log_odds(self, encoded: Matrix, labels: np.ndarray) -> np.ndarray:
        model = replace(self.model, encoder=Encoder(encoded.shape[1]))
        if isinstance(readout := model.readout, Nearest):  # its 0 or 1 would seldom move
            smooth = WeightedMean(readout.sets, readout.exclusive, _NEAREST_POWER)
            model = replace(model, readout=smooth)
        return np.concatenate(
            model.map_scores(encoded, lambda s: self._of(s.probabilities, labels))
        )

    def _of(self, chances: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Near 1, a class's chance is lost to rounding, but its rivals' are not."""
        own = chances[:, labels].astype(np.float64)
        others = 1 - own
        if self.model.labels.exclusive:
            is_best = np.arange(chances.shape[1]) == chances.argmax(axis=1)[:, None]
            rivals = np.sum(chances, axis=1, where=~is_best, keepdims=True, dtype=np.float64)
            others = np.where(is_best[:, labels], rivals, others)
        return np.log(own + 1e-300) - np.log(others + 1e-300)

    @cached_property
    def _remover(self) -> Remover:
        return Remover(self.model)


def _stacked(parts: list[Matrix]) -> Matrix:
    if all(map(sparse.issparse, parts)):
        return sparse.vstack(parts, "csr")
    return np.vstack(list(map(densify, parts)))
