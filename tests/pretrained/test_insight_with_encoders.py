import polars as pl
import pytest

from multilat import (
    AutoClassifier,
    MultilatError,
    NeuralClassifier,
    audit,
    explain,
    load,
    report,
    unfamiliar,
)

pytest.importorskip("transformers")
from tests import tiny_encoders


def test_embedded_texts_are_explained_by_their_words_with_a_note(text_encoder):
    texts, y = tiny_encoders.topic_texts(40)
    found = explain(AutoClassifier(encoder=text_encoder).fit(texts, y), texts[:3])
    assert "embedding" in found.notes[0]
    assert all(words[0] in text for words, text in found.table["drivers", "snippet"].rows())


def test_photos_are_audited_and_explained_by_similar_ones(image_encoder, tmp_path):
    paths, y = tiny_encoders.colour_images(tmp_path, 40)
    noisy = [next(other for other in y if other != y[0]), *y[1:]]
    assert audit(paths, noisy, encoder=image_encoder).suspects["image"][0] == paths[0]
    model = AutoClassifier(encoder=image_encoder).fit(paths, y)
    line = explain(model, paths[5:6], training=(paths, y)).table.row(0, named=True)
    assert (line["drivers"], line["training_ids"][0]) == ([], paths[5])
    assert sum(map(bool, unfamiliar(model, paths))) <= 2
    frame = pl.DataFrame({"photo": paths, "size": [row % 7 for row in range(40)]})
    model = AutoClassifier(encoder=image_encoder).fit(frame, y)
    assert explain(model, frame[:1]).table["drivers"][0][0] == "photo"


def test_a_fine_tuned_encoder_does_not_audit_what_it_learnt(text_encoder):
    texts, y = tiny_encoders.topic_texts(30)
    model = NeuralClassifier(encoder=text_encoder, finetune=True, epochs=1).fit(texts, y)
    with pytest.raises(MultilatError, match="fine-tuned"):
        audit(texts, y, model=model)


def test_what_is_sent_on_does_not_say_where_the_encoder_was(text_encoder, tmp_path):
    pytest.importorskip("jinja2")
    texts, y = tiny_encoders.topic_texts(30)
    model = AutoClassifier(encoder=text_encoder).fit(texts, y)
    model.save(shipped := tmp_path / "shipped.multilat", bundle=True, diagnostics=False)
    report(model, output=(page := tmp_path / "page.html"))
    for file in (shipped, page):
        assert tmp_path.name.encode() not in file.read_bytes()
    assert load(shipped).predict_proba(texts) == pytest.approx(model.predict_proba(texts))
