"""The neural model's targets: python -m benchmarks.neural [PART...]"""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.base import clone

from benchmarks import peers
from benchmarks.datasets import Task, public
from benchmarks.harness import Targets, chosen, timed
from benchmarks.runs import answers, measure, run_ours, run_peer
from multilat import NeuralClassifier, load

TUNED_ROWS = 3000


def mnist(targets):
    """Like the peer, the preset scores the test rows after every epoch."""
    task, tutorial = public("mnist"), NeuralClassifier("tutorial")
    NeuralClassifier(epochs=1).fit(task.X[:100], task.Y[:100])  # nobody is timed importing PyTorch
    peer = run_peer("mnist", peers.tutorial_loop, task)
    test = task.X_test, task.Y_test
    accuracy, seconds = timed(lambda: tutorial.fit(task.X, task.Y, test=test).score(*test))
    print(f"     mnist, {tutorial!r}: {seconds:.3f} s")
    targets.at_least("mnist, tutorial: accuracy", accuracy, 0.974)
    targets.at_least("mnist, tutorial: speed-up", peer.seconds / seconds, 3)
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
        print(f"     {name}: {before[name]:.4f} frozen, {after[name]:.4f} tuned")
    merits = [
        row["encoder_validation_micro_ap"] for row in tuned.history_ if "encoder_epoch" in row
    ]
    print(f"     linear head's validation micro-AP by epoch: {np.round(merits, 4)}")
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
