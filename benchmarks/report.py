"""A report's time and size, and its bootstrap beside SciPy's: python -m benchmarks.report"""

import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse, stats
from sklearn.metrics import f1_score

from benchmarks.harness import Targets, chosen, timed
from multilat import AutoClassifier, report
from multilat.insight.report.intervals import bootstrap

PEER_DRAWS = 10  # of the 1,000, whose time is in proportion
SHAPES = {"few": (2_000, 14), "wide": (13_000, 983), "long": (100_000, 30)}


def generated(rows, labels):
    """Labels with a long tail, which the features partly explain."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 16)).astype(np.float32)
    signal = X @ random.normal(size=(16, labels)) / 4 + random.normal(size=(rows, labels)) / 2
    return X, sparse.csr_array(signal > np.log(np.arange(labels) + 3) / 2.5)


def peer_seconds(truth, given):
    def f1(rows):
        averages = ("micro", "macro")
        return [f1_score(truth[rows], given[rows], average=a, zero_division=0) for a in averages]

    rows = (np.arange(truth.shape[0]),)
    settings = {"n_resamples": PEER_DRAWS, "method": "percentile", "vectorized": False, "rng": 0}
    return timed(lambda: stats.bootstrap(rows, f1, **settings), runs=1)[1] * 1000 / PEER_DRAWS


def measure(name, targets, folder):
    X, Y = generated(*SHAPES[name])
    model = AutoClassifier(route="iterative", effort="fast").fit(X, Y)
    held = model.held_out_
    name = f"{len(held.rows):,} held-out rows, {Y.shape[1]} labels"
    _, estimating = timed(model.estimate)
    _, reporting = timed(lambda: report(model, output=folder / "report.html"))
    targets.figure(f"{name}: report, seconds", reporting)
    targets.figure(f"{name}: the metrics alone, seconds", estimating)
    targets.at_most(f"{name}: page, kB", (folder / "report.html").stat().st_size / 1e3, 300)

    given = sparse.csr_array(model.predict(X)) != 0
    _, ours = timed(lambda: bootstrap(np.arange(len(X)), Y, given, exclusive=False))
    name = f"{len(X):,} rows, {Y.shape[1]} labels"
    targets.figure(f"{name}: bootstrap, seconds", ours)
    targets.at_least(f"{name}: bootstrap speed-up over SciPy", peer_seconds(Y, given) / ours, 2)


if __name__ == "__main__":
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen(SHAPES):
            measure(name, targets, Path(folder))
    targets.finish()
