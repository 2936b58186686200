import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.datasets import make_multilabel_classification
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from multilat import MultilabelStratifiedKFold, MultilatError, train_test_split

X, Y = make_multilabel_classification(103, 5, n_classes=4, random_state=0)
LISTS = [[f"label {label}" for label in np.flatnonzero(row)] for row in Y]
GROUPS = np.arange(103) // 4


def folds(y=Y, **settings):
    return [test.tolist() for _, test in MultilabelStratifiedKFold(**settings).split(X, y)]


def test_every_row_is_tested_once_and_trained_on_otherwise():
    splits = list(MultilabelStratifiedKFold().split(X, Y))
    assert [len(test) for _, test in splits] == [21, 21, 21, 20, 20]
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(103))
    assert all(sorted([*train, *test]) == list(range(103)) for train, test in splits)


def test_only_the_seed_changes_the_folds():
    assert folds() == folds() != folds(random_state=1)
    assert folds(shuffle=False) == folds(shuffle=False, random_state=1)


@pytest.mark.parametrize("y", [LISTS, sparse.coo_array(Y), pl.DataFrame(Y), pd.DataFrame(Y)])
def test_every_form_of_y_gives_the_same_folds(y):
    assert folds(y) == folds()


def test_it_works_in_scikit_learns_searches():
    model, splitter = KNeighborsClassifier(), MultilabelStratifiedKFold(3)
    scores = cross_val_score(model, X, Y, cv=splitter, groups=GROUPS)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(model, {"n_neighbors": [5]}, cv=splitter).fit(X, Y, groups=GROUPS)
    assert search.best_score_ == pytest.approx(scores.mean())
    assert repr(splitter) == "MultilabelStratifiedKFold(n_splits=3, random_state=0, shuffle=True)"


def test_train_test_split_keeps_each_arrays_kind_and_rows_together():
    ids = pd.Series(range(103), index=range(103, 0, -1))
    *parts, _, rows = train_test_split(pl.DataFrame(X), LISTS, sparse.coo_array(X), ids)
    _, frame, _, lists, _, matrix = parts
    assert len(rows) == 26
    assert lists == [LISTS[row] for row in rows]
    np.testing.assert_array_equal(frame.to_numpy(), X[rows])
    np.testing.assert_array_equal(matrix.toarray(), X[rows])
    np.testing.assert_allclose(Y[rows].sum(axis=0), Y.mean(axis=0) * 26, atol=1.5)


def test_train_test_split_takes_labels_and_groups_apart_from_the_arrays():
    train, test = train_test_split(GROUPS, stratify=Y, groups=GROUPS, test_size=20)
    assert len(test) == 20
    assert not set(train) & set(test)


def test_bad_input_is_explained():
    with pytest.raises(MultilatError, match="100 and 103 rows"):
        folds(Y[:100])
    with pytest.raises(MultilatError, match="100 and 103 rows"):
        train_test_split(X[:100], Y)
    with pytest.raises(MultilatError, match="y is None"):
        folds(None)
    with pytest.raises(MultilatError, match="stratify=y"):
        train_test_split(X)
