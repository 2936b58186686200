import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from multilat import AutoClassifier, CorrelationRidgeClassifier, MLMClassifier, MultilatError
from tests.examples import LABELS, numbers, table

X, Y = numbers()


def changed(matrix, value):
    matrix = matrix.astype(float)
    matrix[41, 2] = value
    return matrix


def named(matrix):
    return pd.DataFrame(matrix, columns=list("abcde"))


@pytest.mark.parametrize(
    ("convert", "column"), [(np.array, "2"), (sparse.csr_array, "2"), (named, "'c'")]
)
def test_an_infinity_is_located(estimator, convert, column):
    message = rf"infinity in row 41 \(counting from 0\), column {column}\. Correct it"
    with pytest.raises(MultilatError, match=message):
        estimator.fit(convert(changed(X, -np.inf)), Y)
    estimator.fit(convert(X), Y)
    with pytest.raises(MultilatError, match=message):
        estimator.predict(convert(changed(X, np.inf)))


@pytest.mark.parametrize("estimator", [MLMClassifier(), CorrelationRidgeClassifier()])
def test_a_missing_value_is_located_where_it_cannot_be_used(estimator):
    message = "NaN.* row 41 .*column 'c'.* use the default method"
    with pytest.raises(MultilatError, match=message):
        estimator.fit(named(changed(X, np.nan)), Y)
    estimator.fit(named(X), Y)
    with pytest.raises(MultilatError, match=message):
        estimator.predict(named(changed(X, np.nan)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:0], Y[:0]), "no rows.*Give at least two"),
        (([], []), "no rows.*Give at least two"),
        ((X[:1], Y[:1]), "only 1 sample"),
        ((X, Y[:50]), "X has 60 rows but y has 50. Give the same rows"),
        ((X, changed(Y, 2)), "2.0 in row 41, column 2. A label matrix holds only 0 and 1"),
        ((X, pd.DataFrame(changed(Y, np.nan), columns=LABELS)), "nan in row 41, column sea"),
        ((X, changed(Y, np.nan)[:, 2]), r"y\[41\] is missing"),
        ((X, X[:, 0]), "y is continuous"),
        ((X, [3] * 60), "only one class, 3"),
        ((X, [[]] * 60), "No row has a label"),
        ((X,), "y is None"),
        ((X, Y, np.ones(3)), "one for each of 60 rows"),
        ((X, Y, changed(X * 0, -1)[:, 2]), "-1.0 in row 41"),
        ((X, Y, np.zeros(60)), "Every sample_weight is zero"),
        ((X[:, 0], Y), r"shape \(60,\).*Reshape"),
        ((X.reshape(60, 5, 1), Y), r"shape \(60, 5, 1\)"),
        ((X[:, :0], Y), "0 feature"),
        ((X * 1j, Y), "Complex data"),
        (([[1, 2], [3]], [0, 1]), "differ in length"),
        (("one text", [0]), "text goes in a list"),
        ((iter(X), Y), "X is a .*iterator. Give an array"),
        ((pl.LazyFrame(X), Y), "X is a LazyFrame"),
        (([{"a": 1}, [2]], [0, 1]), "Some rows of X are dictionaries"),
        ((pd.DataFrame(X, columns=list("abcaa")), Y), "several columns called 'a'. Rename"),
        ((pl.DataFrame({"v": X.tolist()}), Y), "Column 'v' holds .*List.* Spread it"),
        ((pd.DataFrame({"v": list(X)}), Y), "Column 'v' holds .* Spread it"),
    ],
)
def test_bad_training_data_is_explained_and_the_old_fit_stays(estimator, arguments, message):
    expected = estimator.fit(X[:20], Y[:20]).predict_proba(X)
    with pytest.raises(MultilatError, match=message):
        estimator.fit(*arguments)
    assert_array_equal(estimator.predict_proba(X), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop("price"), "lacks 'price'. Give the columns"),
        (lambda frame: frame.with_columns(extra=1), "has 'extra', which training did not"),
        (lambda frame: frame.rename({"note": "Note"}), "lacks 'note' and has 'Note'"),
        (lambda frame: frame.with_columns(price=pl.lit("12 kg")), "'price' .*numbers.*'12 kg'"),
        (lambda frame: frame.with_columns(sold=pl.lit("week 3")), "'sold' .*dates.*'week 3'"),
        (lambda frame: frame.with_columns(sold=20240131), "'sold' should hold dates"),
        (lambda frame: frame.with_columns(sold=pl.lit("1/2/2024")), "'sold' may have the day"),
        (lambda frame: frame.with_columns(colour=[1, 2]), "'colour' holds .*List"),
        (lambda frame: np.ones((2, 3)), "X has 3 features.* expecting 7"),
        (lambda frame: ["a text"], "X has 1 features.* expecting 7"),
    ],
)
def test_rows_unlike_those_of_training_are_explained(change, message):
    frame, Y = table()
    model = AutoClassifier().fit(frame, Y)
    with pytest.raises(MultilatError, match=message):
        model.predict(change(frame))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (AutoClassifier(effort="max"), "effort='max' is unknown. Use one of fast"),
        (AutoClassifier(route=None), "route=None is unknown"),
        (AutoClassifier(threshold="f1"), "threshold='f1' is not a rule"),
        (AutoClassifier(top_k=0), "top_k=0 must be"),
        (AutoClassifier(memory="lots"), "memory='lots' is not a size"),
        (AutoClassifier(device="gpu"), "Unknown device 'gpu'"),
        (AutoClassifier(column_kinds=["a"]), "must be a dictionary"),
        (AutoClassifier(column_kinds={"z": "text"}), "names 'z', but the columns are 'a'"),
        (AutoClassifier(column_kinds={"a": "words"}), "'words' is not a column kind"),
        (AutoClassifier(column_kinds=dict.fromkeys("abcde", "id")), "Leave at least one"),
        (MLMClassifier("knn"), "decoder='knn' is unknown"),
        (MLMClassifier(alpha=-1), "alpha=-1 must be a number from 0 up"),
        (MLMClassifier(power=0), "power=0 must be a number above 0"),
        (MLMClassifier(references=0.5), "references=0.5 must be a whole number"),
        (CorrelationRidgeClassifier("spearman"), "correlation='spearman' is unknown"),
        (CorrelationRidgeClassifier(np.eye(2)), "each of the 3 labels"),
        (CorrelationRidgeClassifier(references=None), "references=None must be a whole number"),
    ],
)
def test_bad_settings_are_explained(estimator, message):
    with pytest.raises(MultilatError, match=message):
        estimator.fit(named(X), Y)
