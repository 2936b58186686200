"""Calibrate a network's outputs on its validation rows."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from multilat.decoding.calibrating import Cells, calibrate
from multilat.decoding.scores import Readout, sigmoid
from multilat.labels.held_out import HeldOut
from multilat.models.sample import Sample
from multilat.neural.prediction import Platt

# For the intercept, the logit, the logit less the row's best, and the label's base rate.
_PRIOR = np.array([0.0, 1, 0, 0])
_LEAST = np.array([-np.inf, 0.05, 0, -np.inf])  # a higher logit never means a lower probability
_FIRMNESS = 4.0


def base_rates(learnt: Sample) -> np.ndarray:
    return (learnt.relative_weights @ learnt.mean_labels + 0.5) / (len(learnt) + 1)


def read_out(
    outputs: np.ndarray, held: Sample, rates: np.ndarray, are_logits: bool
) -> tuple[Readout, HeldOut]:
    """Shapes: outputs (held rows, labels). So few numbers are fitted that they do not flatter."""
    truth, weights, exclusive = held.mean_labels, held.capped_weights, held.labels.exclusive
    readout: Readout
    if are_logits:
        readout = (_for_classes if exclusive else _for_labels)(outputs, truth, weights, rates)
        scores = readout(outputs)
    else:
        readout, scores = calibrate(outputs, truth, weights, exclusive)
    return readout, held.held_out(scores, "a validation split")


def uncalibrated(learnt: Sample) -> tuple[Readout, HeldOut]:
    """The plain sigmoid or softmax, for a fit that set no rows aside."""
    labels = len(learnt.labels.names)
    nothing = HeldOut(learnt.rows[:0], learnt.truth[:0], np.empty((0, labels)), np.empty(0), "none")
    return Platt(1.0, 0.0, np.zeros(labels), learnt.labels.exclusive), nothing


def _for_labels(
    logits: np.ndarray, truth: sparse.csr_array, weights: np.ndarray, rates: np.ndarray
) -> Platt:
    cells, base = Cells.draw(sigmoid(logits), truth, weights), np.log(rates / (1 - rates))
    logit = logits[cells.rows, cells.labels]
    views = [np.ones_like(logit), logit, logit - logits.max(axis=1)[cells.rows], base[cells.labels]]
    level, slope, rivalry, pull = cells.regression(views, _PRIOR, _LEAST).solve(tolerance=0.01)[0]
    return Platt(float(slope), float(rivalry), level + pull * base, exclusive=False)


def _for_classes(
    logits: np.ndarray, truth: sparse.csr_array, weights: np.ndarray, rates: np.ndarray
) -> Platt:
    """A temperature, and a pull towards the base rates."""
    logits, true, base = logits.astype(np.float64), truth.toarray(), np.log(rates)

    def cost(factors: np.ndarray) -> tuple[float, np.ndarray]:
        logs, offsets = log_softmax(factors[0] * logits + factors[1] * base, 1), factors - [1, 0]
        errors = (np.exp(logs) - true) * weights[:, None]
        slopes = np.array([np.vdot(errors, logits), errors.sum(axis=0) @ base])
        loss = _FIRMNESS * offsets @ offsets / 2 - weights @ (true * logs).sum(axis=1)
        return loss, slopes + _FIRMNESS * offsets

    slope, pull = minimize(cost, [1, 0], jac=True, bounds=[(_LEAST[1], None), (None, None)]).x
    return Platt(float(slope), 0.0, pull * base, exclusive=True)
