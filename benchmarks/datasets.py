"""The public data sets on their standard splits, and generated ones for scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.harness import data_dir
from multilat import read_dataset
from multilat.labels.forms import encode_labels, reorder_labels

TEXT_LABELS = {"reuters21578": "topics", "duee-zh": "labels", "goemotions": "admiration:neutral"}


@dataclass(frozen=True)
class Task:
    """Rows as arrays or lists of texts, and labels as dense 0/1 matrices or classes."""

    X: Any
    Y: np.ndarray
    X_test: Any
    Y_test: np.ndarray
    names: list | None = None  # of the labels, in column order


def public(name, folder=None):
    folder = (folder or data_dir()) / name
    if name in TEXT_LABELS:
        paths = [folder / f"{part}.csv.gz" for part in ("train", "test")]
    else:
        paths = [folder / f"{name}-{part}.arff.gz" for part in ("train", "test")]
    paths = [folder, folder] if name == "mnist" else paths
    train = read_dataset(paths[0], TEXT_LABELS.get(name))
    test = read_dataset(paths[1], like=train.layout, split="test")
    names = encode_labels(train.y)[0].names.tolist()

    def rows(X):
        if name in TEXT_LABELS:
            return X["text"].to_list()
        return X.to_numpy(order="c") if hasattr(X, "columns") else X

    def labels(y):
        space, matrix = encode_labels(y)
        if space.exclusive:
            return np.asarray(y).astype(int)
        return reorder_labels(matrix, space.names.tolist(), names).toarray().astype(np.int8)

    return Task(rows(train.X), labels(train.y), rows(test.X), labels(test.y), names)


def nonlinear(rows, seed, features=100, labels=100):
    """Labels from a fixed random network on 30 of the features, with noise; 5% are positive."""
    teacher = np.random.default_rng(0)
    first = teacher.normal(size=(features, 64)) * (teacher.random((features, 64)) < 0.15)
    first[30:] = 0
    second = teacher.normal(size=(64, labels)) * (teacher.random((64, labels)) < 0.15)

    def signal(X):
        hidden = X @ first / 2
        return np.hstack([np.tanh(hidden[:, :32]), np.abs(hidden[:, 32:])]) @ second

    probe = signal(teacher.normal(size=(20_000, features)))
    random = np.random.default_rng([1, seed])
    X = random.normal(size=(rows, features)).astype(np.float32)
    noisy = signal(X) + 0.2 * probe.std(axis=0) * random.normal(size=(rows, labels))
    return X, (noisy > np.quantile(probe, 0.95, axis=0)).astype(np.int8)


def long_tailed(rows, seed, features=50_000, labels=10_000):
    """Sparse rows like documents: three labels each, five words from each one, and common words."""
    topics = np.random.default_rng(0).integers(features, size=(labels, 30))
    random = np.random.default_rng([1, seed])

    def zipf(count, size):
        shares = 1 / np.arange(10, count + 10)
        return random.choice(count, size, p=shares / shares.sum())

    chosen = zipf(labels, (rows, 3))
    topical = topics[chosen[..., None], random.integers(30, size=(rows, 3, 5))].reshape(rows, -1)

    def matrix(columns, width):
        places = np.repeat(np.arange(rows), columns.shape[1]), columns.ravel()
        ones = sparse.csr_array((np.ones(columns.size, bool), places), shape=(rows, width))
        return ones.astype(np.float32)

    return matrix(np.hstack([topical, zipf(features, (rows, 25))]), features), matrix(
        chosen, labels
    )
