import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from multilat import MultilabelStratifiedKFold
from tests.examples import ESTIMATORS, numbers, table, texts


@parametrize_with_checks([estimator() for estimator in ESTIMATORS])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_finds_the_better_threshold(estimator):
    X, Y = numbers(90)
    pipeline = make_pipeline(StandardScaler(), estimator)
    name = f"{pipeline.steps[-1][0]}__threshold"
    search = GridSearchCV(pipeline, {name: [0.0, 0.5]}, scoring="f1_micro", cv=2).fit(X, Y)
    assert search.best_params_ == {name: 0.5}
    X_new, Y_new = numbers(seed=1)
    assert f1_score(Y_new, search.predict(X_new), average="micro") > 0.8


@pytest.mark.parametrize("scoring", ["f1_macro", "roc_auc", "average_precision", None])
@pytest.mark.parametrize("labels", [1, 3])
def test_scorers_read_the_predictions_the_right_way_round(estimator, scoring, labels):
    X, Y = numbers(120)
    y = Y[:, 0] if labels == 1 else Y
    scores = cross_val_score(estimator, X, y, scoring=scoring, cv=2, error_score="raise")
    assert scores.mean() > (0.5 if scoring is None else 0.8)


def test_log_loss_is_scored_for_named_classes(estimator):
    X, _ = numbers(120)
    y = np.array(["c", "a", "b"])[X[:, :3].argmax(axis=1)]
    assert cross_val_score(estimator, X, y, scoring="neg_log_loss", cv=2).mean() > -np.log(3)


@pytest.mark.parametrize("form", ["texts", "pandas", "polars"])
def test_cross_validation_takes_texts_and_tables(estimator, form):
    frame, Y = table(90)
    X = {"texts": texts(Y), "pandas": frame.to_pandas(), "polars": frame}[form]
    predicted = cross_val_predict(estimator, X, Y, cv=MultilabelStratifiedKFold(3))
    assert f1_score(Y, predicted, average="micro") > 0.75


def test_cross_validated_probabilities_have_a_column_for_each_label(estimator):
    X, Y = numbers()
    probabilities = cross_val_predict(estimator, X, Y, cv=2, method="predict_proba")
    assert np.mean((probabilities > 0.5) == Y) > 0.7


def test_it_can_be_wrapped_in_a_calibrator(estimator):
    X, Y = numbers(90)
    assert CalibratedClassifierCV(estimator, cv=2).fit(X, Y[:, 0]).score(X, Y[:, 0]) > 0.9


def test_a_pickled_model_predicts_identically_after_use(estimator):
    X, Y = table()
    expected = estimator.fit(X, Y).predict_proba(X)
    assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict_proba(X), expected)


def test_a_clone_has_the_settings_and_not_the_fit(estimator):
    X, Y = table()
    copy = clone(estimator.set_params(top_k=2, column_kinds={"count": "category"}).fit(X, Y))
    assert copy.get_params() == estimator.get_params()
    assert not hasattr(copy, "classes_")
    with pytest.raises(NotFittedError):
        copy.predict(X)
