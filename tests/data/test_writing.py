import gc
import json

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook
from scipy import sparse

from multilat.data.outputs import check_output
from multilat.data.reading import read_dataset
from multilat.data.writing import write_dataset, write_table
from multilat.errors import MultilatError
from multilat.labels.forms import encode_labels

BLOCKS = [
    pl.DataFrame({"id": ["=1+1", "007"], "labels": [["@a", "b"], []], "=score": [-1, 2]}),
    pl.DataFrame({"id": ["-5"], "labels": [["b"]], "=score": [0.5]}),
]


def test_csv_on_standard_output_runs_no_formula(capsys):
    write_table(iter(BLOCKS), None)
    assert capsys.readouterr().out == "id,labels,'=score\n'=1+1,'@a|b,-1\n007,\"\",2\n-5,b,0.5\n"


def test_excel_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    write_table(iter(BLOCKS), path := tmp_path / "a.xlsx")
    rows = (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    assert rows == [
        ["id", "labels", "=score"],
        ["=1+1", "@a|b", -1],
        ["007", "", 2],
        ["-5", "b", 0.5],
    ]


def test_text_too_long_for_excel_is_not_cut(tmp_path):
    with pytest.raises(MultilatError, match="Row 1 does not fit in Excel"):
        write_table([pl.DataFrame({"text": ["x" * 40_000]})], tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("a[1].parquet", lambda path: pl.read_parquet(path.read_bytes()).to_dicts()),
        ("a.jsonl", lambda path: list(map(json.loads, path.read_text().splitlines()))),
        ("a.json", lambda path: json.loads(path.read_text())),
    ],
)
def test_lists_stay_lists(tmp_path, name, records):
    write_table(iter(BLOCKS), tmp_path / name)
    assert records(tmp_path / name) == [row for block in BLOCKS for row in block.to_dicts()]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_failure_leaves_the_old_output(save, tmp_path, name):
    def blocks():
        yield BLOCKS[0]
        raise MultilatError("bad row")

    with pytest.raises(MultilatError, match="bad row"):
        write_table(blocks(), path := save("old", name))
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_unknown_suffix_lists_the_formats(tmp_path):
    with pytest.raises(MultilatError, match=r"\.parquet"):
        write_table(BLOCKS, tmp_path / "a.doc")


def test_output_that_is_an_input_is_refused(save, tmp_path):
    shard = save("n\n1\n", "shards/1.csv")
    (tmp_path / "soft.csv").symlink_to(shard), (tmp_path / "hard.csv").hardlink_to(shard)
    for output in ("shards/../shards/1.csv", "soft.csv", "hard.csv"):
        for source in (shard, shard.parent):
            with pytest.raises(MultilatError, match="input"):
                check_output(tmp_path / output, "-", source)
    with pytest.raises(MultilatError, match="part of the input"):
        check_output(shard.with_name("new.csv"), shard.parent)
    check_output(shard.with_name("new.csv"), shard)
    check_output(save("old", "shards/a.multilat"), shard.parent)


SOURCES = {
    "lists.csv": "text,n,labels\n@you it's,1.5,a|b\n\"''=x\n2\",,\n-,3,b\n",
    "classes.csv": "code,day,kind\n007,2024-01-31,-a\n008,2024-02-01,b c\n009,,-a\n",
    "flags.csv": "x1,x2,a,b\n1.5,0,1,0\n0,2.5,0,0\n0,0,1,0\n",
    "indices.txt": "3 3 2\n0,1 0:1.5\n 2:2\n1\n",
    "classes.svm": "3 1:1.5\n-1 2:2\n3\n",
}
TABLES = ["csv", "tsv.gz", "jsonl", "parquet", "xlsx", "arff"]
TARGETS = [(name, suffix) for name in SOURCES for suffix in TABLES]
TARGETS += [("flags.csv", "npz"), ("indices.txt", "npz"), ("classes.svm", "npz")]
TARGETS += [("indices.txt", "txt"), ("classes.svm", "txt.gz")]


def contents(data):
    X = data.X.toarray() if sparse.issparse(data.X) else data.X
    space, y = encode_labels(data.y)
    rows = X.tolist() if isinstance(X, np.ndarray) else list(map(list, X.rows()))
    return rows, [list(map(str, row)) for row in space.as_lists(y)]


@pytest.mark.parametrize(("name", "suffix"), TARGETS)
def test_written_dataset_reads_back(read, tmp_path, name, suffix):
    labels = "kind" if name == "classes.csv" else None
    data = read(SOURCES[name], labels, name, blank="none")
    write_dataset(data, path := tmp_path / f"out.{suffix}")
    assert contents(read_dataset(path, labels)) == contents(data)


@pytest.mark.filterwarnings("error")  # an archive left open complains when it is collected
def test_a_workbook_that_cannot_be_saved_is_explained(tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("zipfile.ZipFile.write", full_disk)
    with pytest.raises(MultilatError, match=r"Cannot write .*out.xlsx: No space left"):
        write_table([pl.DataFrame({"n": [1]})], tmp_path / "out.xlsx")
    gc.collect()
    assert not list(tmp_path.iterdir())
