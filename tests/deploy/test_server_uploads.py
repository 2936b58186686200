"""Images, and pretrained encoders."""

import io
import json
import tempfile
from pathlib import Path

import polars as pl
import pytest
from PIL import Image

from multilat import AutoClassifier, MultilatError, make_app
from multilat.deploy.server import limits
from multilat.features.pretrained import embedding
from tests import tiny_encoders
from tests.deploy.servers import assert_scores, refusal, served, wait_until


def files(paths, field="image"):
    return [(field, ("../../x.png", Path(path).read_bytes())) for path in paths]


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return tiny_encoders.colour_images(tmp_path_factory.mktemp("images"), 24, size=(8, 8))


@pytest.fixture(scope="module")
def colours(pictures):
    model = AutoClassifier().fit(*pictures)
    with served(model, max_rows=5) as client:
        yield model, client


def test_each_file_is_a_row_and_none_stays_on_disk(pictures, colours, tmp_path, monkeypatch):
    (paths, names), (model, client) = pictures, colours
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    found = client.post("predict", files=files(paths[:5], "any name")).json()["predictions"]
    assert [row["labels"] for row in found] == [[name] for name in names[:5]]
    assert_scores(found, model, paths[:5])
    wait_until(lambda: not list(tmp_path.iterdir()))
    assert client.post("predict", files=files(paths[:6])).status_code == 413


def test_a_string_is_never_opened(pictures, colours):
    path, client = pictures[0][0], colours[1]
    for row in (path, {"image": path}, [path], {"image": f"{client.base_url}/health"}, {}):
        assert client.ask([row]).status_code == 422
    assert refusal(client.post("predict", files={"image": (None, path)})) == (422, None, "image")


def test_damaged_and_huge_images_are_named(pictures, colours, monkeypatch, caplog):
    good, client = files(pictures[0][:1]), colours[1]
    huge = io.BytesIO()
    Image.new("1", (9000, 9000)).save(huge, "PNG")
    for content, status in [(b"", 422), (good[0][1][1][:-60], 422), (huge.getvalue(), 413)]:
        response = client.post("predict", files=[*good, ("image", ("a.png", content))])
        assert refusal(response) == (status, 1, "image")
    for media, body in [("; boundary=x", b"--x\r\nbad"), ("; boundary=x", b"--x\r\n"), ("", b"a")]:
        headers = {"Content-Type": f"multipart/form-data{media}"}
        assert refusal(client.post("predict", content=body, headers=headers)) == (422, None, "body")
    assert not caplog.text
    monkeypatch.setattr(limits, "PIXELS_PER_REQUEST", 150)
    assert refusal(client.post("predict", files=good * 3)) == (413, 2, "image")


def test_a_mixed_table_takes_rows_beside_its_files(pictures):
    paths, names = pictures
    X = pl.DataFrame({"front": paths, "size": [1.5, 2.5] * 12, "back": paths[::-1]})
    model = AutoClassifier().fit(X, names)
    both = files(X["front"][:2], "front") + files(X["back"][:2], "Back")
    with served(model) as client:

        def post(rows, uploads):
            return client.post("predict", data={"rows": json.dumps(rows)}, files=uploads)

        rows = X[:2, ["size"]].to_dicts()
        assert_scores(post(rows, both).json()["predictions"], model, X[:2])
        assert refusal(post(rows, both[:3])) == (422, None, "back")
        assert refusal(post(X[:2].to_dicts(), both)) == (422, 0, "front")
        assert refusal(client.ask(X[:2].to_dicts())) == (422, 0, "front")
        assert refusal(client.post("predict", files=both)) == (422, 0, "size")


def test_embeddings_of_requests_are_not_cached_and_a_lost_encoder_shows_at_once(
    tmp_path, monkeypatch
):
    encoder = tiny_encoders.text_encoder(tmp_path / "encoder")
    texts, topics = tiny_encoders.topic_texts(30)
    model = AutoClassifier(encoder=encoder).fit(texts[3:], topics[3:])
    with monkeypatch.context() as patch:
        patch.setenv("MULTILAT_CACHE", str(tmp_path / "cache"))
        with served(model) as client:
            found = client.predictions(texts[:3])
    assert not (tmp_path / "cache").exists()
    assert_scores(found, model, texts[:3])
    encoder.rename(tmp_path / "moved")
    monkeypatch.setattr(embedding, "_loaded", {})
    with pytest.raises(MultilatError, match="encoder"):
        make_app(model)
