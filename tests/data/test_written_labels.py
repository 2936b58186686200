"""Labels as people write them."""

import numpy as np
import polars as pl
import pytest

from multilat.errors import MultilatError


def column(*cells, name="labels"):
    return pl.DataFrame({"text": ["words"] * len(cells), name: cells}).write_csv()


@pytest.mark.parametrize(
    "cells",
    [
        ("a|b", "b", "a"),
        ("a;b", "b", "a"),
        ("a, b", "b", "a"),
        ("['a', 'b']", "['b']", "['a']"),
        ('["a","b"]', '["b"]', '["a"]'),
        ("['a' 'b']", "['b']", "['a']"),
        ("{a,b}", "{b}", "{a}"),
        (" a | B |a", "b", "a|"),
    ],
)
def test_one_column_of_lists(read, cells):
    data = read(column(*cells))
    assert (data.y, data.label_names) == ([["a", "b"], ["b"], ["a"]], ["a", "b"])


@pytest.mark.parametrize(
    ("yes", "no"), [("1", "0"), ("1.0", "0.0"), ("TRUE", "FALSE"), ("yes", "no"), ("x", "")]
)
def test_a_column_for_each_label(read, yes, no):
    data = read(f"text,red,blue\none,{yes},{no}\ntwo,{yes},{yes}\nthree,{no},{no}\n")
    assert data.y.schema == {"red": pl.UInt8, "blue": pl.UInt8}
    assert data.y.rows() == [(1, 0), (1, 1), (0, 0)]
    assert data.notes[0] == "Labels: the 2 yes/no columns 'red', 'blue'."


@pytest.mark.parametrize(
    "labels", ["t_a,t_b", ["t_a", "t_b"], "t_*", "t_a:t_b", "T_A..T_B", "2-3", "2:3", "-3:-2"]
)
def test_ways_to_name_the_label_columns(read, labels):
    data = read("n,t_a,t_b,member\n5,1,0,1\n7,0,1,0\n", labels)
    assert (data.label_names, data.feature_names) == (["t_a", "t_b"], ["n", "member"])


def test_mistyped_label_column_gets_a_suggestion(read):
    with pytest.raises(MultilatError, match=r"no column 'topcs'\. Did you mean 'topics'"):
        read(column("a", name="topics"), "topcs")


def test_the_only_column_of_repeated_values_is_chosen(read):
    data = read("length,species\n1.5,cat\n2.5,dog\n3.5,cat\n4.5,dog\n")
    assert data.notes == ["Labels: one class per row in column 'species'."]


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        ("n,colour,shape\n" + "1.5,red,box\n2.5,blue,ball\n" * 2, "'colour', 'shape'"),
        ("smoker,age,ill\n1,30.5,0\n0,41.5,1\n", "'smoker', 'ill'"),
        ("n,member,a,b\n1.5,yes,0,1\n2.5,no,1,0\n", "'member', 'a', 'b'"),
    ],
)
def test_unclear_label_columns_list_the_candidates(read, text, candidates):
    with pytest.raises(MultilatError, match=f"candidates are {candidates}.*--labels"):
        read(text)


def test_class_names_with_commas_are_not_split(read):
    assert read(column("Food, drink", "Toys")).y.tolist() == ["Food, drink", "Toys"]
    towns = column("Portland, OR", "Salem, OR", "Austin, TX")
    with pytest.raises(MultilatError, match="--list-separator"):
        read(towns)
    assert read(towns, list_separator="none").y[0] == "Portland, OR"
    assert read(towns, list_separator=",").y[0] == ["Portland", "OR"]


def test_numbered_classes_keep_their_zeros_and_lose_their_decimals(read):
    assert read(column("007", "7", "7.0")).y.tolist() == ["007", "7", "7"]


def test_spellings_are_merged_into_the_commonest(read):
    data = read(column("New York", "new  york ", "New York", "Oslo"))
    assert data.y.tolist() == ["New York", "New York", "New York", "Oslo"]
    assert "new  york = New York" in data.notes[1]


def test_row_with_a_blank_class_is_left_out_and_counted(read):
    data = read("n,label\n1,a\n2,\n3, \n4,b\n")
    assert (data.X["n"].to_list(), data.y.tolist()) == ([1, 4], ["a", "b"])
    assert "Unlabelled rows left out: 2." in data.notes


@pytest.mark.parametrize("text", ["n,labels\n5,a|b\n6,\n7,b\n", "n,y1,y2\n5,1,1\n6,,\n7,0,1\n"])
def test_blank_labels_must_be_explained(read, text):
    with pytest.raises(MultilatError, match=r"row 3.*--blank none.*--blank skip"):
        read(text)
    assert read(text, blank="none").X["n"].to_list() == [5, 6, 7]
    assert read(text, blank="skip").X["n"].to_list() == [5, 7]


