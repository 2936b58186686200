import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import expit

from benchmarks.datasets import long_tailed
from multilat import AutoClassifier, MLMClassifier, MultilatError, audit, load
from multilat.insight.audit import neighbourhoods
from multilat.insight.audit.entries import Entries, _surplus, evidence
from multilat.insight.audit.noise import _Noise
from multilat.models import training
from tests.examples import ESTIMATORS, LABELS, as_lists, numbers, table, texts

X, Y = numbers(300)
PLAIN = np.argsort(-np.abs(X[:, :3]).min(axis=1))[:4]  # far from every label's border
NOISY = Y.copy()
NOISY[PLAIN, [0, 1, 2, 0]] ^= 1


def first_findings(found, count=4):
    return set(found.suspects.head(count).select("row", "problem", "suggestion").rows())


def planted(names):
    words = {0: ("missing", "add"), 1: ("wrong", "remove")}
    places = zip(PLAIN.tolist(), [0, 1, 2, 0], strict=True)
    return {(r, words[NOISY[r, c]][0], f"{words[NOISY[r, c]][1]} {names[c]}") for r, c in places}


@pytest.mark.parametrize("rows", [X, sparse.csr_array(X), table(300)[0], texts(Y)], ids=type)
def test_planted_mistakes_come_first(rows):
    found = audit(rows, as_lists(NOISY))
    assert first_findings(found) == planted(LABELS)
    assert found.suspects["confidence"].is_sorted(descending=True)
    assert found.suspects["snippet"].str.len_chars().min() > 10


@pytest.mark.parametrize("estimator", [*ESTIMATORS, lambda: MLMClassifier("nn")])
def test_any_model_audits_its_own_rows_in_any_order(estimator):
    model = estimator().fit(X, NOISY)
    assert first_findings(audit(X, NOISY, model=model), 12) >= planted("012")
    turned = {(299 - row, *rest) for row, *rest in planted("012")}
    assert first_findings(audit(X[::-1], NOISY[::-1], model=model), 12) >= turned


def test_new_rows_are_judged_by_predictions_and_a_stripped_model_is_not_trusted(tmp_path):
    found = audit(X, NOISY, model=AutoClassifier().fit(*numbers(300, seed=1)))
    assert (first_findings(found), found.method) == (planted("012"), "the model's predictions")
    frame = table(300)[0]
    MLMClassifier().fit(frame, NOISY).save(tmp_path / "model", diagnostics=False)
    found = audit(frame[frame.columns[::-1]], NOISY, model=load(tmp_path / "model"))
    assert first_findings(found) == planted("012")
    assert "scored anew" in found.notes[0]


@pytest.mark.parametrize("count", [2, 3])
def test_a_wrong_class_gets_the_right_one_suggested(count):
    right = X[:, :count].argmax(axis=1)
    row, given = np.diff(np.sort(X[:, :count]))[:, -1].argmax(), right.copy()
    given[row] = (right[row] + 1) % count
    line = audit(X, LABELS[given]).suspects.row(0, named=True)
    assert (line["row"], line["label"]) == (row, LABELS[given[row]])
    assert line["suggestion"] == f"change to {LABELS[right[row]]}"


def test_copies_that_disagree_are_listed_side_by_side():
    labels = np.vstack([Y, Y[[7, 3, 7]]])
    labels[302, 0] ^= 1
    conflicts = audit(np.vstack([X, X[[7, 3, 7]]]), labels).conflicts
    others = conflicts["suggestion"].str.strip_prefix("compare with row ").cast(int)
    assert list(zip(conflicts["row"], others, strict=True)) == [(7, 302), (300, 302), (302, 7)]


