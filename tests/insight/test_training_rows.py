from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from multilat import AutoClassifier, MLMClassifier, load
from multilat.features.fingerprints import fingerprints
from multilat.jobs.training_rows import find_training_rows, honest_scores
from multilat.models import training
from tests.examples import ESTIMATORS, numbers, table, texts

FORMS = {
    "dense": lambda rows, seed: numbers(rows, seed)[0],
    "sparse": lambda rows, seed: sparse.csr_array(numbers(rows, seed)[0]),
    "table": lambda rows, seed: table(rows, seed)[0],
    "texts": lambda rows, seed: np.array(texts(numbers(rows, seed)[1], seed), dtype=object),
}
X, Y = numbers()


def join(first, second):
    if sparse.issparse(first):
        return sparse.vstack([first, second], format="csr")
    return pl.concat([first, second]) if hasattr(first, "columns") else np.concat([first, second])


@pytest.mark.parametrize("form", FORMS)
def test_some_shuffled_training_rows_among_new_ones_get_their_held_out_scores(form, tmp_path):
    old, new, some = FORMS[form](60, 0), FORMS[form](10, 1), np.arange(50, 0, -3)
    AutoClassifier().fit(old, Y).save(tmp_path / "model")
    model, rows = load(tmp_path / "model"), join(new, old[some])
    found = find_training_rows(model.model_, rows)
    assert found.trained.tolist() == [False] * 10 + [True] * len(some)
    scores = honest_scores(model.model_, rows, found).probabilities
    assert_allclose(scores[:10], model.predict_proba(new))
    assert_array_equal(scores[10:], model.held_out_scores_[np.argsort(model.held_out_.rows)[some]])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_only_rows_with_a_held_out_score_pass_for_honest(estimator):
    model = estimator().fit(X, Y)
    found = find_training_rows(model.model_, X)
    assert found.trained.all()
    assert_array_equal(np.flatnonzero(found.honest), np.sort(model.held_out_.rows))


def test_a_file_saved_by_a_spreadsheet_is_still_the_training_file():
    frame = table()[0]
    model = MLMClassifier().fit(frame, Y).model_
    saved = frame.with_columns(
        pl.col("price").round(14), pl.col("colour").str.to_uppercase(), pl.col("count") * 1.0
    ).drop("row_id")
    assert find_training_rows(model, saved[saved.columns[::-1]]).trained.all()
    for change in (pl.col("count") + 1, pl.col("note") + " more", pl.col("is_new").not_()):
        assert not find_training_rows(model, frame.with_columns(change)).trained.any()


def test_rows_beyond_a_large_fits_sample_count_as_trained(monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_ROWS", 200)
    old, labels = numbers(1000)
    model = AutoClassifier().fit(old, labels).model_
    found = find_training_rows(model, old[:500])
    assert found.trained.all()
    assert 50 < found.honest.sum() < 150
    assert find_training_rows(model, join(numbers(300, 1)[0], old[:10])).trained.sum() <= 10


def test_without_fingerprints_only_the_whole_file_in_order_is_known():
    model = MLMClassifier().fit(X, Y).model_
    older = replace(model, diagnostics=replace(model.diagnostics, seen=None))
    assert_array_equal(
        find_training_rows(older, X, Y).held_out, find_training_rows(model, X).held_out
    )
    assert not find_training_rows(older, X[::-1], Y[::-1]).known
    assert not find_training_rows(replace(model, diagnostics=None), X, Y).known


def test_many_scores_are_kept_sparse(monkeypatch):
    model, rows = AutoClassifier().fit(X, Y).model_, join(X[:5], numbers(5, 1)[0])
    found = find_training_rows(model, rows)
    dense = honest_scores(model, rows, found).probabilities
    monkeypatch.setattr("multilat.models.sample._MOST_DENSE_SCORES", 1)
    monkeypatch.setattr("multilat.models.sample._TOP_SCORES", 1)
    best = honest_scores(model, rows, found).probabilities
    assert_array_equal(best.toarray(), dense * (dense == dense.max(axis=1, keepdims=True)))


def test_fingerprints_stay_what_saved_models_hold():
    frame = table()[0]
    encoder = MLMClassifier().fit(frame, Y).model_.encoder
    row = {"price": 0.1, "count": -3, "is_new": None, "colour": "Émeraude", "note": "港口 report"}
    row = pl.DataFrame([row | {"sold": "2024-02-29 12:00:01"}])
    assert fingerprints(encoder, row).tolist() == [17214214775051482686]
