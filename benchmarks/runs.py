"""Time one method on one task in a process of its own, and score its answers on the test rows."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import clone

from benchmarks.harness import in_fresh_process, record, timed
from multilat import evaluate
from multilat.decoding.scores import Scores
from multilat.linalg.arrays import densify
from tests.direct_mlm import ranking_loss_and_lrap

_SHOWN = ("lrap", "micro_f1", "macro_f1", "log_loss")
# Nobody is timed importing their library, nor charged memory for another's.
_LIBRARIES = {
    "NeuralClassifier": "multilat.neural.loop",
    "label_tree": "napkinxc.models",
    "libmultilabel": "libmultilabel.linear",
    "tutorial_loop": "torch",
    "xgboost": "xgboost",
}


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float
    metrics: dict[str, float]
    estimator: Any = None


def run_peer(name, peer, task):
    (results, seconds), peak = in_fresh_process(_time_peer, peer, task)
    return reported(name, peer.__name__, Run(seconds, peak, measure(task, *results)))


def run_ours(name, estimator, task, job=None):
    (results, seconds, fitted), peak = in_fresh_process(_time_ours, job or answers, estimator, task)
    return reported(name, repr(estimator), Run(seconds, peak, measure(task, *results), fitted))


def _time_peer(peer, task):
    import_module(_LIBRARIES.get(peer.__name__, "sklearn"))
    return timed(lambda: peer(task))


def _time_ours(job, estimator, task):
    import_module(_LIBRARIES.get(type(estimator).__name__, "sklearn"))
    fitted = estimator

    def fit_afresh():
        nonlocal fitted
        fitted = clone(estimator)  # so that the last run's model does not add to this one's peak
        return job(fitted, task)

    return *timed(fit_afresh), fitted


def answers(estimator, task):
    """Fit, then give the test rows' scores and labels, as the peers do."""
    model = estimator.fit(task.X, task.Y).model_
    scores = Scores.join(model.map_scores(task.X_test, lambda block: block))
    return scores.probabilities, densify(model.decode(model.choose(scores)))


def measure(task, scores, chosen):
    """Ranking loss and LRAP follow the literature: see `ranking_loss_and_lrap`."""
    if task.Y.ndim == 1:
        return {"accuracy": np.mean(chosen == task.Y_test)}
    loss, lrap = ranking_loss_and_lrap(task.Y_test, scores)
    return evaluate(task.Y_test, chosen, scores) | {"ranking_loss": loss, "lrap": lrap}


def reported(name, method, run):
    shown = {key: run.metrics[key] for key in _SHOWN if key in run.metrics} or run.metrics
    figures = ", ".join(f"{key} {value:.4f}" for key, value in shown.items())
    print(
        f"     {name}, {method}: {run.seconds:.3f} s, {run.gigabytes:.2f} GB, {figures}", flush=True
    )
    is_ours = "Classifier(" in method
    record(data=name, method=method, ours=is_ours, seconds=run.seconds, gb=run.gigabytes, **shown)
    return run
