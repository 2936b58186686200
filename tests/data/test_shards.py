import pickle

import polars as pl
import pytest

from multilat.data.reading import read_dataset
from multilat.data.shards import open_shards
from multilat.data.writing import write_table
from multilat.errors import MultilatError

pytestmark = pytest.mark.usefixtures("small_blocks")

FRAME = pl.DataFrame(
    {
        "n": [row + 0.5 for row in range(150)],
        "text": [f'line {row},\n"quoted"' for row in range(150)],
        "labels": ["a|b"] * 50 + ["Late"] * 50 + ["late", None] * 25,
    }
)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.jsonl"])
def test_blocks_add_up_to_the_whole_file(tmp_path, name):
    write_table([FRAME], path := tmp_path / name)
    whole, shards = read_dataset(path, blank="skip"), open_shards(path, blank="skip")
    for _ in range(2):
        blocks = list(shards)
        assert max(map(len, blocks)) < 30
        assert pl.concat(block.X for block in blocks).equals(whole.X)
        assert [row for block in blocks for row in block.y] == whole.y
        assert "Unlabelled rows left out: 25." in shards.notes
    assert shards.layout.columns == {"n": "number", "text": "string"}
    assert 2000 < shards.size_bytes < 20_000


def test_a_worker_can_read_its_own_part_of_one_parquet_file(tmp_path):
    FRAME.write_parquet(path := tmp_path / "a.parquet")
    parts = pickle.loads(pickle.dumps(open_shards(path, blank="none").parts))
    assert len(parts) > 1
    assert [n for part in parts for block in part() for n in block.X["n"]] == FRAME["n"].to_list()


def test_folder_of_shards_is_read_in_natural_order(save, tmp_path):
    save("n,label\n3,a\n", "part-10.csv"), save("LABEL,N\nb,2\n", "part-2.csv")
    save("n,label\n", "part-0.csv"), save("n,label\n1,a\n", "part-1.csv"), save("", "_SUCCESS")
    assert [block.X.item() for block in open_shards(tmp_path)] == [1, 2, 3]
    assert read_dataset(tmp_path).X["n"].to_list() == [1, 2, 3]


def test_training_and_test_files_are_never_joined(save, tmp_path):
    save("n,label\n1,a\n", "train.csv"), save("n,label\n2,a\n", "test.csv")
    save("n,label\n3,a\n", "dev.csv")
    assert read_dataset(tmp_path).X.item() == 1
    assert [block.X.item() for block in open_shards(tmp_path, split="test")] == [2]


def test_shard_with_other_columns_is_named(save, tmp_path):
    save("n,label\n1,a\n", "1.csv"), save("m,label\n2,a\n", "2.csv")
    for job in (read_dataset, lambda folder: list(open_shards(folder))):
        with pytest.raises(MultilatError, match=r"2\.csv.*'n'"):
            job(tmp_path)


def test_lists_that_start_late_are_not_taken_for_classes(save):
    path = save("n,labels\n" + "1,a\n" * 200 + "2,a|b\n")
    with pytest.raises(MultilatError, match="--list-separator"):
        list(open_shards(path))
    assert list(open_shards(path, list_separator="|"))[-1].y[-1] == ["a", "b"]


def test_errors_in_late_blocks_count_rows_from_the_top(save):
    path = save("n,a,b\n" + "5,1,0\n6,0,1\n" * 100 + "7,0,2\n")
    with pytest.raises(MultilatError, match="row 202"):
        list(open_shards(path, "a:b"))


def test_json_key_that_a_whole_block_leaves_out(save):
    path = save('{"n": 1, "m": 2, "y": "a"}\n' + '{"n": 1, "y": "a"}\n' * 30, "a.jsonl")
    assert [m for block in open_shards(path) for m in block.X["m"]] == [2] + [None] * 30


def test_format_that_cannot_stream_is_one_part(save):
    shards = open_shards(save("0,1 1:2\n1 2:3\n", "a.svm"))
    (part,) = pickle.loads(pickle.dumps(shards.parts))
    assert [block.X.toarray().tolist() for block in part()] == [[[2, 0], [0, 3]]]


def test_prediction_file_without_rows(read, save):
    like = read("n,label\n1,a\n").layout
    shards = open_shards(save("n\n"), like=like, labelled=False)
    assert (list(shards), shards.layout.columns) == ([], {"n": "number"})


def test_columns_that_start_blank(save):
    path = save("n,text,a,b,c\n" + ",hi,x,,\n,ho,,x,\n" * 100 + "1.5,ha,,,x\n")
    shards = open_shards(path, "a:c")
    assert shards.layout.columns == {"n": "number", "text": "string"}
    last = list(shards)[-1]
    assert (last.X.row(-1), last.y.row(-1)) == ((1.5, "ha"), (0, 0, 1))


def test_date_order_shown_by_an_early_block_holds_for_later_ones(read, save):
    like = read("day,label\n31/01/2024,a\n").layout
    path = save("day\n01/31/2024\n" + "02/01/2024\n" * 100, "american.csv")
    last = list(open_shards(path, like=like, labelled=False))[-1]
    assert last.X["day"][-1].month == 2
