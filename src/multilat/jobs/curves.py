"""Curves that describe any fit, from its diagnostics."""

import numpy as np
from scipy import sparse

from multilat.decoding.power_search import POWERS
from multilat.labels.held_out import HeldOut
from multilat.models.estimate import has_estimate
from multilat.models.model import Model

Curve = dict[str, np.ndarray]  # the first entry is the horizontal axis

_THRESHOLDS = np.linspace(0.02, 0.98, 49)


def curves_of(model: Model) -> dict[str, Curve]:
    if model.diagnostics is None or not has_estimate(model):
        return {}
    curves = {
        "decision": _by_threshold(model.diagnostics.held_out),
        "tuning": tuning_curve(model.diagnostics.details),
    }
    return {title: curve for title, curve in curves.items() if curve}


def tuning_curve(details: dict[str, np.ndarray]) -> Curve:
    """Empty unless the fit searched along one setting."""
    if "ranking_losses" in details:
        return {"power": POWERS, "ranking_loss": details["ranking_losses"]}
    if "penalties" in details:
        return {"alpha": details["penalties"], "squared_error": details["errors"]}
    return {}


def _by_threshold(held_out: HeldOut) -> Curve:
    """Over all labels together."""

    def reaching(scores: np.ndarray | sparse.csr_array) -> np.ndarray:
        cells = sparse.coo_array(scores)
        edges = np.append(_THRESHOLDS, np.inf)
        counts, _ = np.histogram(cells.data, edges, weights=held_out.weights[cells.coords[0]])
        return counts[::-1].cumsum()[::-1]

    given, found = reaching(held_out.scores), reaching(held_out.truth.multiply(held_out.scores))
    true = max((held_out.weights @ held_out.truth).sum(), 1e-300)
    return {
        "threshold": _THRESHOLDS,
        "precision": found / np.maximum(given, 1e-300),
        "recall": found / true,
        "micro_f1": 2 * found / (given + true),
    }
