"""Every estimator, route, kind of row and rule gives the same answers once exported."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from multilat import AutoClassifier, CorrelationRidgeClassifier, MLMClassifier, read_dataset
from multilat.models.auto.routes import iterative
from tests.deploy.exports import FORMATS, METHODS, assert_exports, exported, network
from tests.examples import numbers, table, texts
from tests.scale.tasks import dense_task, sparse_task


def wide(rows, seed):
    """Sparse and wide, with a measure, a column that is never 0 and one that was constant."""
    X, Y = sparse_task(rows, 12_000, 8, seed)
    measure = np.random.default_rng(seed).normal(size=rows)
    full = np.column_stack([measure, 5 + measure**2, np.full(rows, 3.0 + seed)])
    return sparse.hstack([X[:, :50], sparse.csr_array(full), X[:, 50:]], format="csr"), Y


def two_texts(rows, seed):
    X, Y = table(rows, seed)
    return X.with_columns(title=pl.Series(texts(Y, seed + 9))), Y


def classes(rows, seed, count=3):
    X, _ = numbers(rows, seed)
    return X, np.array(["ant", "bee", "cat"])[X[:, :count].argmax(axis=1)]


TASKS = {
    "numbers": numbers,
    "classes": classes,
    "narrow sparse": lambda rows, seed: sparse_task(rows, 300, 8, seed),
    "wide sparse": wide,
    "text": lambda rows, seed: (texts(Y := numbers(rows, seed)[1], seed), Y),
    "table": lambda rows, seed: (table(rows, seed)[0].drop("note"), numbers(rows, seed)[1]),
    "table with texts": two_texts,
}


def check(estimator, task, folder, format="onnx", rows=120):
    model = estimator.fit(*TASKS[task](rows, 0))
    assert_exports(model, TASKS[task](40, 1)[0], folder, format)
    return model


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_on_every_kind_of_row(method, task, tmp_path):
    check(METHODS[method](), task, tmp_path)


@pytest.mark.parametrize("method", METHODS)
def test_torchscript(method, tmp_path):
    check(METHODS[method](max_labels=2), "table with texts", tmp_path, "torchscript")


@pytest.mark.parametrize(
    ("method", "task"),
    [("auto", "table with texts"), ("lls-mlm", "wide sparse"), ("neural", "text")],
)
def test_pt2(method, task, tmp_path):
    check(METHODS[method](), task, tmp_path, "pt2")


@pytest.mark.parametrize("task", ["numbers", "narrow sparse", "wide sparse"])
@pytest.mark.parametrize("route", ["landmarks", "iterative"])
def test_the_other_routes(route, task, tmp_path):
    model = check(AutoClassifier(route=route), task, tmp_path)
    assert model.summary_["route"] == route


@pytest.mark.parametrize("task", ["narrow sparse", "wide sparse"])
def test_slopes_of_which_only_the_largest_were_kept(task, tmp_path, monkeypatch):
    monkeypatch.setattr(iterative, "_MOST_SLOPES", 400)
    model = check(AutoClassifier(route="iterative"), task, tmp_path)
    assert sparse.issparse(model.model_.regression.slopes)


@pytest.mark.parametrize(
    "make",
    [
        lambda: MLMClassifier(references=30),
        lambda: CorrelationRidgeClassifier(features="raw"),
        lambda: network(features="distances", references=30),
        lambda: network(head="graph", correlation="learnable", hidden=(8, 8), max_columns=100),
        lambda: network(hidden=(), validation=0, threshold=0.5),
    ],
)
@pytest.mark.parametrize("task", ["numbers", "narrow sparse"])
def test_variants(make, task, tmp_path):
    check(make(), task, tmp_path)


def test_a_projection(tmp_path):
    X, Y = dense_task(200, features=12)
    model = AutoClassifier().fit(X, Y)
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 12)))[0]
    turned = replace(model.model_, scaler=replace(model.model_.scaler, projection=axes, unit=True))
    assert_exports(AutoClassifier.from_model(turned), X, tmp_path)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("rule", [{"threshold": 0.8}, {"threshold": "macro_f1"}, {"top_k": 2}])
def test_rules_for_classes(rule, count, tmp_path):
    model = AutoClassifier(**rule).fit(*classes(150, 0, count))
    assert_exports(model, classes(60, 1)[0], tmp_path)


@pytest.mark.parametrize("method", ["auto", "nn-mlm", "br-mlm"])
@pytest.mark.parametrize(
    "rule",
    [
        {"threshold": "macro_f1", "min_labels": 2},
        {"threshold": "cardinality"},
        {"threshold": 0.2, "min_labels": 1, "max_labels": 2},
        {"top_k": 2},
    ],
)
def test_rules_for_labels(method, rule, tmp_path):
    check(METHODS[method](**rule), "numbers", tmp_path)


@pytest.mark.parametrize("format", ["onnx", "torchscript"])
def test_missing_and_huge_values_and_timestamps(format, tmp_path):
    X, Y = numbers(150)
    X[:, 0] = 1.7e9 + 60 * X[:, 0]  # float32 would round these to two or three values
    X[::7, 1] = np.nan
    model = AutoClassifier().fit(X, Y)
    X[::5, 2], X[1, 3], X[2, 4] = np.nan, 1e300, -1e300
    assert_exports(model, X, tmp_path, format)


def test_columns_that_say_nothing(tmp_path):
    _, Y = numbers(40)
    X = pl.DataFrame({"colour": ["red"] * 40})
    assert_exports(AutoClassifier(column_kinds={"colour": "category"}).fit(X, Y), X, tmp_path)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["yeast", "medical"])
def test_public_tables(name, method, data_dir, tmp_path):
    train, test = (read_dataset(data_dir / name / f"{name}-{x}.arff.gz") for x in ("train", "test"))
    model = METHODS[method]().fit(train)
    if (name, method) == ("medical", "ml-mlm"):
        assert model.summary_["power"] == 256
    for format in FORMATS[::2]:
        agreement = exported(model, tmp_path, format, data=test).agreement
        assert agreement.largest_difference <= 1e-4
        assert agreement.unsteady_rows == 0


@pytest.mark.parametrize("method", ["auto", "ml-mlm"])
def test_reuters(method, data_dir, tmp_path):
    """The benchmark has every method, on all the rows."""
    train = read_dataset(data_dir / "reuters21578" / "train.csv.gz", "topics")
    model = METHODS[method]().fit(train.X[:1200], train.y[:1200])
    assert_exports(model, train.X[-200:], tmp_path)
