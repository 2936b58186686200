import pytest

from multilat.features.pretrained import embedding
from tests import tiny_encoders


@pytest.fixture(autouse=True)
def _fresh_process(tmp_path, monkeypatch):
    monkeypatch.setenv("MULTILAT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(embedding, "_loaded", {})


@pytest.fixture
def forget(monkeypatch):
    """Call it to lose the loaded networks and the cache, as on another machine."""

    def forget():
        monkeypatch.setenv("MULTILAT_CACHE", "off")
        embedding._loaded.clear()

    return forget


@pytest.fixture
def text_encoder(tmp_path):
    return tiny_encoders.text_encoder(tmp_path / "text-encoder")


@pytest.fixture
def image_encoder(tmp_path):
    return tiny_encoders.image_encoder(tmp_path / "image-encoder")
