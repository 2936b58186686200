"""Test and prediction files are read as the training file was."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from multilat.data.layout import Layout
from multilat.errors import MultilatError

TRAIN = "id,zip,size,day,labels\n1,007,1.5,31/01/2024,Oil|grain\n2,123,2.5,01/02/2024,Oil\n"


@pytest.fixture
def like(read):
    return replace(read(TRAIN).layout, optional=["id"])


def test_order_case_and_spellings_follow_training(read, like):
    data = read("LABELS,Day,extra,size ,zip,id\noil;Ship,03/04/2024,x,3,456,9\n", like=like)
    assert data.X.rows() == [(9, "456", 3, date(2024, 4, 3))]
    assert data.feature_names == ["id", "zip", "size", "day"]
    assert data.y == [["Oil", "Ship"]]
    assert any("'extra'" in note for note in data.notes)


def test_single_labels_are_still_lists(read, like):
    assert read("id,zip,size,day,labels\n1,1,1,,grain\n", like=like).y == [["grain"]]


def test_missing_column_is_named(read, like):
    with pytest.raises(MultilatError, match=r"lacks.*'size'.*'sise'"):
        read("id,zip,sise,day,labels\n1,1,1,,grain\n", like=like)


def test_missing_labels_are_named(read, like):
    with pytest.raises(MultilatError, match=r"no labels.*'labels'"):
        read("id,zip,size,day\n1,1,1,\n", like=like)


def test_words_where_training_had_numbers(read, like):
    with pytest.raises(MultilatError, match="'size', row 2 holds 'big'"):
        read("zip,size,day\n1,big,\n", like=like, labelled=False)


def test_ids_may_be_absent_or_change_their_form(read, like):
    assert read("zip,size,day\n1,2,\n", like=like, labelled=False).X.rows() == [
        (None, "1", 2, None)
    ]
    for written in ("A-7", "007", "12345678901234567890"):
        data = read(f"id,zip,size,day\n{written},1,2,\n", like=like, labelled=False)
        assert data.X["id"].to_list() == [written]


def test_prediction_keeps_unlabelled_and_blank_rows(read, like):
    data = read("id,zip,size,day,labels\n1,,,,\n,,,,\n3,,,,a\n", like=like, labelled=False)
    assert (data.X["id"].to_list(), data.y) == ([1, None, 3], None)


def test_prediction_on_one_column_keeps_blank_lines(read):
    like = read("text,label\nhi,a\n").layout
    data = read("text\nfirst, a\n\nthird, or so\n", like=like, labelled=False)
    assert data.X["text"].to_list() == ["first, a", None, "third, or so"]


def test_prediction_on_plain_lines_of_text(read):
    like = read("review,label\nhi,a\n").layout
    data = read('Good, "really"\nBad\n', name="new.txt", like=like, labelled=False)
    assert data.X["review"].to_list() == ['Good, "really"', "Bad"]


def test_label_columns_follow_training(read):
    like = read("n,a,b\n5,1,0\n6,0,1\n", "a:b").layout
    assert read("B,n,A\n0,5,1\n", like=like).y.to_dicts() == [{"a": 1, "b": 0}]
    with pytest.raises(MultilatError, match="lacks the label columns 'b'"):
        read("n,a\n5,1\n", like=like)


def test_model_fitted_on_a_frame_finds_its_labels(read):
    like = Layout({"n": "number"}, 1, label_names=["a", "b"])
    assert read("n,kind\n5,A\n", like=like).y.tolist() == ["a"]
    assert read("n,b,a,other\n5,1,0,1\n", like=like).y.to_dicts() == [{"a": 0, "b": 1}]


def test_model_fitted_on_arrays_reads_columns_by_position(read):
    like = Layout({}, 2, label_names=["0", "1"])
    data = read("p,q,u,v\n5,6.5,1,0\n7,8.5,0,1\n", like=like)
    np.testing.assert_array_equal(data.X, [[5, 6.5], [7, 8.5]])
    assert data.y.to_dicts()[0] == {"0": 1, "1": 0}
    assert read("5,6.5\n7,8.5\n", like=like, labelled=False).X.shape == (2, 2)
    assert read("p,q,label\n5,6.5,1\n", like=like, labelled=False).X.shape == (1, 2)
    with pytest.raises(MultilatError, match="3 feature columns, but training had 2"):
        read("p,q,r\n5,6,7\n", like=like, labelled=False)
