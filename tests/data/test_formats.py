import gzip
import io
import json
import struct
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from PIL import Image
from scipy import sparse
from scipy.io import savemat

from multilat.data.reading import read_dataset
from multilat.errors import MultilatError

RECORDS = [{"id": "007", "n": 1.5, "labels": ["a", "b"]}, {"id": "008", "n": 2, "labels": []}]
X = np.array([[1.0, 0, 2], [0, 3, 0], [4, 0, 0], [0, 0, 5]])
Y = np.array([[1, 0], [0, 1], [1, 1], [0, 0]])


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS, indent=2),
        json.dumps({"version": 1, "data": RECORDS}),
        *(pd.DataFrame(RECORDS).to_json(orient=o) for o in ("columns", "split", "index")),
    ],
)
@pytest.mark.parametrize("name", ["a.json", "no-suffix"])
def test_json(read, text, name):
    data = read(text, name=name)
    assert (data.X.rows(), data.y) == ([("007", 1.5), ("008", 2)], [["a", "b"], []])


def test_json_lines_with_uneven_records(read):
    data = read(
        '{"n": 1, "meta": {"id": 12345678901234567890}, "v": [1, 2], "labels": "a"}\n'
        '{"n": "n/a", "v": [3, 4.5], "labels": ["a", 7]}\n',
        name="a.jsonl",
    )
    assert data.feature_names == ["n", "meta.id", "v.0", "v.1"]
    assert data.X.rows() == [(1, "12345678901234567890", 1, 2), (None, None, 3, 4.5)]
    assert data.y == [["a"], ["a", "7"]]


def test_cut_json_lines_name_the_line(read):
    with pytest.raises(MultilatError, match="Line 3 is not valid JSON"):
        read('{"n": 1, "label": "a"}\n\n{"n": 2, "lab', name="a.jsonl")


def test_parquet_types(tmp_path):
    columns = {
        "code": ["12", "13"],
        "price": [Decimal("1.50"), None],
        "kind": pl.Series(["u", "v"], dtype=pl.Categorical),
        "vector": pl.Series([[1, 2], [3, 4]], dtype=pl.Array(pl.Float32, 2)),
        "labels": [[3, 1], []],
    }
    pl.DataFrame(columns).write_parquet(path := tmp_path / "a[1].parquet")
    data = read_dataset(path)
    assert data.X.rows() == [("12", 1.5, "u", 1, 2), ("13", None, "v", 3, 4)]
    assert data.y == [["3", "1"], []]


def test_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    with xlsxwriter.Workbook(
        path := tmp_path / "a.xlsx", {"default_date_format": "d/m/yy"}
    ) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "Orders")
        sheet.write_row(2, 1, ["code", "n", "day", "paid", "label"])
        sheet.write_row(3, 1, ["007", 0.1 + 0.2, date(2024, 2, 1), True, 1])
        sheet.write_row(5, 1, [12, "n/a", date(2024, 3, 1), False, 2])
    data = read_dataset(path)
    assert data.X.rows() == [
        ("007", pytest.approx(0.3), date(2024, 2, 1), True),
        ("12", None, date(2024, 3, 1), False),
    ]
    assert data.y.tolist() == ["1", "2"]
    assert "Read the sheet 'Data', not 'Notes'." in data.notes


def test_libsvm_test_file_keeps_trainings_numbering(read):
    train = read("0,2 0:1 2:2\n 1:3\n", name="train.txt")
    assert train.X.toarray().tolist() == [[1, 0, 2], [0, 3, 0]]
    assert train.y.toarray().tolist() == [[1, 0, 1], [0, 0, 0]]
    test = read("1 1:5 7:1\n", name="test.txt", like=train.layout)
    assert (test.X.toarray().tolist(), test.y.toarray().tolist()) == ([[0, 5, 0]], [[0, 1, 0]])
    assert "training lacked: 1." in test.notes[0]


def test_libsvm_with_one_label_a_row_has_classes(read):
    data = read("+1 1:1\n-1 2:1\n", name="a.svm")
    assert (data.y.tolist(), data.X.shape) == ([1, -1], (2, 2))


def test_extreme_classification_sizes(read):
    data = read("3 4 5\n1 1:2\n\n2 3:1\n", name="a.txt")
    assert data.X.toarray().tolist() == [[0, 2, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1]]
    assert (data.y.shape, data.y.indices.tolist()) == ((3, 5), [1, 2])
    with pytest.raises(MultilatError, match="declares 3 rows"):
        read("3 4 5\n1 1:2\n", name="a.txt")
    with pytest.raises(MultilatError, match="Line 3 "):
        read("3 4 5\n1 1:2\n1 2:\n1 1:1\n", name="a.txt")


