import os
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

from multilat import AutoClassifier, MultilatError
from multilat.progress import listening
from tests.scale.tasks import dense_task, make, sparse_task

BUDGET = 200e6
STREAMED_FIT = """
import re, sys, threading, time
from pathlib import Path
from multilat import AutoClassifier
from multilat.jobs.training_files import open_training

def allocated():  # without the file's mapped pages, which the system can drop at any time
    return 1024 * int(re.search(r"RssAnon:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

def watch():
    while True:
        sizes.append(allocated())
        time.sleep(0.005)

sizes = [allocated()]
threading.Thread(target=watch, daemon=True).start()
model = AutoClassifier(effort="fast", memory="240MB").fit(open_training(sys.argv[1], "240MB"))
print(model.summary_["rows"], *(size - sizes[0] for size in sizes))
"""


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("method", "settings", "task"),
    [
        ("exact", {"effort": "fast"}, (5500, 20, 20)),
        ("landmarks", {}, (40_000, 100, 300)),
        ("hinge", {}, (16_000, 100, 10)),
        ("ml-mlm", {}, (2300, 20, 9)),
        ("ml-mlm", {"references": 800}, (15_000, 20, 9)),
        ("correlation-ridge", {"references": 600}, (5500, 20, 9)),
    ],
    ids=str,
)
def test_peak_memory_stays_within_a_budget_that_the_task_strains(method, settings, task):
    X, y = dense_task(*task)
    model = make(method, memory=BUDGET, **settings)
    assert BUDGET / 4 < peak_bytes(lambda: model.fit(X, y).estimate()) < BUDGET


def test_a_few_very_wide_rows_stay_within_the_budget():
    X = np.random.default_rng(0).normal(size=(80, 30_000)).astype(np.float32)
    assert peak_bytes(lambda: AutoClassifier(memory=BUDGET).fit(X, X[:, 0] > 0)) < BUDGET


def test_the_route_gives_way_to_the_budget():
    model = AutoClassifier(memory=BUDGET)
    X, y = dense_task(8000)  # 256 MB to solve exactly
    assert peak_bytes(lambda: model.fit(X, y)) < BUDGET
    assert model.summary_["route"] == "landmarks"


@pytest.mark.parametrize("method", ["exact", "landmarks", "iterative", "ml-mlm-references"])
def test_sparse_rows_stay_sparse(method):
    X, y = sparse_task(1500, 100_000, 20)  # 600 MB as a dense table
    model = make(method, memory=BUDGET)
    assert peak_bytes(lambda: model.fit(X, y).predict(X)) < BUDGET
    assert sparse.issparse(model.predict(X[:5]))


def test_thousands_of_labels_never_make_a_whole_table_of_scores():
    X, y = sparse_task(12_000, 8000, 5000)  # 240 MB of scores
    model = AutoClassifier(effort="fast", memory=BUDGET)
    assert peak_bytes(lambda: model.fit(X, y).estimate()) < BUDGET
    assert model.summary_["route"] == "iterative"
    with threadpool_limits(1):  # each thread has a block of its own
        assert peak_bytes(lambda: model.predict_top_k(X, 5)) < BUDGET / 2

    X, y = sparse_task(300, 8000, 5000, seed=1)
    best, every = model.predict_top_k(X, 5), model.predict_proba(X)
    np.testing.assert_allclose(np.sort(best.data.reshape(-1, 5)), np.sort(every)[:, -5:], atol=1e-5)
    assert best.sign().multiply(y).sum() > 0.5 * y.sum()


def test_many_held_out_scores_are_kept_as_each_rows_best(monkeypatch):
    X, y = sparse_task(400, 500, 300)
    whole = make("exact").fit(X, y)
    monkeypatch.setattr("multilat.models.sample._MOST_DENSE_SCORES", 1000)
    bounded = make("exact").fit(X, y)
    scores, expected = bounded.held_out_scores_, np.sort(whole.held_out_scores_)[:, -100:]
    np.testing.assert_allclose(np.sort(scores.data.reshape(400, 100)), expected, atol=1e-6)
    np.testing.assert_allclose(bounded.thresholds_, whole.thresholds_, atol=1e-3)


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads Linux's figures")
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_larger_than_the_budget_streams_within_it(tmp_path, suffix):
    X, y = dense_task(320_000, 100, 3)
    frame = pl.DataFrame(X).hstack(pl.DataFrame(y, ["y1", "y2", "y3"]))
    path = tmp_path / f"rows.{suffix}"
    if suffix == "csv":
        frame.write_csv(path)
    else:
        frame.write_parquet(path, compression="uncompressed", row_group_size=len(frame))
    # Left alone, Polars keeps what it has freed for a second, which is more on a quicker machine.
    polars = {"POLARS_MAX_THREADS": "2", "_RJEM_MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0"}
    command = [sys.executable, "-c", STREAMED_FIT, path]
    rows, *sizes = map(int, subprocess.check_output(command, env=os.environ | polars).split())
    # Now and then it holds a whole row group for a moment, and here that is the whole file.
    growth = np.quantile(sizes, 0.9) if suffix == "parquet" else max(sizes)
    path.unlink()
    assert rows == len(X)
    assert 20e6 < growth < 240e6 < X.nbytes


@pytest.mark.parametrize(
    ("method", "settings", "remedy"),
    [
        ("exact", {}, "Leave the route"),
        ("ml-mlm", {}, "--references 2000"),
        ("ml-mlm", {"references": 8000}, "fewer references"),
        ("correlation-ridge", {"references": 4000}, "fewer references"),
    ],
    ids=str,
)
def test_a_job_that_cannot_fit_is_refused_before_it_starts(method, settings, remedy):
    stages = set()
    with (
        listening(lambda stage, *_: stages.add(stage)),
        pytest.raises(MultilatError, match=rf"budget is 200 MB.*{remedy}") as refusal,
    ):
        make(method, memory=BUDGET, **settings).fit(*dense_task(12_000))
    assert stages <= {"Surveying the rows", "Encoding the columns"}
    assert re.search(r"needs [\d.,]+ [MG]B", str(refusal.value))


def test_the_size_that_a_refusal_names_is_enough():
    X, y = dense_task(3300)
    with pytest.raises(MultilatError) as refusal:
        make("ml-mlm", decoder="nn", memory=BUDGET).fit(X, y)
    needed = re.search(r"needs (\S+ .B)", str(refusal.value))[1]
    assert make("ml-mlm", decoder="nn", memory=needed).fit(X, y).summary_["references"] == 3300
