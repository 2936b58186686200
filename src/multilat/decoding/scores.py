"""What a read-out makes of a regression's outputs."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from multilat.linalg.arrays import Array, namespace, to_numpy


@dataclass(frozen=True)
class Scores:
    """Shapes: probabilities (rows, labels); uncertainty and label_counts (rows,)."""

    probabilities: Array
    uncertainty: Array
    label_counts: Array | None = None  # from decoders that also say how many labels a row has

    def on_host(self) -> "Scores":
        counts = None if self.label_counts is None else to_numpy(self.label_counts)
        return Scores(to_numpy(self.probabilities), to_numpy(self.uncertainty), counts)

    @classmethod
    def join(cls, blocks: list["Scores"]) -> "Scores":
        columns = zip(*(vars(block).values() for block in blocks), strict=True)
        return cls(*(None if parts[0] is None else np.concatenate(parts) for parts in columns))


class Readout(Protocol):
    def __call__(self, outputs: Array) -> Scores: ...


def as_probabilities(scores: Array, exclusive: bool) -> Array:
    """Keep scores strictly inside (0, 1) without losing the order of the tiny ones.

    Those of exclusive classes are made to sum to 1.
    """
    xp = namespace(scores)
    limits = xp.finfo(scores.dtype)
    scores = xp.clip(scores, float(limits.smallest_normal), 1 - float(limits.eps) / 2)
    return scores / xp.sum(scores, axis=1, keepdims=True) if exclusive else scores


def sigmoid(logits: Array) -> Array:
    xp = namespace(logits)
    return 1 / (1 + xp.exp(-xp.clip(logits, -80, None)))
