"""The default model on many rows and many labels: python -m benchmarks.scale [PART...]"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.datasets import Task, long_tailed, nonlinear, public
from benchmarks.harness import Targets, chosen, in_fresh_process, timed
from benchmarks.peers import label_tree, tuned_logistic, tutorial_loop, xgboost
from benchmarks.runs import Run, reported, run_ours, run_peer
from multilat import AutoClassifier, MLMClassifier, evaluate
from multilat.data.shards import open_shards
from tests.direct_mlm import ranking_loss_and_lrap

_SHARD_ROWS = 100_000


def against(name, peer, speed_up, targets, **figures):
    task = public(name)
    ours = run_ours(name, AutoClassifier(), task)
    for key, wanted in figures.items():
        targets.at_least(f"{name}: {key}", ours.metrics[key], wanted)
    if task.Y.ndim > 1:
        estimate = ours.estimator.estimate().metrics["micro_f1"]
        targets.figure(f"{name}: micro_f1 as estimated, with no test rows", estimate)
    theirs = run_peer(name, peer, task)
    targets.at_least(f"{name}: speed-up", theirs.seconds / ours.seconds, speed_up)
    return task


def delicious(targets):
    against("delicious", xgboost, 4, targets, lrap=0.408, micro_f1=0.412)


def tmc(targets):
    against("tmc2007-500", tuned_logistic, 4, targets, lrap=0.775, micro_f1=0.650)


def mnist(targets):
    task = against("mnist", tutorial_loop, 7, targets, accuracy=0.981)
    best = run_ours("mnist", AutoClassifier(effort="best"), task)
    targets.at_least("mnist: accuracy at best effort", best.metrics["accuracy"], 0.985)


def fast(targets):
    for name in ("bibtex", "delicious"):
        task = public(name)
        ours = run_ours(name, AutoClassifier(effort="fast"), task)
        tree = run_peer(name, label_tree, task)
        targets.at_least(f"{name}: lrap at fast effort", ours.metrics["lrap"], tree.metrics["lrap"])
        targets.at_least(f"{name}: speed-up at fast effort", tree.seconds / ours.seconds, 1)


def million(targets):
    """Streamed from Parquet shards. XGBoost gets the same rows in memory."""
    shards = [nonlinear(_SHARD_ROWS, seed) for seed in range(1, 11)]
    task = Task(*map(np.vstack, zip(*shards, strict=True)), *nonlinear(10_000, seed=0))
    with tempfile.TemporaryDirectory() as folder:
        for index, (X, Y) in enumerate(shards):
            frames = [
                pl.DataFrame(M, [f"{n}{i}" for i in range(100)]) for n, M in [("x", X), ("y", Y)]
            ]
            pl.concat(frames, how="horizontal").write_parquet(Path(folder, f"{index}.parquet"))
        _, tenth, _ = streamed(AutoClassifier(), Path(folder, "0.parquet"), task)
        scores, seconds, peak = streamed(AutoClassifier(), Path(folder), task)
        streamed(MLMClassifier(references=1000), Path(folder), task)
    targets.at_most("a million rows: peak memory, GB", peak, 3)
    targets.at_most("a million rows: time over that of 100,000", seconds / tenth, 11)

    # XGBoost grows separate trees for each label, so a fifth of them takes a fifth of its time.
    some = slice(None, None, 5)
    fifth = replace(task, Y=task.Y[:, some], Y_test=task.Y_test[:, some])
    theirs = run_peer("1,000,000 rows, every fifth label", xgboost, fifth)
    lrap = ranking_loss_and_lrap(fifth.Y_test, scores[:, some])[1]
    targets.at_least("a million rows: lrap on those labels", lrap, theirs.metrics["lrap"])
    targets.at_least("a million rows: speed-up", 5 * theirs.seconds / seconds, 2)


def streamed(estimator, path, task):
    (scores, seconds), peak = in_fresh_process(_stream, estimator, path, task.X_test)
    lrap = ranking_loss_and_lrap(task.Y_test, scores)[1]
    source = "100,000 rows" if path.is_file() else "1,000,000 rows"
    reported(source, repr(estimator), Run(seconds, peak, {"lrap": lrap}))
    return scores, seconds, peak


def _stream(estimator, path, X_test):
    return timed(lambda: estimator.fit(open_shards(path, "y*")).predict_proba(X_test), runs=1)


def labels(targets):
    (metrics, seconds), peak = in_fresh_process(_many_labels)
    targets.figure("10,000 labels: seconds", seconds)
    targets.figure("10,000 labels: precision at 1", metrics["precision_at_1"])
    targets.at_most("10,000 labels: peak memory, GB", peak, 8)


def _many_labels():
    task = Task(*long_tailed(200_000, seed=1), *long_tailed(10_000, seed=0))
    model = AutoClassifier()
    best, seconds = timed(lambda: model.fit(task.X, task.Y).predict_top_k(task.X_test), runs=1)
    return evaluate(task.Y_test, best > 0.5, best), seconds


def main():
    parts = {part.__name__: part for part in (delicious, tmc, mnist, fast, million, labels)}
    targets = Targets()
    for name in chosen(parts):
        parts[name](targets)
    targets.finish()


if __name__ == "__main__":
    main()
