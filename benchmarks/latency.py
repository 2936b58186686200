"""The time to predict one row from Python, against scikit-learn's one-vs-rest pipeline.

python -m benchmarks.latency
"""

import time

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.datasets import public
from benchmarks.harness import Targets
from benchmarks.peers import one_vs_rest, tf_idf
from multilat import AutoClassifier

ROWS = 200


def median_milliseconds(model, X):
    times = []
    for row in range(ROWS):
        start = time.perf_counter()
        model.predict(X[row : row + 1])
        times.append(time.perf_counter() - start)
    return 1000 * np.median(times)


def main():
    targets = Targets()
    for name in ("yeast", "reuters21578"):
        task = public(name)
        features = tf_idf(task.X) if isinstance(task.X, list) else StandardScaler()
        ours, theirs = (
            median_milliseconds(model.fit(task.X, task.Y), task.X_test)
            for model in (AutoClassifier(), make_pipeline(features, one_vs_rest()))
        )
        targets.figure(f"{name}, multilat: ms", ours)
        targets.figure(f"{name}, scikit-learn: ms", theirs)
        targets.at_least(f"{name}, times faster on one row", theirs / ours, 1)
    targets.finish()


if __name__ == "__main__":
    main()
