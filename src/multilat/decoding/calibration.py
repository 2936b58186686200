"""From a regression on 0/1 labels to probabilities."""

from dataclasses import dataclass

import numpy as np

from multilat.decoding.scores import Scores, as_probabilities, sigmoid
from multilat.linalg.arrays import Array, like, namespace


@dataclass(frozen=True)
class Calibration:
    """A logistic curve shared by all labels, corrected by the other labels, then by each label.

    Sharing lets a label with two examples borrow the shape of the curve from the rest.
    """

    prevalence: np.ndarray  # (labels,)
    shared: np.ndarray  # one coefficient for each of the `evidence`
    mixing: np.ndarray | None  # (labels + 1, labels); the last row is the intercept
    own: np.ndarray  # (3, labels): the intercept, and factors of the shared logit and of the hint
    sharpness: float | None  # of the softmax, for exclusive classes

    def __call__(self, outputs: Array) -> Scores:
        logits = shared_logits(outputs, self.prevalence, self.shared)
        own = like(self.own, logits)
        corrected = own[0] + own[1] * logits
        if self.mixing is not None:
            mixing = like(self.mixing, logits)
            corrected += own[2] * (sigmoid(logits) @ mixing[:-1] + mixing[-1])
        return scores_from_logits(corrected, self.sharpness)


def evidence(r: Array, prevalence: Array, best: Array, mean: Array, spread: Array) -> list[Array]:
    """Views of an output r that all rise with it, beside two that do not depend on it.

    `best`, `mean` and `spread` describe the outputs of r's row.
    """
    xp = namespace(r)
    return [
        xp.ones_like(prevalence),
        xp.log(prevalence / (1 - prevalence)),
        r,
        xp.sqrt(xp.clip(r, 0, None) + 0.003),
        r - best,
        _asinh((r - prevalence) * (3 / xp.sqrt(prevalence * (1 - prevalence)))),
        _asinh((r - mean) / spread),
    ]


def _asinh(x: Array) -> Array:
    """Several times quicker than NumPy's own, which most processors run one number at a time."""
    xp = namespace(x)
    return xp.copysign(xp.log(xp.abs(x) + xp.sqrt(x * x + 1)), x)


def row_profile(outputs: Array) -> tuple[Array, Array, Array]:
    xp, labels = namespace(outputs), outputs.shape[1]
    mean = xp.sum(outputs, axis=1, keepdims=True) / labels
    spread = xp.sqrt(xp.sum((outputs - mean) ** 2, axis=1, keepdims=True) / labels + 1e-4)
    return xp.max(outputs, axis=1, keepdims=True), mean, spread


def shared_logits(outputs: Array, prevalence: np.ndarray, shared: np.ndarray) -> Array:
    views = evidence(outputs, like(prevalence, outputs), *row_profile(outputs))
    return sum(float(factor) * view for factor, view in zip(shared, views, strict=True))


def scores_from_logits(logits: Array, sharpness: float | None) -> Scores:
    """The uncertainty is the share of a row's labels that a draw from its chances would miss."""
    xp = namespace(logits)
    if sharpness is None:
        chances = sigmoid(logits)
    else:
        chances = xp.exp(
            xp.clip(sharpness * (logits - xp.max(logits, axis=1, keepdims=True)), -80, 0)
        )
    chances = as_probabilities(chances, exclusive=sharpness is not None)
    return Scores(chances, 1 - xp.sum(chances * chances, axis=1) / xp.sum(chances, axis=1))
