import shutil

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from multilat import MultilatError, NeuralClassifier, load
from multilat.features.pretrained import embedding
from multilat.progress import listening
from tests.examples import numbers

pytest.importorskip("transformers")
from tests import tiny_encoders

SETTINGS = {"finetune": True, "learning_rate": 0.003, "hidden": 16, "patience": 0}


@pytest.mark.parametrize("kind", ["text", "image"])
def test_a_tuned_encoder_learns_and_travels_in_the_model_file(kind, tmp_path):
    items, y = (
        tiny_encoders.topic_texts(90)
        if kind == "text"
        else tiny_encoders.colour_images(tmp_path, 90)
    )
    folder = getattr(tiny_encoders, f"{kind}_encoder")(tmp_path / "encoder")
    frozen = NeuralClassifier(encoder=folder, hidden=16).fit(items[:75], y[:75])
    model = NeuralClassifier(encoder=folder, **SETTINGS).fit(items[:75], y[:75])
    losses = [row["encoder_validation_loss"] for row in model.history_ if "encoder_epoch" in row]
    assert len(losses) == 4
    assert losses[-1] < losses[0]
    assert model.score(items[75:], y[75:]) > 0.9
    before, after = (next(iter(m.model_.encoder.embeddings.values())) for m in (frozen, model))
    assert not np.allclose(before(items[:5]), after(items[:5]), atol=1e-3)
    held = [items[row] for row in model.held_out_.rows]
    assert_array_equal(model.held_out_.rows, frozen.held_out_.rows)
    assert_allclose(model.held_out_scores_, model.predict_proba(held), atol=1e-4)

    expected = model.predict_proba(items[75:])
    model.save(tmp_path / "model")
    shutil.rmtree(folder)
    embedding._loaded.clear()
    assert_array_equal(load(tmp_path / "model").predict_proba(items[75:]), expected)


def test_fine_tuning_resumes_on_a_table_with_two_texts(tmp_path):
    texts, y = tiny_encoders.topic_texts(60)
    X = pl.DataFrame({"title": texts, "size": numbers()[0][:, 0], "body": texts[::-1]})
    settings = SETTINGS | {
        "encoder": tiny_encoders.text_encoder(tmp_path / "encoder"),
        "column_kinds": {"title": "text", "body": "text"},
        "contrastive": 0.2,
        "accumulation": 2,
    }
    model, stages = NeuralClassifier(**settings, checkpoint=tmp_path / "run"), []

    def interrupt(stage, _):
        if stage.startswith("Fine-tuning, epoch 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), listening(interrupt):
        model.fit(X, y)
    with listening(lambda stage, _: stages.append(stage)):
        model.fit(X, y)
    assert {stage for stage in stages if "Fine" in stage} == {"Fine-tuning, epoch 3 of 3"}
    whole = NeuralClassifier(**settings).fit(X, y)
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


def test_fine_tuning_without_an_encoder_is_explained():
    with pytest.raises(MultilatError, match="no encoder to train"):
        NeuralClassifier(finetune=True).fit(*numbers())
