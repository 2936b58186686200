import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import model_selection
from sklearn.base import BaseEstimator
from sklearn.datasets import make_multilabel_classification
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from multilat import MultilatError, evaluate_labels
from multilat.evaluation.cross_validation import cross_validate, make_splits
from multilat.labels.forms import encode_labels
from multilat.progress import listening

X, Y = make_multilabel_classification(60, 8, n_classes=4, random_state=0)
MODEL = OneVsRestClassifier(MultinomialNB())


class LabelShares(BaseEstimator):
    """Scores every row with the training shares. Unlike scikit-learn's, it takes lists of names."""

    def __init__(self, score_form=np.asarray):
        self.score_form = score_form

    def fit(self, X, y):
        self.space_, matrix = encode_labels(y)
        self.classes_, self.shares_ = self.space_.names, matrix.sum(axis=0) / len(X)
        return self

    def predict_proba(self, X):
        return self.score_form(np.tile(self.shares_, (len(X), 1)))

    def predict(self, X):
        return self.space_.decode(sparse.csr_array(self.predict_proba(X) > 0.4))


@pytest.mark.parametrize(
    ("features", "y"),
    [
        (X, Y),
        (sparse.csr_array(X), sparse.csr_array(Y)),
        (pl.DataFrame(X), pl.DataFrame(Y)),
        (pd.DataFrame(X, index=range(60, 0, -1)), pd.DataFrame(Y, columns=list("dcba"))),
    ],
)
def test_folds_equal_scikit_learns_cross_validation(features, y):
    result = cross_validate(MODEL, features, y, splits := make_splits(Y, 3))
    expected = model_selection.cross_val_score(MODEL, X, Y, cv=splits, scoring="f1_macro")
    assert [fold["macro_f1"] for fold in result.folds] == pytest.approx(expected)
    assert result.mean["macro_f1"] == pytest.approx(expected.mean())
    assert result.std["macro_f1"] == pytest.approx(expected.std())
    assert not hasattr(MODEL, "classes_")
    json.dumps(asdict(result), allow_nan=False)


def test_the_per_label_table_pools_the_folds():
    predicted, scores = (
        model_selection.cross_val_predict(MODEL, X, Y, cv=make_splits(Y), method=method)
        for method in ("predict", "predict_proba")
    )
    expected = evaluate_labels(Y, predicted, scores)
    assert cross_validate(MODEL, X, Y).per_label == list(map(pytest.approx, expected))


def test_texts_with_a_class_that_one_fold_never_sees():
    texts = ["odd one", *["good fine", "bad poor"] * 6]
    classes = ["alone", *["up", "down"] * 6]
    result = cross_validate(make_pipeline(CountVectorizer(), MultinomialNB()), texts, classes)
    recalls = {row["label"]: row["recall"] for row in result.per_label}
    assert recalls == {"alone": 0, "down": 1, "up": 1}
    assert result.mean["one_error"] < 0.1


@pytest.mark.parametrize("names", [list("abcde"), [0, 1, 2, 3, 4]])
@pytest.mark.parametrize("score_form", [np.asarray, sparse.csr_array])
def test_lists_of_names_score_as_their_matrix_though_a_fold_lacks_a_label(names, score_form):
    matrix = np.column_stack([np.arange(60) == 0, Y])
    lists = [[names[label] for label in np.flatnonzero(row)] for row in matrix]
    expected = cross_validate(LabelShares(), X, matrix).folds
    ours = cross_validate(LabelShares(score_form), X, lists).folds
    assert ours == list(map(pytest.approx, expected))


def test_an_estimator_without_probabilities_is_scored_on_its_predictions():
    result = cross_validate(RidgeClassifier(), X, Y[:, 0])
    assert "accuracy" in result.mean
    assert "lrap" not in result.mean


def test_progress_is_reported():
    heard = []
    with listening(lambda *news: heard.append(news)):
        cross_validate(LabelShares(), X, Y, make_splits(Y, 2))
    assert heard == [("Fold 1 of 2", 0), ("Fold 2 of 2", 0.5), ("Fold 2 of 2", 1)]


def test_bad_input_is_explained():
    with pytest.raises(MultilatError, match="differ in length"):
        cross_validate(MODEL, X[1:], Y)
    with pytest.raises(MultilatError, match="no splits"):
        cross_validate(MODEL, X, Y, iter([]))
