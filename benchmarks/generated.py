"""Labelled files of many shapes, for timing. In each, the features depend on the labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from multilat.data.writing import write_table


@dataclass(frozen=True)
class Shape:
    write: Callable  # takes a path and a number of rows
    usual: int  # rows
    suffix: str = ".csv"


def _topics(rows, labels):
    """Three for each row, perhaps repeated. Later ones are rarer."""
    return (labels * np.random.default_rng(rows).random((rows, 3)) ** 2).astype(int)


def _listed(topics):
    return pl.Series(["|".join(f"t{topic}" for topic in set(row)) for row in topics.tolist()])


def _measurements(topics, labels, columns):
    centres = np.random.default_rng(0).normal(size=(labels, columns))
    noise = np.random.default_rng(1).normal(size=(len(topics), columns))
    return pl.DataFrame((centres[topics].sum(axis=1) + noise).round(4))


def _terms(topics, length, vocabulary):
    """Each row's terms: common ones, and a fifth that belong to its topics."""
    random = np.random.default_rng(1)
    shape = len(topics), length
    common = (vocabulary ** random.random(shape)).astype(int)
    own = (topics[:, np.arange(length) % 3] * 97 + random.integers(20, size=shape)) % vocabulary
    return np.where(random.random(shape) < 0.2, own, common)


def numbers(path, rows, columns, labels):
    topics = _topics(rows, labels)
    table = _measurements(topics, labels, columns).with_columns(labels=_listed(topics))
    write_table([table], path)


def two_classes(path, rows):
    """Among mixed columns, some with gaps."""
    topics, random = _topics(rows, 2), np.random.default_rng(2)
    _measurements(topics, 2, 6).with_columns(
        id=pl.Series([f"row-{row}" for row in range(rows)]),
        town=pl.Series([f"town{town}" for town in random.integers(40, size=rows)]),
        day=pl.Series(np.datetime64("2020-01-01") + random.integers(900, size=rows)),
        price=pl.Series(random.lognormal(size=rows).round(2)).scatter(range(0, rows, 9), None),
        label=pl.Series(np.where(topics[:, 0], "fraud", "legit")),
    ).write_csv(path)


def many_classes(path, rows):
    """With a column that has a category for every five rows."""
    topics = _topics(rows, 2000)[:, :1]
    shops = pl.Series([f"shop{shop}" for shop in np.arange(rows) % (rows // 5)])
    classes = pl.Series(topics[:, 0]).cast(pl.String)
    _measurements(topics, 2000, 30).with_columns(shop=shops, label=classes).write_parquet(path)


def flags(path, rows, labels):
    topics = _topics(rows, labels)
    marks = {f"label_{label}": (topics == label).any(axis=1).astype(int) for label in range(labels)}
    _measurements(topics, labels, 20).with_columns(**marks).write_csv(path)


def texts(path, rows, words):
    topics = _topics(rows, 20)
    spelled = np.array([f"w{term:x}" for term in range(30_000)], dtype=object)
    written = list(map(" ".join, spelled[_terms(topics, words, len(spelled))].tolist()))
    pl.DataFrame({"text": written, "labels": _listed(topics)}).write_csv(path)


def libsvm(path, rows):
    topics = _topics(rows, 20)
    with path.open("w") as file:
        file.write(f"{rows} 100000 20\n")
        for labels, terms in zip(topics.tolist(), _terms(topics, 50, 100_000), strict=True):
            pairs = " ".join(f"{term}:1" for term in np.unique(terms).tolist())
            file.write(f"{','.join(map(str, sorted(set(labels))))} {pairs}\n")


SHAPES = {
    "narrow": Shape(partial(numbers, columns=8, labels=6), 2000),
    "wide": Shape(partial(numbers, columns=2000, labels=6), 300),
    "two-classes": Shape(two_classes, 2000),
    "sparse": Shape(libsvm, 700, ".svm"),
    "short-texts": Shape(partial(texts, words=12), 700),
    "long-texts": Shape(partial(texts, words=1000), 200),
    "2000-labels": Shape(partial(numbers, columns=30, labels=2000), 400),
    "2000-classes": Shape(many_classes, 400, ".parquet"),
    "json-lines": Shape(partial(numbers, columns=30, labels=6), 500, ".jsonl"),
    "excel": Shape(partial(numbers, columns=30, labels=6), 300, ".xlsx"),
    "2000-label-columns": Shape(partial(flags, labels=2000), 300),
}
