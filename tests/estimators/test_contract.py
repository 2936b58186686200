"""What every estimator promises."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from multilat.linalg.arrays import densify
from tests.examples import CLOSED_FORM, LABELS, as_lists, numbers, table, texts

NAMES = list("abcde")
MATRICES = {
    "lists": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "objects": lambda X: X.astype(object),
    "big-endian": lambda X: X.astype(">f8"),
    "csr": sparse.csr_array,
    "coo matrix": sparse.coo_matrix,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES, index=np.arange(len(X))[::-1]),
    "unnamed pandas": pd.DataFrame,
    "nullable pandas": lambda X: pd.DataFrame(X).astype("Float64"),
    "polars": lambda X: pl.DataFrame(X, NAMES, orient="row"),
    "arrow": lambda X: pl.DataFrame(X, NAMES, orient="row").to_arrow(),
}
TABLES = {
    "pandas": pl.DataFrame.to_pandas,
    "arrow pandas": lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
    "object pandas": lambda frame: frame.to_pandas().astype(object),
    "category pandas": lambda frame: frame.to_pandas().astype({"colour": "category"}),
    "arrow": pl.DataFrame.to_arrow,
    "records": pl.DataFrame.to_dicts,
}
TEXTS = {"tuple": tuple, "array": np.array, "pandas": pd.Series, "polars": pl.Series}


def fitted_probabilities(estimator, X, y, new, **options):
    return clone(estimator).fit(X, y, **options).predict_proba(new)


@pytest.mark.parametrize("form", MATRICES)
def test_every_form_of_matrix_gives_the_same_model(estimator, form):
    (X, Y), (new, _), convert = numbers(), numbers(seed=1), MATRICES[form]
    expected = fitted_probabilities(estimator, X, Y, new)
    assert_allclose(estimator.fit(convert(X), Y).predict_proba(convert(new)), expected, atol=1e-5)
    assert_allclose(estimator.predict_proba(new), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float32])
def test_the_type_of_the_numbers_makes_no_difference(estimator, dtype):
    X, Y = numbers()
    X = (X > 0 if dtype is bool else np.clip(X * 50 + 128, 0, 255)).astype(dtype)
    expected = fitted_probabilities(estimator, X.astype(float), Y, X.astype(float))
    assert_allclose(fitted_probabilities(estimator, X, Y, X), expected, atol=1e-5)


def test_tensors_are_arrays(estimator):
    torch = pytest.importorskip("torch")
    X, Y = numbers()
    found = fitted_probabilities(estimator, torch.tensor(X), torch.tensor(Y), torch.tensor(X))
    assert_array_equal(found, fitted_probabilities(estimator, X, Y, X))


@pytest.mark.parametrize("form", TABLES)
def test_every_form_of_table_gives_the_same_model(estimator, form):
    (X, Y), (new, _), convert = table(), table(seed=1), TABLES[form]
    found = fitted_probabilities(estimator, convert(X), Y, convert(new))
    assert_allclose(found, estimator.fit(X, Y).predict_proba(new), atol=1e-6)
    assert_allclose(found, estimator.predict_proba(convert(new)), atol=1e-6)


@pytest.mark.parametrize("form", TEXTS)
def test_every_form_of_texts_gives_the_same_model(estimator, form):
    _, Y = numbers()
    X, new, convert = texts(Y), texts(Y, seed=1), TEXTS[form]
    found = fitted_probabilities(estimator, convert(X), Y, convert(new))
    assert_array_equal(found, fitted_probabilities(estimator, X, Y, new))


@pytest.mark.parametrize(
    ("convert", "back", "names"),
    [
        (lambda Y: Y.astype(bool), np.ndarray, [0, 1, 2]),
        (np.ndarray.tolist, np.ndarray, [0, 1, 2]),
        (sparse.csc_matrix, sparse.csr_array, [0, 1, 2]),
        (lambda Y: pd.DataFrame(Y, columns=LABELS), np.ndarray, LABELS),
        (lambda Y: pl.DataFrame(Y, LABELS.tolist(), orient="row"), np.ndarray, LABELS),
        (as_lists, list, LABELS),
        (lambda Y: pd.Series(map(set, as_lists(Y))), list, LABELS),
        (lambda Y: pl.Series(as_lists(Y)), list, LABELS),
    ],
)
def test_labels_come_back_in_the_form_they_had(estimator, convert, back, names):
    (X, Y), (new, Y_new) = numbers(), numbers(seed=1)
    plain = clone(estimator).fit(X, Y)
    predicted, expected = estimator.fit(X, convert(Y)).predict(new), plain.predict(new)
    assert type(predicted) is back
    assert_array_equal(estimator.classes_, names)
    if back is list:
        assert predicted == as_lists(expected)
    else:
        assert_array_equal(densify(predicted), expected)
    is_right, weights = (expected == Y_new).all(axis=1), np.arange(len(new))
    assert estimator.score(new, convert(Y_new)) == pytest.approx(is_right.mean())
    weighted = estimator.score(new, convert(Y_new), weights)
    assert weighted == pytest.approx(np.average(is_right, weights=weights))


@pytest.mark.parametrize("classes", [["b", "a", "c"], [7, -1, 3], [True, False], [2.0, 1.0]])
@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical, pl.Series])
def test_a_class_is_the_most_probable_one(estimator, classes, container):
    X, _ = numbers()
    y = [classes[index] for index in X[:, : len(classes)].argmax(axis=1)]
    probabilities = estimator.fit(X, container(y)).predict_proba(X)
    assert estimator.classes_.tolist() == sorted(classes)
    assert_allclose(probabilities.sum(axis=1), 1)
    predicted = estimator.predict(X)
    assert_array_equal(predicted, estimator.classes_[probabilities.argmax(axis=1)])
    assert type(predicted.tolist()[0]) is type(classes[0])
    assert np.mean(predicted == y) > 0.85


def test_a_weighted_score_matches_label_columns_by_name(estimator):
    X, Y = numbers()
    frame = pd.DataFrame(Y, columns=LABELS)
    expected = estimator.fit(X, frame).score(X, frame)
    assert estimator.score(X, frame[LABELS[::-1]], np.ones(60)) == expected > 0.6


def test_fitting_again_gives_the_same_model_and_forgets_the_old(estimator):
    X, Y = table()
    first = estimator.fit(X, Y).predict_proba(X)
    estimator.fit(numbers()[0], Y[:, 0])
    assert not hasattr(estimator, "feature_names_in_")
    assert_array_equal(estimator.fit(X, Y).predict_proba(X), first)
    assert estimator.feature_names_in_.tolist() == X.columns


@pytest.mark.parametrize("task", [numbers, table])
def test_the_order_of_the_training_rows_does_not_matter(estimator, task):
    (X, Y), (new, _) = task(300), task(seed=1)
    order = np.random.default_rng(0).permutation(300)
    shuffled = clone(estimator).fit(X[order], Y[order])
    estimator.fit(X, Y)
    assert_allclose(shuffled.predict_proba(new), estimator.predict_proba(new), atol=1e-6)
    rows = order[shuffled.held_out_.rows]
    assert_array_equal(np.sort(rows), estimator.held_out_.rows)
    assert_allclose(
        shuffled.held_out_scores_[rows.argsort()], estimator.held_out_scores_, atol=1e-6
    )


@pytest.mark.parametrize("task", [numbers, table])
def test_a_row_does_not_depend_on_its_batch(estimator, task):
    new, _ = task(1200, seed=1)
    together = estimator.fit(*task()).predict_proba(new)
    for row in (0, 600, 1199):
        assert_allclose(estimator.predict_proba(new[row : row + 1])[0], together[row], atol=1e-8)


@pytest.mark.parametrize("task", [numbers, table])
def test_a_weight_is_as_good_as_repeating_the_row(estimator, task):
    (X, Y), (new, _) = task(100), task(seed=1)
    weights = np.random.default_rng(0).integers(4, size=100)
    repeats = np.repeat(np.arange(100), weights)
    repeated = clone(estimator).fit(X[repeats], Y[repeats])
    estimator.fit(X, Y, sample_weight=weights)
    assert_allclose(estimator.predict_proba(new), repeated.predict_proba(new), atol=1e-6)
    assert_array_equal(estimator.predict(new), repeated.predict(new))


@pytest.mark.parametrize("convert", [np.array, np.float32, sparse.csr_array, pd.DataFrame])
def test_the_callers_data_is_neither_changed_nor_kept(estimator, convert):
    (X, Y), weights = numbers(), np.linspace(1, 2, 60)
    X = convert(np.where(X > 1, X, 0))
    given = copy.deepcopy((X, Y, weights))
    expected = estimator.fit(*given).predict_proba(given[0])
    for before, after in zip((X, Y, weights), given, strict=True):
        assert_array_equal(densify(after), densify(before))
        after *= 0
    assert_array_equal(estimator.predict_proba(X), expected)


def test_threads_can_share_a_model(estimator):
    X, Y = table()
    expected = clone(estimator).fit(X, Y).predict_proba(X)
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(estimator.fit(X, Y).predict_proba, X.iter_slices(2)))
    assert_allclose(np.vstack(rows), expected, atol=1e-5)


def test_held_out_scores_belong_to_the_rows_that_they_name(estimator):
    X, Y = numbers(100)
    held_out = estimator.fit(X, Y, sample_weight=np.arange(100) % 5 > 0).held_out_
    assert (held_out.rows % 5).all()
    assert len(set(held_out.rows)) == (80 if type(estimator) in CLOSED_FORM else 16)
    assert_array_equal(held_out.truth.toarray(), Y[held_out.rows])
    assert 0.8 < np.mean((estimator.held_out_scores_ > 0.5) == Y[held_out.rows]) < 1


def test_the_top_probabilities_are_the_largest(estimator):
    X, Y = numbers()
    probabilities, top = estimator.fit(X, Y).predict_proba(X), estimator.predict_top_k(X, 2)
    assert_array_equal(top.data.reshape(-1, 2).min(axis=1), np.median(probabilities, axis=1))


def test_wrong_rows_are_the_more_uncertain(estimator):
    (X, _), (new, _) = numbers(150), numbers(400, seed=1)
    estimator.fit(X, X[:, :3].argmax(axis=1))
    is_wrong = estimator.predict(new) != new[:, :3].argmax(axis=1)
    uncertainty = estimator.uncertainty(new)
    assert uncertainty[is_wrong].mean() > uncertainty[~is_wrong].mean()


def test_the_core_never_imports_pytorch(tmp_path):
    script = """
import sys, multilat
from tests.examples import CLOSED_FORM, table
X, Y = table()
for estimator in CLOSED_FORM:
    estimator().fit(X, Y).save(sys.argv[1])
    multilat.evaluate(Y, multilat.load(sys.argv[1]).predict(X))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)
