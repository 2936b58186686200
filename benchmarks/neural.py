"""The neural model's targets: python -m benchmarks.neural [PART...]"""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.base import clone

from benchmarks import peers
from benchmarks.datasets import Task, public
from benchmarks.harness import Targets, chosen
from benchmarks.runs import answers, measure, run_ours, run_peer
from multilat import NeuralClassifier, load

TUNED_ROWS = 3000


def watching_the_test_rows(estimator, task):
    """Like the peer, the preset scores the test rows after every epoch."""
    scores = estimator.fit(task.X, task.Y, test=(task.X_test, task.Y_test)).predict_proba(
        task.X_test
    )
    return scores, scores.argmax(axis=1)


def mnist(targets):
    task = public("mnist")
    peer = run_peer("mnist", peers.tutorial_loop, task)
    preset = run_ours("mnist", NeuralClassifier("tutorial"), task, watching_the_test_rows)
    targets.at_least("mnist, tutorial: accuracy", preset.metrics["accuracy"], 0.974)
    targets.at_least("mnist, tutorial: speed-up", peer.seconds / preset.seconds, 3)
    ours = run_ours("mnist", NeuralClassifier(), task)
    targets.at_least("mnist, defaults: accuracy", ours.metrics["accuracy"], 0.982)
    targets.at_least("mnist, defaults: speed-up", peer.seconds / ours.seconds, 7)


def reuters(targets):
    ours = run_ours("reuters21578", NeuralClassifier(), public("reuters21578"))
    targets.at_least("reuters21578, defaults: micro_f1", ours.metrics["micro_f1"], 0.875)


def precision(targets):
    """The default must be the quickest."""
    task, seconds = public("yeast"), {}
    for name in ("auto", "bfloat16", "float16"):
        model = NeuralClassifier(precision=name, epochs=3)
        seconds[name] = run_ours("yeast", model, task).seconds
    targets.at_most(
        "yeast: auto against the quickest", seconds["auto"] / min(seconds.values()), 1.1
    )


def finetune(targets):
    """Two epochs on the first rows of GoEmotions, against the same fit with a frozen encoder."""
    from benchmarks.encoders import MINILM

    task = Task(*(part[:TUNED_ROWS] for part in vars(public("goemotions")).values()))
    frozen = NeuralClassifier(encoder=MINILM)
    tuned = clone(frozen).set_params(finetune=True, epochs=2)
    results = [answers(model, task) for model in (frozen, tuned)]
    before, after = (measure(task, *result) for result in results)
    for name in ("micro_f1", "macro_f1", "mean_ap"):
        targets.figure(f"goemotions, frozen encoder: {name}", before[name])
        targets.figure(f"goemotions, fine-tuned: {name}", after[name])
    targets.at_least("goemotions: micro_f1 gained", after["micro_f1"] - before["micro_f1"], 0.01)
    with tempfile.TemporaryDirectory() as folder:
        tuned.save(path := Path(folder) / "model")
        change = np.abs(load(path).predict_proba(task.X_test[:200]) - results[1][0][:200]).max()
    targets.at_most("goemotions: change on reloading", change, 1e-4)


PARTS = {"mnist": mnist, "reuters21578": reuters, "precision": precision, "finetune": finetune}


def main():
    targets = Targets()
    for name in chosen(PARTS):
        PARTS[name](targets)
    targets.finish()


if __name__ == "__main__":
    main()
