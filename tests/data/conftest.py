import pytest

from multilat.data import limits
from multilat.data.reading import read_dataset


@pytest.fixture
def save(tmp_path):
    def save(contents, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return save


@pytest.fixture
def read(save):
    def read(contents, labels=None, name="data.csv", **options):
        return read_dataset(save(contents, name), labels, **options)

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 400)
