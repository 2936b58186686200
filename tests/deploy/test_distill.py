import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from multilat import (
    AutoClassifier,
    CorrelationRidgeClassifier,
    MLMClassifier,
    MultilatError,
    NeuralClassifier,
    distill,
    evaluate,
    load,
)
from multilat.data.shards import open_shards
from multilat.deploy.comparison import TooInaccurateError
from multilat.deploy.given_rows import GivenRows
from multilat.features.inputs import as_input
from multilat.models.seen import references_of
from tests import examples, tiny_encoders

pytest.importorskip("torch")

from multilat.deploy.distill import student as recipe
from multilat.deploy.distill.blending import blend
from multilat.deploy.distill.lessons import Lessons
from multilat.deploy.distill.terms import Narrowing

X, Y = examples.numbers(200)
NEW_X, NEW_Y = examples.numbers(300, seed=1)


@pytest.fixture(autouse=True)
def _short_training(monkeypatch):
    monkeypatch.setattr(recipe, "_MOST_BLENDS", 1500)
    monkeypatch.setattr(recipe, "_FEWEST_STEPS", 1)
    monkeypatch.setattr("multilat.deploy.comparison._TIMING_SECONDS", 0)


@pytest.fixture(scope="module")
def teacher():
    return AutoClassifier().fit(X, Y)


def _f1(model, X=NEW_X, y=NEW_Y):
    return evaluate(y, model.predict(X))["micro_f1"]


@pytest.mark.parametrize(
    "estimator",
    [
        AutoClassifier(route="landmarks"),
        AutoClassifier(route="iterative"),
        *(MLMClassifier(decoder=name) for name in ("ml", "nn", "lls", "br")),
        CorrelationRidgeClassifier(),
        NeuralClassifier(hidden=32, epochs=15, learning_rate=0.02),
    ],
    ids=repr,
)
def test_a_student_does_about_as_well_as_any_teacher(estimator):
    student = distill(estimator.fit(X, Y), X, Y, tolerance=0.1)
    assert _f1(student) > _f1(estimator) - 0.04
    assert student.estimate().metrics["micro_f1"] == pytest.approx(_f1(student), abs=0.1)
    assert student.model_.decision.rule == estimator.model_.decision.rule


@pytest.mark.parametrize(
    "task",
    [
        lambda X, Y, seed: (X, Y[:, 0] > 0),
        lambda X, Y, seed: (X, examples.LABELS[X[:, :3].argmax(axis=1)]),
        lambda X, Y, seed: (np.where(np.abs(X) < 0.05, np.nan, X), Y),
        lambda X, Y, seed: (sparse.csr_array(np.pad(X > 0, ((0, 0), (0, 60))) * 1.0), Y),
        lambda X, Y, seed: (examples.texts(Y, seed), examples.as_lists(Y)),
        lambda X, Y, seed: examples.table(len(X), seed),
    ],
    ids=["two classes", "classes", "gaps", "few distinct rows", "texts", "table"],
)
def test_a_student_takes_and_gives_what_its_teacher_does(task):
    (rows, y), new = task(X, Y, 0), task(NEW_X, NEW_Y, 1)
    teacher = AutoClassifier().fit(rows, y)
    student = distill(teacher, rows, y, tolerance=0.1)
    assert type(student.predict(new[0])) is type(teacher.predict(new[0]))
    assert _f1(student, *new) > _f1(teacher, *new) - 0.05


def test_a_saved_student_holds_no_rows_and_predicts_without_pytorch(teacher, tmp_path):
    student = distill(teacher, X, Y, output=tmp_path / "small", tolerance=0.1)
    loaded = load(tmp_path / "small")
    assert references_of(loaded.model_.regression) is None
    np.testing.assert_array_equal(loaded.predict_proba(X), student.predict_proba(X))
    assert loaded.set_params(threshold="precision=0.9").thresholds_[0] != student.thresholds_[0]
    program = "import sys, multilat; multilat.load(sys.argv[1]).predict([[0] * 5]); "
    program += "sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, tmp_path / "small"], check=True)


def test_training_rows_get_held_out_scores_and_their_labels_in_any_company(teacher):
    part = np.random.default_rng(0).permutation(200)[:70]
    model, mixed = teacher.model_, np.vstack([NEW_X[:30], X[part]])
    lessons = Lessons.of(model, GivenRows.of(model, mixed))
    targets = lessons.targets(model, teacher.held_out_, lessons.found.held_out).toarray()
    held_out = teacher.held_out_scores_[np.argsort(teacher.held_out_.rows)]
    np.testing.assert_allclose(targets[:30], teacher.predict_proba(NEW_X[:30]), atol=1e-6)
    np.testing.assert_allclose(targets[30:], (held_out[part] + Y[part]) / 2, atol=1e-6)


@pytest.mark.parametrize("is_stripped", [False, True])
def test_the_estimate_is_not_flattered_by_what_the_teacher_memorised(is_stripped, monkeypatch):
    """The labels are noise, which the teacher knows by heart and the student can copy."""
    monkeypatch.setattr(recipe, "_MOST_BLENDS", 6000)
    random = np.random.default_rng(0)
    rows, y = random.normal(size=(200, 150)), random.integers(2, size=(200, 6))
    model = MLMClassifier().fit(rows, y).model_
    model = replace(model, diagnostics=None) if is_stripped else model
    student = distill(model, rows, y, hidden=128, tolerance=1)
    assert student.estimate().metrics["mean_ap"] < 0.66
    assert ("a refit" in " ".join(student.comparison_.notes)) == is_stripped
    held = student.held_out_.rows
    assert evaluate(y[held], scores=student.predict_proba(rows[held]))["mean_ap"] > 0.8


