"""Whether what `advise --try` gains holds on test rows: python -m benchmarks.advice [CASE...]

The advisor sees only the training rows.
"""

import os
import tempfile

import polars as pl

from benchmarks.datasets import public
from benchmarks.harness import Targets, chosen, timed
from multilat import AutoClassifier, NeuralClassifier, advise, evaluate
from multilat.insight.advice.records import spelled

POORLY_SET = {"learning_rate": 0.0001, "epochs": 3}
CASES = {
    "reuters": ("reuters21578", "default model", AutoClassifier(), "macro_f1"),
    "yeast": ("yeast", "default model", AutoClassifier(), "macro_f1"),
    "network": ("yeast", "poorly set network", NeuralClassifier(**POORLY_SET), "micro_f1"),
}
LEAST_GAIN = 0.005


def main():
    targets = Targets()
    for case in chosen(CASES):
        name, kind, model, goal = CASES[case]
        check(targets, f"{name}, {kind}", public(name), model, goal)
    targets.finish()


def check(targets, title, task, model, goal):
    def on_test(estimator):
        return evaluate(task.Y_test, estimator.predict(task.X_test))[goal]

    data = task.X, pl.DataFrame(task.Y, schema=task.names, orient="row")
    before = on_test(model.fit(*data))
    advice, seconds = timed(lambda: advise(model, goal, data=data), runs=1)
    found = max((one for one in advice.trial.attempts if not one.error), key=lambda one: one.gain)
    gain = on_test(advice.best) - before if advice.best else 0
    targets.figure(f"{title}: test {goal} before advice", before)
    targets.figure(f"{title}: largest gain over the folds", found.gain)
    targets.figure(f"{title}: the least that noise would not explain", found.needed)
    targets.at_least(f"{title}: test gain of the saved winner, 0 if none", gain, LEAST_GAIN)
    targets.figure(f"{title}: seconds to try the suggestions", seconds)
    if not advice.best and "method" not in found.changes:
        gain = on_test(model.set_params(**found.changes).fit(*data)) - before
        targets.figure(f"{title}: test gain of {spelled(found.changes)}, unconfirmed", gain)


if __name__ == "__main__":
    # An encoder that happens to be in the cache would be tried too, which takes minutes.
    with tempfile.TemporaryDirectory() as empty:
        os.environ["HF_HUB_CACHE"] = empty
        main()