def test_fasttext(read):
    data = read("__label__a __label__b Hello, you\nbye __label__b\n", name="a.train")
    assert (data.X["text"].to_list(), data.y) == (["Hello, you", "bye"], [["a", "b"], ["b"]])
    assert read("__label__a one\n__label__b two\n", name="a.txt").y.tolist() == ["a", "b"]


def test_matlab_file_with_both_splits(tmp_path):
    arrays = {"Xtrain": X, "Ytrain": Y, "Xtest": sparse.csc_array(X[:3]), "Ytest": 2 * Y[:3].T - 1}
    savemat(path := tmp_path / "a.mat", arrays)
    train, test = read_dataset(path), read_dataset(path, split="test")
    assert (train.X.tolist(), train.y.toarray().tolist()) == (X.tolist(), Y.tolist())
    assert (test.X.toarray().tolist(), test.y.toarray().tolist()) == (
        X[:3].tolist(),
        Y[:3].tolist(),
    )


def test_npz_of_images_and_classes(tmp_path):
    np.savez(path := tmp_path / "a.npz", x_train=np.ones((2, 3, 3), np.uint8), y_train=[7, 10])
    data = read_dataset(path)
    assert (data.X.shape, data.y.tolist(), data.label_names) == ((2, 9), [7, 10], ["7", "10"])


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"X": X, "y": np.array([{}] * 4)}, "Python objects"),
        ({"X": X, "y": Y[:3]}, "4 rows"),
        ({"X": X, "y": 3 * Y}, "only 0 and 1"),
        ({"foo": X}, "'foo'. Name the arrays"),
    ],
)
def test_unusable_npz(tmp_path, arrays, cause):
    np.savez(path := tmp_path / "a.npz", **arrays)
    with pytest.raises(MultilatError, match=cause):
        read_dataset(path)


def test_idx_folder(save, tmp_path):
    for part, count in (("train", 3), ("t10k", 2)):
        images = struct.pack(">4I", 0x803, count, 2, 2) + bytes(range(4 * count))
        save(gzip.compress(images), f"{part}-images-idx3-ubyte.gz")
        save(struct.pack(">2I", 0x801, count) + bytes(range(count)), f"{part}-labels-idx1-ubyte")
    train = read_dataset(tmp_path)
    test = read_dataset(tmp_path, split="test", like=train.layout)
    assert (train.X.dtype, train.y.tolist()) == (np.uint8, [0, 1, 2])
    assert test.X.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]


@pytest.fixture
def picture(save):
    Image.new("RGB", (4, 4)).save(buffer := io.BytesIO(), "PNG")
    return lambda name: str(save(buffer.getvalue(), name).resolve())


def test_a_folder_for_each_class(picture, tmp_path):
    paths = [picture(name) for name in ("car/2.png", "car/10.PNG", "train/old/1.png")]
    data = read_dataset(tmp_path)
    assert (data.X["image"].to_list(), data.y.tolist()) == (paths, ["car", "car", "train"])
    assert data.layout.columns == {"image": "image"}


def test_class_folders_inside_train_and_test(picture, tmp_path):
    picture("train/cat/1.png"), picture("test/dog/1.png")
    assert read_dataset(tmp_path).label_names == ["cat"]
    assert read_dataset(tmp_path, split="test").label_names == ["dog"]


def test_table_of_file_names(picture, read, tmp_path):
    paths = [picture("images/1.png"), picture("images/2.png")]
    data = read("file,label\n1.png,a\n2.png,b\n")
    assert (data.X["file"].to_list(), data.layout.columns) == (paths, {"file": "image"})
    new = read_dataset(tmp_path / "images", like=data.layout, labelled=False)
    assert new.X["file"].to_list() == paths
    with pytest.raises(MultilatError, match=r"row 2 names the image '3\.png'"):
        read("file,label\n1.png,a\n3.png,b\n")


def test_pascal_voc(picture, save, tmp_path):
    person = "<object><name>person</name><part><name>hand</name></part></object>"
    for stem, objects in (("a", person * 2), ("b", ""), ("c", person)):
        picture(f"JPEGImages/{stem}.png")
        save(f"<annotation>{objects}</annotation>", f"Annotations/{stem}.xml")
    save("a\nb\n", "ImageSets/Main/train.txt"), save("c\n", "ImageSets/Main/val.txt")
    assert read_dataset(tmp_path).y == [["person"], []]
    assert read_dataset(tmp_path, split="test").X["image"][0].endswith("c.png")


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"n,y\n1,a\n"))))
    assert [read_dataset("-").y.tolist() for _ in range(2)] == [["a"], ["a"]]


@pytest.mark.parametrize(
    ("source", "cause"), [("no/such.csv", "no such file"), ("http://127.0.0.1:9/a.csv", "Download")]
)
def test_source_that_is_no_file(source, cause):
    with pytest.raises(MultilatError, match=cause):
        read_dataset(source)
