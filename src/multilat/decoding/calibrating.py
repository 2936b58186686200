"""Fit a `Calibration` to held-out regression outputs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from multilat.decoding.calibration import (
    Calibration,
    evidence,
    row_profile,
    scores_from_logits,
    shared_logits,
)
from multilat.decoding.logistic import Logistic
from multilat.decoding.scores import Scores, sigmoid
from multilat.linalg.blocks import CACHE_BYTES, blocks_of, fill, map_blocks, row_blocks
from multilat.linalg.inverse import Inverse
from multilat.linalg.products import lower_gram, product, transposed_product

_FREE = -np.inf
# For each of the evidence: what few rows fall back on, and the least that it may count.
# The bounds keep a higher output from ever meaning a lower probability.
_SHARED_PRIOR = np.array([-2.5, 0.3, 2.0, 2.0, 1.0, 0.3, 0.3])
_SHARED_LEAST = np.array([_FREE, _FREE, 0.1, 0, 0, 0, 0])
_OWN_FIRMNESS = np.array([5.0, 25.0, 1.0])
_OWN_LEAST = np.array([_FREE, 0.2, 0])
_MIXING_PENALTY = 30.0
_MOST_MIXED_LABELS = 1024
_LEAST_MIXING_GAIN = 3.0  # in log-likelihood; chance gives this much once in a hundred fits
_CELLS = 20_000


@dataclass(frozen=True)
class Cells:
    """A weighted sample of (row, label) pairs, which mostly skips the clear negatives."""

    rows: np.ndarray
    labels: np.ndarray
    truth: np.ndarray
    weights: np.ndarray

    @classmethod
    def draw(cls, outputs: np.ndarray, truth: sparse.csr_array, weights: np.ndarray) -> "Cells":
        positives = float(truth.sum())
        floor = positives / outputs.size / 2 + 1e-9
        blocks = blocks_of(outputs, 4 * CACHE_BYTES)
        # A pair's chance follows its truth plus its output plus the floor.
        total = sum(map_blocks(lambda rows: float(np.clip(outputs[rows], 0, 1).sum()), blocks))
        rate = _CELLS / (total + positives + floor * outputs.size)

        def draw(rows: slice) -> tuple[np.ndarray, ...]:
            true = truth[rows].toarray()
            chance = np.clip(outputs[rows], 0, 1)
            chance += true
            chance += floor
            chance *= rate if outputs.size > _CELLS else np.inf
            drawn = np.random.default_rng(rows.start).random(chance.shape) < chance
            row, label = np.divmod(np.flatnonzero(drawn), chance.shape[1])
            weight = weights[rows][row] / np.minimum(chance[row, label], 1)
            return row + rows.start, label, true[row, label], weight

        return cls(*map(np.concatenate, zip(*map_blocks(draw, blocks), strict=True)))

    def regression(
        self, features: list[np.ndarray], prior: np.ndarray, least: np.ndarray
    ) -> Logistic:
        stacked = np.array(features, dtype=np.float64)[None]
        return Logistic(stacked, self.truth, self.weights, prior, np.ones(len(prior)), least)


def calibrate(
    outputs: np.ndarray, truth: sparse.csr_array, weights: np.ndarray, exclusive: bool
) -> tuple[Calibration, Scores]:
    """The calibration, and its probabilities for these rows with each one's own pull taken out.

    Shapes: outputs and truth (rows, labels), truth being each row's mean over its copies;
    weights (rows,), with mean about 1. Overwrites the outputs.
    """
    prevalence = (weights @ truth + 0.5) / (weights.sum() + 1)
    truth = truth.astype(outputs.dtype)
    cells = Cells.draw(outputs, truth, weights)
    profiles = map_blocks(lambda rows: np.hstack(row_profile(outputs[rows])), blocks_of(outputs))
    profile = np.concatenate(profiles)[cells.rows].T
    views = evidence(outputs[cells.rows, cells.labels], prevalence[cells.labels], *profile)
    shared = cells.regression(views, _SHARED_PRIOR, _SHARED_LEAST).solve(tolerance=0.1)[0]
    logits = fill(outputs, lambda rows: shared_logits(outputs[rows], prevalence, shared))

    mixing, hints, trust = None, None, 0.0
    if 2 < truth.shape[1] <= _MOST_MIXED_LABELS:
        mixing, hints = _mix_labels(logits, truth, weights)
        trust = _trust_in_hints(cells, logits, hints)
        if not trust:
            mixing = hints = None
    own = _correct_each_label(logits, hints, trust, truth.tocsc(), weights, prevalence)
    sharpness = _sharpness(logits, truth, weights) if exclusive else None

    uncertainty = np.empty(len(logits), dtype=logits.dtype)

    def finish(rows: slice) -> np.ndarray:
        scores = scores_from_logits(logits[rows], sharpness)
        uncertainty[rows] = scores.uncertainty
        return scores.probabilities

    calibration = Calibration(prevalence, shared, mixing, own, sharpness)
    return calibration, Scores(fill(logits, finish), uncertainty)


def _mix_labels(
    logits: np.ndarray, truth: sparse.csr_array, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression of each label's error on all the probabilities, and its held-out hints."""
    roots = np.sqrt(weights, dtype=logits.dtype)[:, None]
    chances = np.ones((len(logits), logits.shape[1] + 1), dtype=logits.dtype)
    fill(chances[:, :-1], lambda rows: sigmoid(logits[rows]))
    chances *= roots
    truth = (truth * roots).tocsr()
    gram = np.tril(lower_gram(chances))
    gram += np.tril(gram, -1).T
    inverse = Inverse.of(gram.copy, _MIXING_PENALTY)
    # The errors are truth − chances, so their product with the chances needs no dense pass.
    mixing = inverse.times(transposed_product(chances, truth) - gram[:, :-1])
    fitted = product(chances, mixing)
    leverage = np.minimum(inverse.quadratic(chances), 0.99)[:, None]
    scale = 1 / ((1 - leverage) * roots)

    def held_out(rows: slice) -> np.ndarray:
        errors = truth[rows].toarray() - chances[rows, :-1]
        return (fitted[rows] - leverage[rows] * errors) * scale[rows]

    return mixing, fill(fitted, held_out)


