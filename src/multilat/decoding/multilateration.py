"""The MLM's decoders: from a row's estimated distances to the known label sets, to its scores.

Each takes `share`, shape (rows, sets), for held-out rows: the part of each set's count that other
rows supply. It keeps a row from finding its own labels among the candidates.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import pinvh

from multilat.decoding.scores import Scores, as_probabilities, sigmoid
from multilat.labels.sets import LabelSets
from multilat.linalg.arrays import Array, Matrix, like, lookup, namespace, to_numpy
from multilat.linalg.products import sparse_product

_TINY = 1e-300


def log_ratios(distances: Array) -> Array:
    """log(least |δ| / |δ|) along the last axis: at most 0, so that no power of it overflows."""
    xp = namespace(distances)
    logs = xp.log(xp.clip(xp.abs(distances), _TINY, None))
    return xp.min(logs, axis=-1, keepdims=True) - logs


@dataclass(frozen=True)
class Decoder:
    sets: LabelSets
    exclusive: bool

    def __call__(self, outputs: Array, share: Array | None = None) -> Scores:
        xp = namespace(outputs)
        distances = outputs[:, : len(self.sets)]
        if share is not None:
            distances = xp.where(share > 0, distances, 1 / _TINY)
        scores, counts = self._locate(outputs, distances, share)
        uncertainty = xp.min(xp.abs(distances), axis=1)
        return Scores(as_probabilities(scores, self.exclusive), uncertainty, counts)

    def _locate(
        self, outputs: Array, distances: Array, share: Array | None
    ) -> tuple[Array, Array | None]:
        """Each row's scores and, if the decoder knows it, its number of labels."""
        raise NotImplementedError

    def _nearest(self, distances: Array) -> np.ndarray:
        return to_numpy(namespace(distances).argmin(distances, axis=1))

    def _sizes(self, sets: np.ndarray) -> np.ndarray:
        return lookup(self.sets.sizes, sets)


@dataclass(frozen=True)
class WeightedMean(Decoder):
    """ML-MLM: the mean of the training rows' label vectors, weighted by |δ|^−power."""

    power: float

    def _locate(self, outputs: Array, distances: Array, share: Array | None) -> tuple[Array, None]:
        weights = namespace(outputs).exp(self.power * log_ratios(distances))
        if share is not None:
            weights *= share
        totals = weights @ like(self.sets.counts, weights)
        return (sparse_product(self.sets.votes, weights.T) / (totals + _TINY)).T, None


@dataclass(frozen=True)
class Nearest(Decoder):
    """NN-MLM: the label set with the least estimated distance."""

    @cached_property
    def _members(self) -> Matrix:
        return self.sets.members.astype(bool)

    def _locate(self, outputs: Array, distances: Array, share: Array | None) -> tuple[Array, Array]:
        nearest = self._nearest(distances)
        return like(lookup(self._members, nearest), outputs), self._sizes(nearest)


@dataclass(frozen=True)
class LeastSquares(Decoder):
    """LLS-MLM: the point whose distances to all the sets fit best, linearised at the nearest, s.

    It solves (t − t_s)ᵀy = g − g_s, with g = (‖t‖² − δ²) / 2, by count-weighted least squares.
    Around the mean μ the scatter S is the same for every row, and s adds only a rank-one term,
    so one pseudo-inverse serves all rows.
    """

    @cached_property
    def _geometry(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """μ − t and S⁺(μ − t) for every set t, and the part of μ that the sets do not span."""
        mean = self.sets.prevalence
        offsets = mean - self.sets.members.toarray()
        scatter = (offsets.T * self.sets.counts) @ offsets
        inverse = pinvh(scatter, atol=1e-12 * self.sets.counts.sum())
        return offsets, offsets @ inverse, mean - inverse @ (scatter @ mean)

    def _locate(self, outputs: Array, distances: Array, share: Array | None) -> tuple[Array, Array]:
        xp = namespace(outputs)
        offsets, levers, unspanned = self._geometry
        nearest, total = self._nearest(distances), float(self.sets.counts.sum())
        offset, lever = (like(lookup(table, nearest), outputs) for table in (offsets, levers))
        g = (like(self.sets.sizes, outputs) - outputs**2) / 2
        weighted = g * like(self.sets.counts, outputs)
        centred = -(weighted @ like(levers, outputs))
        own = xp.take_along_axis(g, xp.argmin(distances, axis=1, keepdims=True), axis=1)
        gap = xp.sum(weighted, axis=1) / total - own[:, 0]
        step = (gap - xp.sum(offset * centred, axis=1)) / (
            1 / total + xp.sum(offset * lever, axis=1)
        )
        located = centred + lever * step[:, None] + like(unspanned, outputs)
        return _squash(located), self._sizes(nearest)


@dataclass(frozen=True)
class PerLabel(Decoder):
    """BR-MLM: each label is located alone, from its distances a to 0 and b to 1.

    The outputs hold the distances to the sets, then a for each label, then a + b. With prevalence
    f, the score z minimises (1 − f)(z² − a²)² + f((z − 1)² − b²)², a cubic equation in z − f.
    """

    def _locate(self, outputs: Array, distances: Array, share: Array | None) -> tuple[Array, Array]:
        xp = namespace(outputs)
        f, a = like(self.sets.prevalence, outputs), outputs[:, len(self.sets) : -1]
        b = outputs[:, -1:] - a
        linear = 3 * f * (1 - f) - (1 - f) * a**2 - f * b**2
        constant = f * (1 - f) * (b**2 - a**2 + 2 * f - 1)
        root = _largest_root(linear, xp.abs(constant))
        located = xp.where(constant > 0, f - root, f + root)
        return _squash(located), self._sizes(self._nearest(distances))


def _largest_root(p: Array, q: Array) -> Array:
    """The largest real root of r³ + pr − q, for q ≥ 0: Cardano's formula, or Viète's for three."""
    xp = namespace(p)
    discriminant = q**2 / 4 + p**3 / 27
    cube_root = xp.clip(q / 2 + xp.sqrt(xp.abs(discriminant)), _TINY, None) ** (1 / 3)
    radius = xp.sqrt(xp.clip(-p / 3, 1e-100, None))
    angle = xp.acos(xp.clip(q / 2 / radius**3, None, 1)) / 3
    return xp.where(discriminant > 0, cube_root - p / (3 * cube_root), 2 * radius * xp.cos(angle))


def _squash(located: Array) -> Array:
    """A located point may lie outside [0, 1]. This keeps its order, and its slope at one half."""
    return sigmoid(4 * (located - 0.5))