def test_new_labelled_rows_need_no_rehearsal(teacher):
    student = distill(teacher, NEW_X, NEW_Y, tolerance=0.1)
    held_out, (before, after) = student.held_out_, student.comparison_.stages
    rows, y = NEW_X[held_out.rows], NEW_Y[held_out.rows]
    np.testing.assert_allclose(held_out.scores, student.predict_proba(rows), atol=1e-5)
    assert before.quality == pytest.approx(_f1(teacher, rows, y))
    assert after.quality == pytest.approx(_f1(student, rows, y))


@pytest.mark.parametrize("estimator", [AutoClassifier(), MLMClassifier(threshold="cardinality")])
def test_rows_without_labels_are_enough_but_give_no_estimate(estimator):
    student = distill(estimator.fit(X, Y), examples.numbers(400, seed=2)[0], tolerance=0.1)
    assert _f1(student) > _f1(estimator) - 0.04
    with pytest.raises(MultilatError, match="no rows aside"):
        student.estimate()


def test_unlabelled_rows_teach_what_the_labelled_ones_lack(teacher):
    few = X[X[:, 0] > 0.8], Y[X[:, 0] > 0.8]
    alone = distill(teacher, *few, tolerance=1)
    helped = distill(teacher, *few, unlabelled=examples.numbers(400, seed=2)[0], tolerance=1)
    assert _f1(helped) > _f1(alone) + 0.05


def test_labels_that_no_row_shows_are_named():
    classes = examples.LABELS[X[:, :3].argmax(axis=1)]
    is_shown = X[:, :2].max(axis=1) > X[:, 2] + 1
    student = distill(AutoClassifier().fit(X, classes), X[is_shown], tolerance=1)
    assert "will miss them: 'sea'" in " ".join(student.comparison_.notes)


def test_labels_that_are_all_blank_count_as_unknown(teacher):
    assert _f1(distill(teacher, NEW_X, 0 * NEW_Y, tolerance=0.1)) > 0.9


def test_the_same_seed_gives_the_same_student(teacher):
    first, again, other = (
        distill(teacher, NEW_X, random_state=seed, tolerance=1).predict_proba(X)
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_poor_student_is_not_written(teacher, tmp_path):
    with pytest.raises(TooInaccurateError, match=r"tolerance of 0\.03") as caught:
        distill(teacher, X, Y, hidden=1, output=tmp_path / "small")
    assert caught.value.comparison.loss > 0.03
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ((X[:5], Y[:5]), {}, "at least 20 rows"),
        ((X, Y[:50]), {}, "200 rows but y has 50"),
        ((X[:, :3],), {}, "expecting 5 features"),
        ((X, Y), {"hidden": 0}, "width in hidden"),
        ((X, Y), {"terms": 0}, "terms=0"),
        ((X, Y), {"tolerance": -1}, "from 0 to 1"),
        ((X, Y), {"output": "small.onnx"}, "Add --int8"),
        ((np.zeros((900_000, 5)),), {"memory": "200MB"}, "Give fewer rows"),
    ],
)
def test_bad_input_is_explained(teacher, rows, settings, message):
    with pytest.raises(MultilatError, match=message):
        distill(teacher, *rows, **settings)


def test_a_teacher_in_a_file_is_never_replaced_and_shards_are_rows(teacher, tmp_path):
    teacher.save(path := tmp_path / "teacher")
    with pytest.raises(MultilatError, match="also an input"):
        distill(path, X, Y, output=path)
    pl.DataFrame(NEW_X).write_parquet(tmp_path / "rows.parquet")
    assert (
        _f1(distill(path, open_shards(tmp_path / "rows.parquet", labelled=False), tolerance=1))
        > 0.9
    )


def test_a_blend_takes_each_number_and_category_from_some_row():
    table, y = examples.table(100)
    encoder = AutoClassifier().fit(table, y).model_.encoder
    rows = encoder(table)
    blends = blend(encoder, rows, 300, np.random.default_rng(0)).toarray()
    plain, terms = np.hsplit(blends, [-encoder.terms])
    assert np.isin(plain[:, 0], rows.toarray()[:, 0]).all()
    assert np.all(plain[:, -3:].sum(axis=1) == 1)
    np.testing.assert_allclose(np.linalg.norm(terms, axis=1), 1, atol=1e-5)
    assert len(np.unique(plain, axis=0)) > 200


def test_pruning_keeps_the_telling_terms_and_equals_encoding_afresh():
    texts = as_input(examples.texts(Y))
    model = AutoClassifier().fit(texts, Y).model_
    rows = model.encoder(texts)
    narrow = Narrowing.choose(model.encoder, model.scaler, rows, sparse.csr_array(Y), 20)
    (vocabulary,) = narrow.encoder.vocabularies.values()
    assert {"painting", "tribunal", "harbour"} <= set(vocabulary.words)
    assert len(vocabulary.pairs)
    assert len(vocabulary) == narrow.scaler.width < rows.shape[1] / 3
    np.testing.assert_allclose(narrow(rows).toarray(), narrow.encoder(texts).toarray(), atol=1e-6)


def test_a_student_of_embedded_texts_needs_no_encoder(tmp_path):
    encoder = tiny_encoders.text_encoder(tmp_path / "encoder")
    texts, topics = tiny_encoders.topic_texts(90)
    student = distill(
        AutoClassifier(encoder=encoder).fit(texts, topics), texts, topics, tolerance=1
    )
    assert not student.model_.encoder.embeddings
    assert student.score(*tiny_encoders.topic_texts(60, seed=1)) > 0.9
