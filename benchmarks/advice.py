"""Whether what `advise --try` gains holds on test rows: python -m benchmarks.advice [CASE...]

The advisor sees only the training rows.
"""

import os
import tempfile

from benchmarks.datasets import public
from benchmarks.harness import Targets, chosen, timed
from multilat import AutoClassifier, NeuralClassifier, advise, evaluate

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

    before = on_test(model.fit(task.X, task.Y))
    advice, seconds = timed(lambda: advise(model, goal, data=(task.X, task.Y)), runs=1)
    found = max(attempt.gain for attempt in advice.trial.attempts if attempt.gain is not None)
    gain = on_test(advice.best) - before if advice.best else 0
    targets.figure(f"{title}: test {goal} before advice", before)
    targets.figure(f"{title}: largest gain over the folds", found)
    targets.at_least(f"{title}: test gain of the saved winner, 0 if none", gain, LEAST_GAIN)
    targets.figure(f"{title}: seconds to try the suggestions", seconds)
    if not advice.best:
        for rule in (one.changes for one in advice.suggestions if one.gain is not None):
            gain = on_test(model.set_params(**rule)) - before
            targets.figure(f"{title}: test gain of the suggested thresholds, unconfirmed", gain)


if __name__ == "__main__":
    # An encoder that happens to be in the cache would be tried too, which takes minutes.
    with tempfile.TemporaryDirectory() as empty:
        os.environ["HF_HUB_CACHE"] = empty
        main()
