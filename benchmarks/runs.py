"""Time one method on one task, and score its answers on the test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.datasets import public
from benchmarks.harness import in_fresh_process, timed
from multilat import evaluate
from multilat.decoding.scores import Scores
from multilat.linalg.arrays import densify
from tests.direct_mlm import ranking_loss_and_lrap

_SHOWN = ("lrap", "micro_f1", "macro_f1", "log_loss")


@dataclass(frozen=True)
class Run:
    seconds: float
    metrics: dict[str, float]
    estimator: Any = None


def run_peer(name, peer, task):
    (scores, chosen), seconds = timed(lambda: peer(task))
    return _reported(f"{name}, {peer.__name__}", Run(seconds, measure(task, scores, chosen)))


def run_ours(name, estimator, task):
    (scores, chosen), seconds = timed(lambda: answers(estimator, task), runs=5)
    run = Run(seconds, measure(task, scores, chosen), estimator)
    return _reported(f"{name}, {estimator!r}", run)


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


def peak_memory(name, estimator):
    """In GB, of a new process that reads a public set, fits and predicts."""
    return in_fresh_process(_read_and_answer, name, estimator)[1]


def _read_and_answer(name, estimator):
    answers(estimator, public(name))


def _reported(title, run):
    shown = [key for key in _SHOWN if key in run.metrics] or list(run.metrics)
    figures = ", ".join(f"{key} {run.metrics[key]:.4f}" for key in shown)
    print(f"     {title}: {run.seconds:.3f} s, {figures}", flush=True)
    return run