def test_empty_brackets_mean_no_labels(read):
    assert read(column("['a, b', \"it's\"]", "[]")).y == [["a, b", "it's"], []]


def test_label_other_than_yes_or_no_names_its_row_and_column(read):
    with pytest.raises(MultilatError, match="'b' holds 2 in row 3"):
        read("n,a,b\n5,1,0\n6,0,2\n", "a,b")


def test_measurements_are_not_classes(read):
    with pytest.raises(MultilatError, match="measurements"):
        read(column(*(f"{row}.25" for row in range(30))))


def test_take_picks_rows_in_every_form(read):
    assert read(column("a", "b", "c")).take([2, 0]).y.tolist() == ["c", "a"]
    assert read(column("a|b", "b")).take([False, True]).y == [["b"]]
    part = read("n,a,b\n5,1,0\n6,0,1\n", "a:b").take(slice(1, None))
    assert (len(part), part.X.rows(), part.y.rows()) == (1, [(6,)], [(0, 1)])
    assert len(part.take([])) == 0


def test_labels_joined_by_spaces_are_not_taken_for_classes(read):
    text = column("haze", "road", "haze road", "haze water", "road water", "water haze", "a haze")
    with pytest.raises(MultilatError, match="--list-separator ' '"):
        read(text)
    assert read(text, list_separator=" ").y[2] == ["haze", "road"]
    opinions = column(
        "good", "bad", *(f"{a} {b}" for a in ("very", "not", "so") for b in ("good", "bad"))
    )
    assert read(opinions).y[2] == "very good"


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("age,income,smoker,asthma,gout", ["31,2.5", "48,3.5"]),
        ("x1,x2,x3,asthma,gout", ["31,2.5", "48,3.5"]),
        ("age,income,is_member,is_late,is_fraud", ["31,2.5", "48,3.5"]),
        ("id,text,is_reply,calm,sad", ["7,so still", "8,so grey"]),
        ("id,text,verified,mood_calm,mood_sad", ["7,so still", "8,so grey"]),
    ],
)
def test_a_yes_no_column_that_may_be_a_feature_is_not_taken_for_a_label(read, header, cells):
    names, text = header.split(","), f"{header}\n{cells[0]},1,0,1\n{cells[1]},0,1,1\n"
    with pytest.raises(MultilatError, match=f"may be features.*--labels '{names[2]}:{names[4]}'"):
        read(text)
    assert read(text, "-2:").X.columns == names[:3]


@pytest.mark.parametrize(
    "text",
    [
        "id,text,calm,sad\n7,so still,1,0\n8,so grey,0,1\n",
        "x1,x2,calm,sad\n31,2.5,1,0\n48,3.5,0,1\n",
        "age,income,mood_calm,mood_sad\n31,2.5,1,0\n48,3.5,0,1\n",
    ],
)
def test_a_block_of_labels_is_found_where_the_other_columns_leave_no_doubt(read, text):
    assert read(text).label_names == text.split("\n")[0].split(",")[2:]


def test_beside_texts_a_flag_unrelated_to_the_labels_is_not_taken_for_one(read):
    random = np.random.default_rng(0)
    calm, verified = random.integers(2, size=(2, 400))
    moods = pl.DataFrame({"text": [f"note {n}" for n in range(400)], "calm": calm, "sad": 1 - calm})
    moods = moods.with_columns(tired=(1 - calm) * random.integers(2, size=400))
    moods = moods.with_columns(sad=pl.col("sad") - pl.col("tired"))
    assert read(moods.write_csv()).label_names == ["calm", "sad", "tired"]
    with pytest.raises(MultilatError, match="may be features"):
        read(moods.with_columns(verified=verified).write_csv())


def test_a_label_given_twice_or_blank_in_a_cell_counts_once(read):
    rows = read("x,labels\n1,b| a|B\n2,|\n3,a||b\n4,b| a|B\n5,b\n")
    assert rows.y == [["b", "a"], [], ["a", "b"], ["b", "a"], ["b"]]
    assert rows.y[0] is not rows.y[3]


def test_labels_on_the_lines_of_one_cell_are_a_list(read):
    assert read('x,label\n1,"oil\r\ngas"\n2,oil\n3,gas\n').y == [["oil", "gas"], ["oil"], ["gas"]]


def test_a_wrapped_class_name_stays_whole(read):
    assert read('x,label\n1,"crude\noil"\n2,gas\n').label_names == ["crude oil", "gas"]