def _trust_in_hints(cells: Cells, logits: np.ndarray, hints: np.ndarray) -> float:
    """The hints' coefficient, or 0 where they bring no clear gain."""
    logit, hint = logits[cells.rows, cells.labels], hints[cells.rows, cells.labels]
    regression = cells.regression(
        [np.ones_like(logit), logit, hint], np.array([0, 1, 0]), _OWN_LEAST
    )
    trust = float(regression.solve(tolerance=0.1)[0, 2])
    chances = sigmoid(logit)
    gain = trust**2 * np.sum(cells.weights * chances * (1 - chances) * hint**2) / 2
    return trust if gain > _LEAST_MIXING_GAIN else 0.0


def _correct_each_label(
    logits: np.ndarray,
    hints: np.ndarray | None,
    trust: float,
    truth: sparse.csc_array,
    weights: np.ndarray,
    prevalence: np.ndarray,
) -> np.ndarray:
    """Each label's own coefficients. Replaces the logits by corrected, held-out ones."""
    count = 2 if hints is None else 3
    own = np.zeros((3, logits.shape[1]))
    row_weights = weights.astype(logits.dtype)

    def correct(labels: slice) -> None:
        # Turning about the label's base rate keeps its slope from moving its level.
        pivot = np.log(prevalence[labels] / (1 - prevalence[labels]))
        features = np.ones((len(pivot), count, len(logits)), dtype=logits.dtype)
        features[:, 1] = logits[:, labels].T
        features[:, 1] -= pivot[:, None]
        if hints is not None:
            features[:, 2] = hints[:, labels].T
        prior = np.column_stack([pivot, np.ones_like(pivot), np.full_like(pivot, trust)])[:, :count]
        true = truth[:, labels].T.toarray()
        regression = Logistic(
            features, true, row_weights, prior, _OWN_FIRMNESS[:count], _OWN_LEAST[:count]
        )
        coefficients = regression.solve(tolerance=0.5)
        logits[:, labels] = regression.held_out_logits(coefficients).T
        own[:count, labels] = coefficients.T
        own[0, labels] -= coefficients[:, 1] * pivot

    map_blocks(correct, row_blocks(logits.shape[1], len(logits) * logits.itemsize, CACHE_BYTES))
    return own


def _sharpness(logits: np.ndarray, truth: sparse.csr_array, weights: np.ndarray) -> float:
    """The factor on the logits that gives the softmax its least loss, found by bisection."""
    rows = slice(max(500_000 // logits.shape[1], 500))
    logits, true, weights = logits[rows].astype(np.float64), truth[rows].toarray(), weights[rows]
    usual = 1 - 1 / logits.shape[1]  # two classes' logits are opposites, so each counts half
    low, high = usual / 4, usual * 4
    for _ in range(10):
        middle = (low * high) ** 0.5
        slope = weights @ np.sum((softmax(middle * logits, axis=1) - true) * logits, axis=1)
        low, high = (low, middle) if slope + 10 * (middle - usual) > 0 else (middle, high)
    return (low * high) ** 0.5
