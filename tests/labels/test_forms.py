import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.preprocessing import MultiLabelBinarizer

from multilat import MultilatError
from multilat.labels.forms import encode_labels, reorder_labels

MATRIX = np.array([[1, 0], [0, 0], [1, 1]])
LISTS = [["a"], [], ["a", "b"]]


@given(st.lists(st.lists(st.sampled_from(["a", "b", "007", "é"])), min_size=1))
def test_lists_encode_as_scikit_learns_binarizer_and_come_back(lists):
    space, matrix = encode_labels(lists)
    binarizer = MultiLabelBinarizer()
    np.testing.assert_array_equal(matrix.toarray(), binarizer.fit_transform(lists))
    assert space.names.tolist() == binarizer.classes_.tolist()
    assert space.decode(matrix) == [sorted(set(row)) for row in lists]


@pytest.mark.parametrize(
    ("y", "form", "names"),
    [
        (MATRIX, "matrix", [0, 1]),
        (MATRIX.tolist(), "matrix", [0, 1]),
        (pl.Series(MATRIX.tolist()), "matrix", [0, 1]),
        (pd.Series(list(MATRIX)), "matrix", [0, 1]),
        (sparse.coo_matrix(MATRIX), "sparse", [0, 1]),
        (sparse.csr_array(([1, 0, 1, 1], [0, 1, 1, 0], [0, 1, 2, 4])), "sparse", [0, 1]),
        (pd.DataFrame(MATRIX, columns=["z", "a"], dtype="boolean"), "matrix", ["z", "a"]),
        (pl.DataFrame({"z": [1.0, 0.0, 1.0], "a": [False, False, True]}), "matrix", ["z", "a"]),
        (LISTS, "lists", ["a", "b"]),
        ([{3}, set(), {3, 7}], "lists", [3, 7]),
        ([[3], [], [3, 7]], "lists", [3, 7]),
        (pl.Series(LISTS), "lists", ["a", "b"]),
        (pl.DataFrame({"tags": LISTS}), "lists", ["a", "b"]),
        (pd.Series(LISTS, index=[5, 6, 7]), "lists", ["a", "b"]),
    ],
)
def test_every_multi_label_form_gives_the_same_matrix(y, form, names):
    space, matrix = encode_labels(y)
    assert (space.form, space.names.tolist(), space.exclusive) == (form, names, False)
    np.testing.assert_array_equal(matrix.toarray(), MATRIX)
    assert matrix.nnz == 3


@pytest.mark.parametrize("container", [list, np.array, pl.Series, pd.Series, pd.Categorical])
@pytest.mark.parametrize("classes", [["b", "a", "b"], [7, -1, 7], [True, False, True], [2.0, 1, 2]])
def test_classes_come_back(container, classes):
    space, matrix = encode_labels(container([type(classes[0])(value) for value in classes]))
    assert space.exclusive
    assert matrix.indices.tolist() == [1, 0, 1]
    assert space.decode(matrix).tolist() == classes


@pytest.mark.parametrize("y", [MATRIX.astype(np.float32), sparse.csr_array(MATRIX, dtype=bool)])
def test_a_matrix_comes_back_with_its_type(y):
    space, matrix = encode_labels(y)
    assert type(space.decode(matrix)) is type(y)
    assert space.decode(matrix).dtype == y.dtype


def test_the_callers_sparse_matrix_is_left_as_it_was():
    y = sparse.csr_array(([1, 0, 1], [1, 0, 1], [0, 2, 3]))
    encode_labels(y)
    assert (y.data.tolist(), y.indices.tolist()) == ([1, 0, 1], [1, 0, 1])


def test_a_blank_class_comes_back_as_none_where_it_is_allowed():
    space, matrix = encode_labels(["b", np.nan, "a"], allow_blank=True)
    assert space.decode(matrix).tolist() == ["b", None, "a"]


def test_a_column_vector_is_classes():
    with pytest.warns(DataConversionWarning):
        assert encode_labels(np.array([[0], [1]]))[0].exclusive


def test_labels_move_to_their_places():
    moved = reorder_labels(sparse.csr_array(MATRIX), ["a", "b"], ["b", "new", "a"])
    np.testing.assert_array_equal(moved.toarray(), [[0, 0, 1], [0, 0, 0], [1, 0, 1]])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "y is None"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        ([0.5, 1.5], "continuous"),
        (["a", None], r"y\[1\] is missing"),
        (["a", np.nan], r"y\[1\] is missing"),
        (np.array([1, np.inf]), r"y\[1\] is missing"),
        (pd.Series(["a", pd.NA], dtype="string"), r"y\[1\] is missing"),
        (["a", 1], "mixes text"),
        (np.array(["a", 1], dtype=object), "mixes text"),
        ([["a"], [1, 2]], "mixes text"),
        ([["a"], ["a", None]], r"y\[1\] holds a missing"),
        ([[1], [2, np.nan]], r"y\[1\] holds a missing"),
        ([["a"], "b"], r"y\[1\] is 'b'"),
        (pl.Series([["a"], None]), r"y\[1\] is None"),
        ([[0, 1], [2, 0]], "2 in row 1, column 0"),
        (sparse.csr_array([[0, -1]]), "-1 in row 0, column 1"),
        (pd.DataFrame({"a": [1, 0], "b": [1, pd.NA]}), "nan in row 1, column b"),
        (np.array([["a", "b"], ["c", "d"]]), "a in row 0, column 0"),
    ],
)
def test_bad_labels_are_explained(y, message):
    with pytest.raises(MultilatError, match=message):
        encode_labels(y)
