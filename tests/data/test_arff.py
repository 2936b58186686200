from datetime import date

import pytest

from multilat.errors import MultilatError

HEAD = "@relation 'r: -C -2'\n@attribute n numeric\n@attribute m real\n"
HEAD += "@attribute a {0,1}\n@attribute b {0,1}\n@data\n"


def test_quotes_escapes_comments_and_missing_values(read):
    data = read(
        r"""% a comment
@RELATION 'r: -C 2'
@attribute 'it\'s' {0,1}
@attribute "100% b"	{0, 1} % another
@attribute colour { red, 'dark, blue', 7 }
@attribute note string
@attribute n INTEGER
@attribute day date "dd/MM/yyyy"
@DATA
1,0,'dark, blue','50% \"off\"\nnow',3,01/02/2024 % trailing
% between
0, 1, 7, '?', ?, ?
""",
        name="a.arff",
    )
    assert data.y.to_dict(as_series=False) == {"it's": [1, 0], "100% b": [0, 1]}
    assert data.X.drop("day").rows() == [("dark, blue", '50% "off"\nnow', 3), ("7", "?", None)]
    assert data.X["day"].to_list() == [date(2024, 2, 1), None]


def test_nested_mulan_xml_wins_over_the_relation_name(read, save):
    xml = '<labels xmlns="urn:x"><label name="b"><label name="R&amp;D"/></label></labels>'
    text = HEAD.replace("-C -2", "-C 1").replace(" a ", " R&D ") + "1,2,0,1\n"
    save(xml, "set.xml")
    assert read(text, name="set-train.arff").label_names == ["R&D", "b"]
    assert read(text, str(save(xml, "other.xml")), "x.arff").label_names == ["R&D", "b"]


def test_xml_cannot_pull_in_other_files(read, save):
    secret = save("b", "secret.txt")
    save(f'<!DOCTYPE l [<!ENTITY e SYSTEM "{secret.as_uri()}">]><labels>&e;</labels>', "set.xml")
    with pytest.raises(MultilatError, match="entity"):
        read(HEAD + "1,2,0,1\n", name="set.arff")


@pytest.mark.parametrize(
    "rows", ["{0 1.5,2 1}\n{}\n{1 -2e1,3 1}\n", "{ 2 1, 0 '1.5' } % c\n{ }\n\n{1 -20,3 1}"]
)
def test_sparse_rows(read, rows):
    data = read(HEAD + rows, name="a.arff")
    assert data.X.toarray().tolist() == [[1.5, 0], [0, 0], [0, -20]]
    assert data.y.rows() == [(1, 0), (0, 0), (0, 1)]


def test_sparse_rows_leave_out_the_first_nominal_value(read):
    head = "@relation r\n@attribute n numeric\n@attribute class {neg,pos}\n@data\n"
    data = read(head + "{0 2}\n{1 pos}\n", name="a.arff")
    assert (data.X.toarray().tolist(), data.y.tolist()) == ([[2], [0]], ["neg", "pos"])
    words = read(head.replace("numeric", "{x,y}") + "{0 y}\n{1 pos}\n", name="a.arff")
    assert words.X["n"].to_list() == ["y", "x"]


def test_sparse_test_file_in_another_order(read):
    like = read(HEAD + "{0 1}\n", name="a.arff").layout
    swapped = HEAD.replace(" n ", " M ").replace(" m ", " n ")
    assert read(swapped + "{0 5}\n", name="b.arff", like=like).X.toarray().tolist() == [[0, 5]]
    assert read("m,n\n5,0\n", like=like, labelled=False).X.toarray().tolist() == [[0, 5]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,2,0,1\n1,2,0\n", "Line 8 has 3 values"),
        ("1,2,0,1\n1,2,0,1,1\n", "Line 8 has 5 values"),
        ("1,x,0,1\n", "Line 7 has 'x' for 'm'"),
        ("1,2,0,2\n", "Line 7 has '2' for 'b'"),
        ("{0 1}\n{4 1}\n", "Line 8 is not a sparse row"),
        ("{0 1}\n{0 1,0 2}\n", "Line 8 is not a sparse row"),
        ("{0 1}\n{0 1,2", "Line 8 is not a sparse row"),
        ("{0 1}\n{2 3}\n", "Line 8 has '3' for 'a'"),
        ("{0 1,2 ?}\n{3 1}\n", "--blank"),
    ],
)
def test_bad_row_is_named(read, rows, cause):
    with pytest.raises(MultilatError, match=cause):
        read(HEAD + rows, name="a.arff")
