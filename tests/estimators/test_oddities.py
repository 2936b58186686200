"""Data that looks odd, is ordinary, and must simply work."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from multilat import AutoClassifier, NeuralClassifier
from tests.examples import numbers, table, texts


def test_labels_that_are_never_or_always_present(estimator):
    (X, Y), (new, Y_new) = numbers(), numbers(seed=1)
    predicted = estimator.fit(X, np.column_stack([Y, [0] * 60, [1] * 60])).predict(new)
    assert predicted[:, 3:].tolist() == [[0, 1]] * 60
    assert np.mean(predicted[:, :3] == Y_new) > 0.8


def test_rows_without_labels_teach_that_a_row_may_have_none(estimator):
    X, Y = numbers(150)
    assert not estimator.fit(X, Y).predict([[-1.5, -1.5, -1.5, 0, 0]]).any()


def test_equal_rows_are_held_out_together_even_when_they_disagree(estimator):
    X, Y = numbers()
    other = np.vstack([1 - Y[:5], Y[5:]])
    held_out = estimator.fit(np.vstack([X, X]), np.vstack([Y, other])).held_out_
    assert_array_equal(*np.split(held_out.rows % 60, 2))
    assert_array_equal(*np.split(held_out.scores, 2))
    assert np.mean(estimator.predict(X) == Y) > 0.85


def test_a_constant_feature_does_no_harm(estimator):
    (X, Y), (new, Y_new) = numbers(150), numbers(300, seed=1)
    without = clone(estimator).fit(X, Y).predict(new)
    found = estimator.fit(np.insert(X, 2, 7, axis=1), Y).predict(np.insert(new, 2, 7, axis=1))
    assert np.mean(found == Y_new) > np.mean(without == Y_new) - 0.01


@pytest.mark.parametrize(
    "X",
    [
        np.ones((12, 2)),
        sparse.csr_array((12, 3)),
        [""] * 12,
        pl.DataFrame({"colour": ["red"] * 12}),
    ],
)
def test_with_nothing_to_go_on_the_commonest_class_is_given(estimator, X):
    assert estimator.fit(X, ["a", "b", "b", "b"] * 3).predict(X).tolist() == ["b"] * 12


def test_two_rows_are_enough(estimator):
    probabilities = estimator.fit([[0.0], [1.0]], ["a", "b"]).predict_proba([[0.0], [1.0]])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[0, 0] >= probabilities[1, 0] - 1e-9


def test_columns_may_come_in_another_order_and_without_the_ids(estimator):
    X, Y = table()
    expected = estimator.fit(X, Y).predict_proba(X)
    assert_array_equal(estimator.predict_proba(X[X.columns[:0:-1]]), expected)


def test_numbered_pandas_columns_are_matched_by_their_numbers(estimator):
    X, Y = numbers()
    frame = pd.DataFrame(X)
    expected = estimator.fit(frame, Y).predict_proba(frame)
    assert_array_equal(estimator.predict_proba(frame[[4, 3, 2, 1, 0]]), expected)


def test_column_names_may_look_like_patterns():
    X, Y = table()
    odd = pl.DataFrame(
        {f"^{name} id*$" if name != "row_id" else name: X[name] for name in X.columns}
    )
    expected = AutoClassifier().fit(X, Y).predict_proba(X)
    assert_array_equal(AutoClassifier().fit(odd, Y).predict_proba(odd), expected)


@pytest.mark.parametrize("task", [numbers, table])
def test_no_rows_give_no_predictions(estimator, task):
    X, Y = task()
    assert estimator.fit(X, Y).predict(X[:0]).shape == (0, 3)


@pytest.mark.parametrize("factor", [1e-200, 1e-30, 1e30, 1e200, 5e307])
def test_the_size_of_the_numbers_does_not_matter(estimator, factor):
    (X, Y), (new, _) = numbers(), numbers(seed=1)
    X, new = np.clip(X, -3, 3), np.clip(new, -3, 3)
    if isinstance(estimator, NeuralClassifier):  # other values draw another split and other batches
        estimator.set_params(validation=0, batch_size=60, dropout=0)
    expected = clone(estimator).fit(X, Y).predict(new)
    assert np.mean(estimator.fit(X * factor, Y).predict(new * factor) == expected) > 0.97


def test_small_differences_between_large_numbers_are_seen(estimator):
    (X, Y), (new, Y_new) = numbers(300), numbers(seed=1)
    assert np.mean(estimator.fit(X + 1e12, Y).predict(new + 1e12) == Y_new) > 0.85


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_a_row_far_from_all_others_gets_probabilities(estimator, convert):
    X, Y = numbers()
    far = convert([[1e308, -1e308, 0, 1e-308, 0]])
    probabilities = estimator.fit(convert(X), Y).predict_proba(far)
    assert np.all((probabilities >= 0) & (probabilities <= 1))


def test_gaps_in_every_kind_of_column():
    (X, Y), (new, Y_new) = table(150), table(seed=1)

    def with_gaps(frame):
        random = np.random.default_rng(0)
        return pl.DataFrame(
            column.clone().scatter(random.choice(len(frame), 8, replace=False), None)
            for column in frame
        )

    model = AutoClassifier().fit(with_gaps(X), Y)
    assert np.mean(model.predict(with_gaps(new)) == Y_new) > 0.85
    from_pandas = model.predict_proba(with_gaps(new).to_pandas())
    assert_allclose(from_pandas, model.predict_proba(with_gaps(new)))
    assert np.isfinite(model.predict_proba([dict.fromkeys(X.columns)])).all()


def test_that_a_value_is_missing_can_be_learned_from():
    X, _ = numbers(100)
    is_missing = np.arange(100) % 2 == 0
    X[is_missing, 0] = np.nan
    assert AutoClassifier().fit(X, is_missing).estimate().metrics["accuracy"] > 0.95


@pytest.mark.parametrize("blank", [None, np.nan, " "])
@pytest.mark.parametrize("later", [3.5, "flat 12", date(2024, 1, 1)])
def test_a_column_that_was_empty_in_training_may_hold_anything_later(estimator, blank, later):
    X, Y = numbers()
    frame = pd.DataFrame(X).add_prefix("x")
    expected = clone(estimator).fit(frame, Y).predict_proba(frame)
    estimator.fit(frame.assign(spare=blank), Y)
    assert_allclose(estimator.predict_proba(frame.assign(spare=later)), expected, atol=1e-6)


def test_the_other_columns_decide_beside_an_unseen_category_and_an_empty_text(estimator):
    X, Y = table(150)
    X = X.with_columns(note=pl.Series(texts(0 * Y)))
    new = X.with_columns(colour=pl.lit("mauve"), note=pl.lit(""))
    assert np.mean(estimator.fit(X, Y).predict(new)[:, 1] == Y[:, 1]) > 0.8


def test_a_model_of_one_text_column_takes_plain_texts():
    _, Y = numbers()
    frame = pl.DataFrame({"id": range(60), "body": texts(Y)})
    model = AutoClassifier().fit(frame, Y)
    assert_array_equal(model.predict_proba(texts(Y)), model.predict_proba(frame))


def test_kinds_can_be_given_by_name_or_position():
    X, Y = table()
    model = AutoClassifier(column_kinds={"count": "category", 6: "ignore"}).fit(X, Y)
    assert (model.column_kinds_["count"], model.column_kinds_["note"]) == ("category", "ignore")
    unnamed = AutoClassifier(column_kinds={2: "category", 6: "ignore"}).fit(X.rows(), Y)
    assert list(unnamed.column_kinds_.values())[1:] == list(model.column_kinds_.values())[1:]


def test_an_ignored_column_may_hold_any_object():
    X, Y = table()
    extra = X.with_columns(pl.Series("raw", [object()] * 60), tags=[1, 2])
    model = AutoClassifier(column_kinds={"raw": "ignore", "tags": "ignore"}).fit(extra, Y)
    assert_array_equal(model.predict_proba(extra), AutoClassifier().fit(X, Y).predict_proba(X))
