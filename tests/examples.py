"""Small generated tasks, shared by the tests of features, estimators and the model file."""

from datetime import datetime, timedelta
from importlib.util import find_spec

import numpy as np
import polars as pl

from multilat import AutoClassifier, CorrelationRidgeClassifier, MLMClassifier, NeuralClassifier
from multilat.features.encoder import Encoder
from multilat.features.inputs import as_input
from multilat.features.kinds import infer_kinds
from multilat.linalg.arrays import densify

CLOSED_FORM = [AutoClassifier, MLMClassifier, CorrelationRidgeClassifier]
ESTIMATORS = [*CLOSED_FORM, NeuralClassifier] if find_spec("torch") else CLOSED_FORM
LABELS = np.array(["art", "law", "sea"])
_TOPIC_WORDS = ["painting", "tribunal", "harbour"]
_OTHER_WORDS = ["the", "a", "of", "new", "old", "report", "today", "about", "small", "large"]


def numbers(rows=60, seed=0):
    """Five features, and three labels that are the signs of the first three."""
    X = np.random.default_rng(seed).normal(size=(rows, 5))
    return X, (X[:, :3] > 0).astype(int)


def texts(Y, seed=0):
    """Each names its row's topics, among other words."""
    random = np.random.default_rng(seed)
    words = ([*np.compress(row, _TOPIC_WORDS), *random.choice(_OTHER_WORDS, 6)] for row in Y)
    return [" ".join(random.permutation(row)) for row in words]


def table(rows=60, seed=0):
    """A column of every kind, and the labels of `numbers`."""
    X, Y = numbers(rows, seed)
    columns = {
        "row_id": [f"r{seed}-{row}" for row in range(rows)],
        "price": X[:, 0],
        "count": (X[:, 3] * 3).astype(int),
        "is_new": X[:, 1] > 0,
        "colour": np.array(["red", "green", "blue"])[X[:, 2:].argmax(axis=1)],
        "sold": [datetime(2024, 1, 1) + timedelta(hours=int(999 * x)) for x in X[:, 4]],
        "note": texts(Y, seed),
    }
    return pl.DataFrame(columns), Y


def as_lists(Y):
    return [LABELS[row == 1].tolist() for row in Y]


def encoded(train, new=None, **kinds):
    """The dense matrix of `new`, or else of `train`, under an encoder fitted on `train`."""
    train = as_input(train)
    encoder = Encoder.fit(train, infer_kinds(train, kinds))
    return densify(encoder(train if new is None else as_input(new)))
