"""Texts and images through the estimators and the model file."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import multilat
from multilat import AutoClassifier, load, read_dataset
from multilat.errors import MultilatError
from multilat.features.encoder import Encoder
from multilat.features.pretrained import embedding
from multilat.features.pretrained.pinning import DEFAULT_FOR_IMAGES, Pretrained
from tests.tiny_encoders import colour_images, topic_texts

ESTIMATORS = ["AutoClassifier", "MLMClassifier", "CorrelationRidgeClassifier", "NeuralClassifier"]


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("kind", ["text", "image"])
def test_every_estimator_learns_through_an_encoder(name, kind, request, tmp_path, forget):
    items, y = topic_texts(90) if kind == "text" else colour_images(tmp_path, 90)
    folder = request.getfixturevalue(f"{kind}_encoder")
    model = getattr(multilat, name)(encoder=folder).fit(items[:75], y[:75])
    assert model.summary_["encoder"] == str(folder)
    assert model.score(items[75:], y[75:]) > 0.9
    expected = model.predict_proba(items[75:])
    model.save(tmp_path / "model")
    forget()
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(copy.predict_proba(items[75:]), expected, atol=1e-4)


def test_an_embedding_is_its_share_of_the_inner_product(text_encoder):
    texts, _ = topic_texts(12)
    X = pl.DataFrame({"text": texts})
    terms = Encoder.fit(X, {"text": "text"})(X).toarray()
    vectors = embedding.embed(Pretrained.pin(text_encoder), texts)
    encoder = Encoder.fit(X, {"text": "text"}, text_encoder)
    both = encoder.reshared(encoder(X), 0.3).toarray()
    expected = 0.7 * terms @ terms.T + 0.3 * vectors @ vectors.T
    np.testing.assert_allclose(0.7 * both @ both.T, expected, atol=1e-5)


@pytest.mark.parametrize(("telling", "low", "high"), [("photo", 0.6, 1), ("note", 0, 0.25)])
def test_the_share_goes_to_what_tells_the_labels(tmp_path, image_encoder, telling, low, high):
    random = np.random.default_rng(0)
    colours, words = random.integers(256, size=(200, 3)), random.integers(60, size=(200, 4))
    paths = [str(tmp_path / f"{row}.png") for row in range(200)]
    for path, colour in zip(paths, colours, strict=True):
        Image.new("RGB", (8, 8), tuple(colour)).save(path)
    X = pl.DataFrame({"photo": paths, "note": [" ".join(map("w{}".format, row)) for row in words]})
    y = colours > 128 if telling == "photo" else np.any(words[..., None] == np.arange(20), axis=1)
    model = AutoClassifier(encoder=image_encoder).fit(X, y)
    assert low <= model.summary_["embedding_share"] <= high


@pytest.mark.parametrize("route", ["exact", "landmarks", "iterative"])
def test_images_and_a_table_are_both_learnt_from(tmp_path, image_encoder, route):
    paths, colours = colour_images(tmp_path, 120)
    size = np.random.default_rng(0).choice([-1, 1], 120) * np.linspace(1, 2, 120)
    X = pl.DataFrame({"size": size, "photo": paths})
    y = np.column_stack([size > 0, np.array(colours) == "red"])
    model = AutoClassifier(encoder=image_encoder, route=route).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) >= 0.9


def test_a_bundle_predicts_without_the_encoders_folder(tmp_path, text_encoder, forget):
    texts, topics = topic_texts(30)
    X = pl.DataFrame({"title": texts, "body": texts[::-1]})
    model = AutoClassifier(encoder=text_encoder).fit(X, topics)
    model.save(tmp_path / "bare")
    model.save(tmp_path / "bundled", bundle=True)
    extra = (tmp_path / "bundled").stat().st_size - (tmp_path / "bare").stat().st_size
    assert 1 < extra / (text_encoder / "model.safetensors").stat().st_size < 1.5
    expected = model.predict_proba(X)
    moved = shutil.move(text_encoder, tmp_path / "moved")
    forget()
    with pytest.raises(MultilatError, match="no such folder"):
        load(tmp_path / "bare").predict(X)
    for copy in (load(tmp_path / "bundled"), load(tmp_path / "bare", encoder=moved)):
        forget()
        np.testing.assert_allclose(copy.predict_proba(X), expected, atol=1e-4)
    assert copy.encoder == str(moved)  # so that a refit finds it too


def test_small_images_are_learnt_as_their_pixels_are(tmp_path):
    paths, colours = colour_images(tmp_path, 30, (6, 5))
    pixels = np.array([np.asarray(Image.open(path)).ravel() for path in paths])
    from_files = AutoClassifier().fit(list(map(Path, paths[:24])), colours[:24])
    expected = AutoClassifier().fit(pixels[:24], colours[:24]).predict_proba(pixels[24:])
    np.testing.assert_allclose(from_files.predict_proba(paths[24:]), expected, atol=1e-6)


def test_small_images_need_no_pytorch(tmp_path):
    colour_images(tmp_path, 12, (6, 5))
    script = (
        "import sys, multilat\n"
        "multilat.AutoClassifier().fit(multilat.read_dataset(sys.argv[1]))\n"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0


def test_paths_that_differ_only_in_case_are_different_images(tmp_path):
    paths = [str(tmp_path / name) for name in ("a.png", "A.png")]
    for path, shade in zip(paths, (0, 255), strict=True):
        Image.new("L", (4, 4), shade).save(path)
    if len(list(tmp_path.glob("*.png"))) == 1:
        pytest.skip("this file system ignores case")
    assert AutoClassifier().fit(paths, ["dark", "light"]).predict(paths).tolist() == [
        "dark",
        "light",
    ]


@pytest.mark.parametrize("as_rows", [list, lambda names: pl.DataFrame({"file": names})])
def test_images_that_are_not_there_are_not_learnt_by_name(as_rows):
    names = [f"photos/{index}.jpg" for index in range(30)]
    with pytest.raises(MultilatError, match=r"no image file 'photos/\d+\.jpg'"):
        AutoClassifier().fit(as_rows(names), [0, 1] * 15)


def test_a_broken_image_is_named_when_it_is_embedded(tmp_path, image_encoder):
    paths, colours = colour_images(tmp_path, 12)
    Path(paths[7]).write_bytes(Path(paths[7]).read_bytes()[:200])
    with pytest.raises(MultilatError, match=r"7\.png is not a readable image"):
        AutoClassifier(encoder=image_encoder).fit(paths, colours)


def test_an_encoder_with_nothing_to_embed_is_refused(image_encoder):
    texts, topics = topic_texts(12)
    for X in (texts, np.eye(12)):
        with pytest.raises(MultilatError, match="nothing to embed"):
            AutoClassifier(encoder=image_encoder).fit(X, topics)


def real(name):
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    try:
        return Pretrained.pin(name)
    except MultilatError:
        pytest.skip(f"{name} cannot be downloaded")


def test_a_real_text_encoder_knows_words_that_training_lacked():
    encoder = str(real("sentence-transformers/all-MiniLM-L6-v2"))
    texts = ["dog", "cat", "horse", "sheep", "piano", "violin", "flute", "drum"]
    model = AutoClassifier(encoder=encoder).fit(texts, ["animal"] * 4 + ["music"] * 4)
    assert model.predict(["goat", "guitar"]).tolist() == ["animal", "music"]


def test_photos_get_the_default_encoder_and_merging_keeps_close_to_it(data_dir):
    network = real(DEFAULT_FOR_IMAGES).network()
    scenes = read_dataset(data_dir / "miml-scenes" / "labels.csv", labels="desert:trees")
    paths = scenes.X.to_series().gather([1, 2, 1901, 1902]).to_list()
    model = AutoClassifier().fit(paths, ["desert"] * 2 + ["trees"] * 2)
    assert model.summary_["encoder"].startswith(f"{DEFAULT_FOR_IMAGES}@")
    exact = network.backbone(**network.prepare(paths)).pooler_output.detach().numpy()
    merged = model.model_.encoder(pl.DataFrame({"photo": paths}))
    assert np.all(np.sum(merged * exact, axis=1) / np.linalg.norm(exact, axis=1) > 0.96)
