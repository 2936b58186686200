import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest

from multilat import MultilatError, load, read_dataset
from multilat.data.shards import open_shards
from multilat.models import training
from tests.scale.tasks import METHODS, assert_same_fit, dense_task, make, table_task

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

X, Y = dense_task(600)
TABLE = table_task(600)


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for index, part in enumerate(TABLE.iter_slices(150)):
        part.write_parquet(folder / f"part-{index}.parquet")
    return folder


@cache
def on_one_machine(method):
    return make(method).fit(X, Y)


@pytest.mark.parametrize("method", METHODS)
def test_dask_arrays_give_the_model_of_one_machine(client, method):
    rows, labels = da.from_array(X, ((200, 0, 1, 399), 4)), da.from_array(Y, 250)
    with distributed.get_task_stream(client) as stream:
        model = make(method).fit(rows, labels)
    assert stream.data
    assert_same_fit(model, on_one_machine(method), X)


@pytest.mark.parametrize("method", ["hinge", "iterative"])
def test_workers_supply_the_rows_beyond_the_sample(client, monkeypatch, method):
    monkeypatch.setattr(training, "SAMPLE_ROWS", 200)
    model = make(method).fit(da.from_array(X, 200), da.from_array(Y, 200))
    assert_same_fit(model, make(method).fit(X, Y), X)


def test_weights_reach_the_workers(client):
    weights = np.arange(len(X)) % 3
    model = make("landmarks").fit(*(da.from_array(part, 200) for part in (X, Y, weights)))
    assert_same_fit(model, make("landmarks").fit(X, Y, weights), X)


@pytest.mark.parametrize("labels", ["kind", ["a", "b"]], ids=["classes", "flags"])
def test_a_dask_frame_gives_the_model_and_labels_of_one_machine(client, labels):
    table = TABLE.drop("tags").to_pandas()
    features = list(table)
    # Sorted, so that no partition sees both classes.
    table = table.assign(a=Y[:, 0], b=Y[:, 1], kind=np.where(Y[:, 2], "up", "down"))
    table = table.sort_values("kind", ignore_index=True)
    frame = dd.from_pandas(table, npartitions=4)
    model = make("landmarks").fit(frame[features], frame[labels])
    assert_same_fit(model, make("landmarks").fit(table[features], table[labels]), table[features])
    found = model.predict(frame[features]).compute()
    np.testing.assert_array_equal(found, np.asarray(model.predict(table[features])))


@pytest.mark.parametrize("method", ["landmarks", "iterative", "ml-mlm-references"])
def test_prediction_is_lazy_and_maps_over_partitions(client, method):
    model, rows = on_one_machine(method), da.from_array(X, ((250, 0, 350), 6))
    probabilities, labels = model.predict_proba(rows), model.predict(rows)
    assert probabilities.chunks == labels.chunks == ((250, 350), (4,))
    np.testing.assert_allclose(probabilities.compute(), model.predict_proba(X), atol=1e-4)
    np.testing.assert_array_equal(labels.compute(), model.predict(X))


def test_bad_rows_on_a_worker_raise_the_usual_error(client):
    rows = X.copy()
    rows[450, 2] = np.inf
    with pytest.raises(MultilatError, match="450"):
        make("landmarks").fit(da.from_array(rows, 200), da.from_array(Y, 200))


def test_labels_must_be_on_the_cluster_in_the_same_partitions():
    frame = partial(dd.from_pandas, pd.DataFrame(X))
    with pytest.raises(MultilatError, match="must be too"):
        make("landmarks").fit(frame(npartitions=2), Y)
    with pytest.raises(MultilatError, match="different partitions"):
        make("landmarks").fit(frame(npartitions=2), frame(npartitions=3)[0] > 0)


def test_the_commands_fit_and_predict_through_a_scheduler(client, folder, tmp_path, monkeypatch):
    monkeypatch.undo()  # the command's own process has the usual sizes

    def run(*arguments):
        command = [sys.executable, "-m", "multilat", *map(str, arguments), "--json"]
        command += ["--scheduler", client.scheduler.address]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    run(
        "fit",
        folder,
        "--set",
        "route=landmarks",
        "--effort",
        "fast",
        "-o",
        path := tmp_path / "model.multilat",
    )
    rows = read_dataset(folder)
    assert_same_fit(load(path), make("landmarks").fit(rows), rows.X)
    predicted = [row["labels"] for row in run("predict", path, folder)["predictions"]]
    assert predicted == load(path).predict(rows.X)


def test_a_worker_killed_while_summing_changes_nothing(client, folder, tmp_path):
    shards, reads = open_shards(folder), tmp_path / "reads"
    last = shards.parts[-1]

    def dies_on_the_second_pass():
        with reads.open("a") as file:
            print(os.getpid(), file=file)
        if len(reads.read_text().split()) == 2:
            os._exit(1)
        return last()

    fragile = replace(shards, parts=[*shards.parts[:-1], dies_on_the_second_pass])
    model = make("landmarks").fit(fragile, scheduler=client.scheduler.address)
    _, killed, retried = map(int, reads.read_text().split())
    assert len({killed, retried, os.getpid()}) == 3
    assert_same_fit(model, make("landmarks").fit(shards), TABLE.drop("tags"))
