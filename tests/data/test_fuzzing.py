"""Whatever is written comes back, and damage gives a message, never a stray exception."""

import csv
import io
import json
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

from multilat.data import limits
from multilat.data.formats import libsvm
from multilat.data.label_lists import BRACKETS, split_cell
from multilat.data.reading import read_dataset
from multilat.data.writing import write_dataset
from multilat.errors import MultilatError

reusing_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
awkward = st.text("ab ,;|\t\n\"'\\%{}[]?é中", max_size=8).map(lambda text: f"a{text}z")


@reusing_folder
@given(
    rows=st.lists(st.tuples(awkward, st.floats(-1e9, 1e9), st.sampled_from(["x", ""])), min_size=1),
    delimiter=st.sampled_from(",;\t"),
    block=st.sampled_from([20, 10**6]),
)
def test_any_csv_that_python_writes(read, monkeypatch, rows, delimiter, block):
    monkeypatch.setattr(limits, "BLOCK_BYTES", block)
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("t", "n", "m"), *rows])
    data = read(text.getvalue(), labelled=False, decimal=".")
    assert data.X.rows() == [(text, number, mark or None) for text, number, mark in rows]


@reusing_folder
@given(rows=st.lists(st.tuples(awkward, awkward), min_size=1, max_size=5), name=awkward)
def test_any_text_survives_arff(read, tmp_path, rows, name):
    records = [{name: text, "y": label} for text, label in rows]
    data = read(json.dumps(records), "y", "a.json", list_separator="none")
    write_dataset(data, tmp_path / "a.arff")
    back = read_dataset(tmp_path / "a.arff", list_separator="none")
    assert (back.X.to_dicts(), back.y.tolist()) == (data.X.to_dicts(), data.y.tolist())


@given(st.lists(awkward))
def test_any_list_that_python_prints(names):
    assert split_cell(repr(names), BRACKETS) == names


ARFF = "@relation 'r -C -2'\n@attribute n real\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
SAMPLES = {
    "a.csv": 'n,day,text,labels\n1.5,31/01/2024,"a, b",x|y\n"2,5",2024-02-01 10:00,c,[\'y\']\n',
    "b.csv": "n;m;a;b\n1,5;3;1;0\n2;4;0;1\n7;5;1;1\n",
    "dense.arff": ARFF.replace("real", "{'p q',r}") + "'p q',0,1\nr,1,1\n",
    "sparse.arff": ARFF + "{0 1.5,1 1}\n{2 1}\n",
    "a.txt": "2 3 4\n0,1 0:1.5 2:1\n3 1:2\n",
    "fast.txt": "__label__a __label__b one\n__label__b two\n",
    "a.jsonl": '{"n": 1, "v": [1, 2], "labels": ["a"]}\n{"n": 2.5, "v": null, "labels": []}\n',
}


def damaged(text, chance):
    letters = list(text)
    for _ in range(chance.randint(1, 4)):
        place = chance.randrange(len(letters))
        letters[place : place + chance.randint(0, 3)] = chance.choice(["", *text, *"\"'\n\0-e9é"])
    return "".join(letters[: chance.choice([None, None, chance.randrange(len(text))])])


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_text_is_read_or_explained(read, name):
    chance = random.Random(0)
    for _ in range(150):
        text = damaged(SAMPLES[name], chance)
        try:
            data = read(text, name=name)
        except MultilatError as error:
            unexplained = "It may be damaged" in str(error)  # the catch-all for libraries' errors
        else:
            unexplained = len(data.take(slice(None))) == 0
        assert not unexplained, text


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "npz", "csv.gz"])
def test_cut_binary_file_is_explained(read, tmp_path, suffix):
    write_dataset(read(SAMPLES["b.csv"], "-2:"), path := tmp_path / f"whole.{suffix}")
    whole = path.read_bytes()
    for length in range(1, len(whole), len(whole) // 10):
        with pytest.raises(MultilatError, match="Cannot read"):
            read(whole[:length], name=f"cut.{suffix}")


_PAIRS = st.dictionaries(st.integers(0, 30), st.floats(allow_nan=False), max_size=4)
_LIBSVM_ROWS = st.tuples(
    st.lists(st.integers(0, 9), max_size=3, unique=True).map(sorted),
    _PAIRS,
    st.sampled_from([" ", "\t", "  "]),
    st.sampled_from(["", "qid:3"]),
    st.sampled_from(["", " ", " # 1:2", "\n", "\n# note"]),
)


@given(st.lists(_LIBSVM_ROWS, min_size=1, max_size=5))
def test_libsvm_reads_as_in_scikit_learn(rows):
    text = "".join(
        space.join([",".join(map(str, labels)), query, *(f"{i}:{pairs[i]}" for i in sorted(pairs))])
        + f"{end}\n"
        for labels, pairs, space, query, end in rows
    )
    X, labels = load_svmlight_file(io.BytesIO(text.encode()), multilabel=True, zero_based=True)
    our_X, our_labels = libsvm._parse(text, first_line=1)
    assert our_X.toarray().tolist() == X.toarray().tolist()
    assert our_labels.to_list() == list(map(list, labels))
