"""The examples, in a process that cannot import multilat, and models with pretrained encoders."""

from functools import partial

import numpy as np
import polars as pl
import pytest

from multilat import AutoClassifier
from multilat.features.pretrained.pinning import Pretrained
from tests import tiny_encoders
from tests.deploy.exports import assert_example_agrees, assert_exports, exported, network
from tests.examples import as_lists, table

_WORDS = [
    ["Painting", "painters", "galería", "музей", "美术馆", "ＡＲＴ", "🎨"],
    ["tribunal's", "Judges", "ΝΟΜΟΣ", "न्यायालय", "法院判决", "§12", "İstinaf"],
    ["harbour", "harbours", "ทะเล", "بحر", "港に着く", "3.5km", "ﬁsh_boat"],
]


def many_scripts(rows, seed):
    """Short texts and long ones."""
    random = np.random.default_rng(seed)
    topics = random.integers(3, size=rows)
    pools = [[*words, *np.ravel(_WORDS), "the", "of,"] for words in _WORDS]
    texts = [" ".join(random.choice(pools[k], random.integers(3, 130))) for k in topics]
    return texts, np.array(["art", "law", "sea"])[topics]


def test_the_table_example(tmp_path):
    X, Y = table(120)
    model = AutoClassifier().fit(X.drop("note"), as_lists(Y))
    new = table(20, seed=1)[0].drop("note")
    new[0, "price"], new[1, "sold"], new[2, "colour"], new[3, "colour"] = None, None, "x", " RED"
    written = new.with_columns(new["is_new"].replace_strict({True: "Yes", False: "no"}))
    written.write_csv(tmp_path / "new.csv")
    path = exported(model, tmp_path).path
    assert_example_agrees("onnx_table.py", model, new, path, tmp_path / "new.csv")


def test_the_text_example(tmp_path):
    pytest.importorskip("regex")
    model = AutoClassifier().fit(*many_scripts(90, seed=0))
    new = [*many_scripts(20, seed=1)[0], "", "wholly unknown", "paintbrush\u00a0harbouring"]
    assert_example_agrees("onnx_text.py", model, new, exported(model, tmp_path).path, *new)


def test_the_image_example(tmp_path):
    model = AutoClassifier().fit(*tiny_encoders.colour_images(tmp_path / "a", 30, size=(6, 8)))
    new, _ = tiny_encoders.colour_images(tmp_path / "b", 6, seed=1)
    assert_example_agrees("onnx_image.py", model, new, exported(model, tmp_path).path, *new)
    assert_exports(model, new, tmp_path, "torchscript")


def test_a_fine_tuned_text_encoder(tmp_path):
    pytest.importorskip("onnxscript")
    encoder = tiny_encoders.text_encoder(tmp_path / "encoder")
    model = network(encoder=encoder, finetune=True, hidden=16, patience=0, batch_size=8)
    model.fit(*tiny_encoders.topic_texts(60))
    assert model.model_.encoder.embeddings["(text)"].pretrained.bundle
    new = [*tiny_encoders.topic_texts(8, seed=1)[0], "", "cow " * 100]
    result = exported(model, tmp_path)
    assert_example_agrees("onnx_text.py", model, new, result.path, *new)
    for path in (result.path, result.description_path):
        assert str(tmp_path).encode() not in path.read_bytes()


def test_an_image_encoder_that_merges_patches(tmp_path, monkeypatch):
    """As the default one does."""
    pytest.importorskip("onnxscript")
    encoder = tiny_encoders.image_encoder(tmp_path / "encoder")
    from multilat.features.pretrained.networks import image, merging

    monkeypatch.setattr(Pretrained, "_is_default", True)
    monkeypatch.setattr(image, "embed_merging", partial(merging.embed_merging, shares=(0.5, 0)))
    model = AutoClassifier(encoder=encoder).fit(*tiny_encoders.colour_images(tmp_path / "a", 30))
    new, _ = tiny_encoders.colour_images(tmp_path / "b", 6, seed=1)
    assert model.model_.encoder.embeddings["(text)"].pretrained.merges_patches
    assert_example_agrees("onnx_image.py", model, new, exported(model, tmp_path).path, *new)


@pytest.mark.parametrize("format", ["pt2", "torchscript"])
def test_an_encoder_beside_other_columns(format, tmp_path):
    def rows(count, seed):
        texts, topics = tiny_encoders.topic_texts(count, seed)
        return pl.DataFrame({"note": texts, "length": list(map(len, texts))}), topics

    encoder = tiny_encoders.text_encoder(tmp_path / "encoder")
    model = AutoClassifier(encoder=encoder, column_kinds={"note": "text"}).fit(*rows(45, 0))
    assert_exports(model, rows(7, 1)[0], tmp_path, format)
