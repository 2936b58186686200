"""Generated tasks, and every way to fit them."""

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import clone

from multilat import AutoClassifier, CorrelationRidgeClassifier, MLMClassifier

ROUNDING = 5e-3  # in a probability: float32's, as an ill-conditioned solve magnifies it
METHODS = {
    "exact": AutoClassifier(route="exact"),
    "landmarks": AutoClassifier(route="landmarks", effort="fast"),
    "hinge": AutoClassifier(route="landmarks"),
    "iterative": AutoClassifier(route="iterative"),
    "ml-mlm": MLMClassifier(),
    "ml-mlm-references": MLMClassifier(references=60),
    "correlation-ridge": CorrelationRidgeClassifier(references=60),
}


def make(method, **settings):
    return clone(METHODS[method]).set_params(**settings)


def dense_task(rows, features=6, labels=4, seed=0):
    """Each label is a wave across the features, with some noise."""
    directions = np.random.default_rng(0).normal(size=(features, labels)) / features**0.5
    random = np.random.default_rng(seed + 1)
    X = random.normal(size=(rows, features)).round(4)
    y = np.sin(1.5 * X @ directions) + 0.2 * random.normal(size=(rows, labels)) > 0.4
    return X, y.astype(np.uint8)


def sparse_task(rows, features, labels, seed=0):
    """A row has two labels. It holds three words of each, and four words at random."""
    words = np.random.default_rng(0).integers(features, size=(labels, 3))
    random = np.random.default_rng(seed + 1)
    chosen = random.integers(labels, size=(rows, 2))
    noise = random.integers(features, size=(rows, 4))
    present = np.hstack([words[chosen].reshape(rows, -1), noise])
    return _marking(present, features), _marking(chosen, labels).astype(np.uint8)


def table_task(rows, seed=0):
    """Numbers, a category and lists of tags. The tag "late" is only in the last tenth."""
    X, y = dense_task(rows, seed=seed)
    region = np.random.default_rng(seed).choice(["north", "south", "east"], rows)
    marks = np.column_stack([y, region == "north", np.arange(rows) > 0.9 * rows]).astype(bool)
    names = np.array(["a", "b", "c", "d", "northern", "late"])
    tags = ["|".join(names[row]) or "plain" for row in marks]
    return pl.DataFrame(X).with_columns(region=pl.Series(region), tags=pl.Series(tags))


def assert_same_fit(found, expected, X):
    assert list(found.classes_) == list(expected.classes_)
    assert found.summary_["route"] == expected.summary_["route"]
    assert found.summary_["rows"] == expected.summary_["rows"]
    np.testing.assert_array_equal(found.held_out_.rows, expected.held_out_.rows)
    np.testing.assert_allclose(found.held_out_scores_, expected.held_out_scores_, atol=ROUNDING)
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=ROUNDING)


def _marking(columns, width):
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    counts = sparse.csr_array((np.ones(len(rows)), (rows, columns.ravel())), (len(columns), width))
    return counts.sign()