def test_rows_beyond_one_solve_and_beyond_the_sample_are_audited(monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_ROWS", 50)
    monkeypatch.setattr(neighbourhoods, "_UNCUT_ROWS", 100)
    monkeypatch.setattr(neighbourhoods, "_NEIGHBOURHOOD_ROWS", 120)
    parts = neighbourhoods.neighbourhoods(X, np.arange(300), np.random.default_rng(0))
    assert_array_equal(np.sort(np.concatenate(parts)), np.arange(300))
    assert max(map(len, parts)) <= 120
    assert first_findings(audit(X, NOISY), 6) >= planted("012")


@pytest.mark.parametrize("rate", [0.03, 0.1])
@pytest.mark.parametrize("gap", [0, 3])
def test_confidence_is_about_the_share_that_are_mistakes(rate, gap):
    rows, right = numbers(1000)
    rows[:, :3] += gap * right
    wrong = np.random.default_rng(1).random(right.shape) < rate
    found = audit(rows, right ^ wrong, min_confidence=0.2)
    assert found.expected_mistakes == pytest.approx(wrong.sum(), rel=0.15)
    hits = wrong[found.suspects["row"], found.suspects["label"].cast(int)]
    assert found.suspects["confidence"].mean() == pytest.approx(hits.mean(), abs=0.1)


def test_confidence_holds_among_hundreds_of_rare_labels():
    rows, right = long_tailed(2500, seed=0, features=3000, labels=400)
    right = right.toarray().astype(bool)
    chance = np.where(right, 0.1, 0.1 * right.mean())
    wrong = np.random.default_rng(1).random(right.shape) < chance
    suspects = audit(rows, right ^ wrong, min_confidence=0.5).suspects
    hits = wrong[suspects["row"], suspects["label"].cast(int)]
    assert hits.sum() > wrong.sum() / 3
    assert suspects["confidence"].mean() == pytest.approx(hits.mean(), abs=0.15)


@pytest.mark.parametrize("clarity", [0, 1, 3])
def test_labels_that_are_merely_hard_to_predict_are_not_called_mistakes(clarity):
    rows = numbers(1000)[0]
    labels = np.random.default_rng(1).random((1000, 3)) < expit(clarity * rows[:, :3])
    assert audit(rows, labels, min_confidence=0.5).suspects.is_empty()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_evidence_of_other_labels_equals_plain_counting(form):
    random = np.random.default_rng(0)
    labels, scores = random.random((40, 4)) < 0.4, random.uniform(0.1, 0.9, (40, 4))
    entries = Entries.of(sparse.csr_array(labels), form(scores))
    views = evidence(entries, sparse.csr_array(labels), form(scores), exclusive=False)
    for found, row, label in zip(views, entries.rows, entries.labels, strict=True):
        rest, others = np.delete(labels, label, axis=1), np.arange(40) != row
        groups = [(rest == rest[row]).all(axis=1), *rest.T[rest[row]]]
        table = np.column_stack([labels[:, label], scores[:, label], np.ones(40)])
        alike, *beside = (_surplus(*table[group & others].sum(axis=0)) for group in groups)
        expected = alike, max([0, *beside]), min([0, *beside]), np.mean(beside or 0)
        assert_allclose(found[3:], expected, atol=1e-9)


def test_the_noise_models_slopes_are_those_of_its_cost():
    random = np.random.default_rng(0)
    noise = _Noise(random.normal(size=(50, 2)), random.random((50, 2)) / 2, random.random(50) < 0.5)
    at, weights = random.normal(size=5) - 1, random.random(50)
    numeric = approx_fprime(at, lambda parameters: noise.cost(parameters, weights)[0])
    assert_allclose(noise.cost(at, weights)[1], numeric, atol=1e-4)


def test_an_audit_that_finds_nothing_keeps_its_columns():
    found = audit(X, Y[:, 0], min_confidence=1)
    assert found.table.is_empty()
    assert found.table.schema["suggestion"] == pl.String


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"y": None}, "no labels to audit"),
        ({"y": Y[:5]}, "rows"),
        ({"min_confidence": 20}, "from 0 to 1"),
        ({"model": 3}, "fitted multilat estimator"),
    ],
)
def test_bad_input_is_explained(settings, message):
    with pytest.raises(MultilatError, match=message):
        audit(X, **{"y": Y} | settings)


def test_tiny_values_are_not_taken_for_copies():
    assert audit(X[:60] * 1e-60, Y[:60]).conflicts.is_empty()
