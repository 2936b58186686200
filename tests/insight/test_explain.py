import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import logit

from multilat import (
    AutoClassifier,
    CorrelationRidgeClassifier,
    MLMClassifier,
    MultilatError,
    explain,
    load,
)
from tests.examples import ESTIMATORS, LABELS, as_lists, numbers, table, texts

X, Y = numbers(150)
NEW, NEW_Y = numbers(20, seed=1)
WORDS = dict(zip(LABELS, ["painting", "tribunal", "harbour"], strict=True))
RECIPES = [
    *(estimator() for estimator in ESTIMATORS),
    *(AutoClassifier(route=route) for route in ("landmarks", "iterative")),
    *(MLMClassifier(decoder) for decoder in ("nn", "lls", "br")),
    CorrelationRidgeClassifier(features="raw"),
]


def firsts(explanation):
    given = explanation.table.filter("predicted")
    assert len(given) > 5
    return list(zip(given["label"], given["drivers"].list.first().fill_null(""), strict=True))


@pytest.mark.parametrize("recipe", RECIPES, ids=repr)
def test_every_model_names_the_word_or_the_column_that_makes_the_label(recipe):
    found = firsts(explain(recipe.fit(texts(Y), as_lists(Y)), texts(NEW_Y, seed=1)))
    assert np.mean([first == WORDS[label] for label, first in found]) > 0.9
    found = firsts(explain(recipe.fit(pl.DataFrame(X, list("01234")), Y), NEW))
    assert np.mean([first.startswith(f"{label}=") for label, first in found]) > 0.7


def test_an_effect_is_what_the_model_loses_without_the_word():
    model = AutoClassifier().fit(texts(Y), as_lists(Y))
    line = explain(model, ["Old PAINTING of a small painting"]).table.row(0, named=True)
    both = model.predict_proba(["old painting of a small painting", "old zzz of a small zzz"])
    assert line["drivers"][0] == "painting"
    assert_allclose(line["effects"][0], logit(both[0, 0]) - logit(both[1, 0]), atol=0.01)
    assert_allclose(line["probability"], both[0, 0], rtol=1e-6)


@pytest.mark.parametrize("zeros", [0, 12])
def test_an_effect_is_what_the_model_loses_at_the_usual_value(zeros):
    rows = np.hstack([X[:149], np.zeros((149, zeros))])
    model = MLMClassifier().fit(rows, Y[:149])
    row = np.append([0.4, 0.1, -0.2, 0.3, 0.1], np.zeros(zeros))[None]
    line = explain(model, row, label=0, top=1).table.row(0, named=True)
    both = model.predict_proba(np.vstack([row, np.append(np.median(rows[:, 0]), row[0, 1:])]))
    assert_allclose(line["effects"][0], logit(both[0, 0]) - logit(both[1, 0]), atol=0.01)


@pytest.mark.parametrize("estimator", [AutoClassifier, MLMClassifier])
@pytest.mark.parametrize(
    ("rule", "name"),
    [
        (pl.col("price") > 0, "price="),
        (~pl.col("is_new"), "is_new=False"),
        (pl.col("colour") == "red", "colour=red"),
        (pl.col("sold").dt.year() > 2023, "sold=2024"),
        (pl.col("note").str.contains("small"), "small"),
    ],
    ids=str,
)
def test_each_kind_of_column_is_named_as_the_user_wrote_it(estimator, rule, name):
    frame, new = table(150)[0], table(20, seed=1)[0]
    model = estimator().fit(frame, frame.select(rule).to_series().to_list())
    found = explain(model, new.filter(rule), label=True).table
    assert found["drivers"].list.head(2).list.join("|").str.contains(name).mean() > 0.6
    assert found["row_id"].to_list() == new.filter(rule)["row_id"].to_list()


def test_chinese_comes_in_whole_words():
    random, topics = np.random.default_rng(0), np.array(["地震", "裁员"])
    others = ["今天", "消息", "公司", "地方", "人员", "报道", "发生", "上海", "可能", "已经"]
    classes = random.integers(2, size=150)
    rows = ["".join(random.permutation([topics[c], *random.choice(others, 5)])) for c in classes]
    found = firsts(explain(AutoClassifier().fit(rows[20:], classes[20:]), rows[:20]))
    assert np.mean([first == topics[int(label)] for label, first in found]) > 0.9


def test_an_image_is_explained_by_its_patches(tmp_path):
    image = pytest.importorskip("PIL.Image")
    random, paths = np.random.default_rng(0), [str(tmp_path / f"{row}.png") for row in range(40)]
    for row, path in enumerate(paths):
        pixels = random.integers(40, size=(9, 9), dtype=np.uint8)
        pixels[:3, 6:] += np.uint8(200 * (row % 4 == 0))
        image.fromarray(pixels).save(path)
    model = AutoClassifier().fit(paths, np.arange(40) % 4 == 0)
    line = explain(model, paths[:1]).table.row(0, named=True)
    assert (line["image"], line["drivers"][0]) == (paths[0], "top right")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_training_rows_are_the_nearest_that_have_the_label(form):
    model = MLMClassifier().fit(form(X), Y)
    distances = np.linalg.norm((NEW[:, None] - X) / np.ptp(X, axis=0), axis=2)
    for training in (None, (form(X), Y)):
        lines = explain(model, form(NEW), training=training).table
        for row, label, named in lines.select("row", "label", "training_rows").rows():
            nearest = np.argsort(np.where(Y[:, int(label)], distances[row], np.inf))
            assert named == nearest[:3].tolist()


def test_a_model_without_training_rows_says_so_until_it_is_given_them(tmp_path):
    MLMClassifier().fit(texts(Y), Y).save(tmp_path / "model", diagnostics=False)
    for model in (AutoClassifier(route="landmarks").fit(texts(Y), Y), load(tmp_path / "model")):
        found = explain(model, ["harbour"])
        assert "no training rows" in found.notes[0]
        assert "training_rows" not in found.table
        found = explain(model, ["harbour"], training=(texts(Y), Y))
        assert not found.notes
        assert all("harbour" in text for text in found.table["training_snippets"][0])


def test_a_row_with_nothing_in_it_still_gets_a_line():
    model = AutoClassifier(threshold=0.9999).fit(texts(Y), Y)
    lines = explain(model, ["", None, "?!"]).table
    assert lines.select("row", "predicted", "drivers").rows() == [(r, False, []) for r in range(3)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "tea"}, "no label 'tea'"),
        ({"top": 0}, "at least 1"),
        ({"training": X}, "need their labels"),
        ({"training": (NEW, NEW_Y)}, "that it was fitted on"),
        ({"X": NEW[:0]}, "no rows"),
        ({"X": NEW[:, :2]}, "features"),
    ],
)
def test_bad_input_is_explained(settings, message):
    with pytest.raises(MultilatError, match=message):
        explain(MLMClassifier().fit(X, Y), **{"X": NEW} | settings)
