import polars as pl
import pytest

from multilat import read_dataset
from multilat.data import limits
from multilat.data.shards import open_shards
from multilat.models import training
from tests.scale.tasks import METHODS, assert_same_fit, make, table_task

TABLE = table_task(600)
NEW_ROWS = table_task(50, seed=1).drop("tags")
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "parquet": lambda frame, path: frame.write_parquet(path, row_group_size=250),
    "jsonl": pl.DataFrame.write_ndjson,
}


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 8000)


def written(folder, suffix, cuts=()):
    for index, (start, stop) in enumerate(zip((0, *cuts), (*cuts, len(TABLE)), strict=True)):
        WRITERS[suffix](TABLE[start:stop], path := folder / f"part-{index}.{suffix}")
    return folder if cuts else path


def assert_streams_like_memory(method, source):
    shards = open_shards(source, "tags")
    assert len(list(shards)) > 3
    assert "late" not in shards.layout.label_names
    whole = make(method).fit(read_dataset(source, "tags"))
    assert_same_fit(make(method).fit(shards), whole, NEW_ROWS)
    return whole


@pytest.mark.parametrize("method", METHODS)
def test_every_method_streams_to_the_model_that_memory_gives(tmp_path, method):
    assert_streams_like_memory(method, written(tmp_path, "csv"))


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("cuts", [(), (150, 151, 151, 400)], ids=["file", "folder"])
def test_every_format_streams_to_the_model_that_memory_gives(tmp_path, suffix, cuts):
    assert_streams_like_memory("landmarks", written(tmp_path, suffix, cuts))


@pytest.mark.parametrize("method", ["landmarks", "hinge", "iterative", "ml-mlm-references"])
def test_rows_beyond_the_sample_stream_alike(tmp_path, monkeypatch, method):
    monkeypatch.setattr(training, "SAMPLE_ROWS", 200)
    model = assert_streams_like_memory(method, written(tmp_path, "parquet"))
    assert model.summary_["rows"] == 600
    assert len(model.held_out_.rows) == {"iterative": 600, "hinge": 26}.get(method, 200)
