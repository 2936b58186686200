"""Unfamiliar rows, and the rows worth labelling."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from multilat import AutoClassifier, MLMClassifier, MultilatError
from multilat.features.encoder import Encoder
from multilat.features.kinds import infer_kinds
from multilat.jobs.labelling import rows_to_label
from multilat.jobs.unfamiliar import unfamiliar
from multilat.models.familiarity import Familiarity
from tests.examples import ESTIMATORS, numbers, table


def long_tailed_table(rows, random):
    words = [[f"w{'abcdefghij'[int(d)]}" for d in str(n)] for n in random.zipf(1.5, 12 * rows)]
    notes = np.reshape(["".join(word) for word in words], (rows, 12))
    return pl.DataFrame(
        {
            "price": random.lognormal(size=rows),
            "size": random.normal(size=rows),
            "shop": [f"s{shop}" for shop in random.zipf(2.5, rows)],
            "note": [" ".join(note) for note in notes],
        }
    )


@pytest.mark.parametrize("rows", [100, 1500])
def test_ordinary_rows_are_flagged_no_more_often_than_is_stated(rows):
    random, rates = np.random.default_rng(0), []
    new = long_tailed_table(2000, random)
    for _ in range(6):
        frame = long_tailed_table(rows, random)
        encoder = Encoder.fit(frame, infer_kinds(frame, {}))
        familiarity = Familiarity.fit(encoder, frame, encoder(frame))
        rates.append(np.mean([bool(reason) for reason in familiarity.reasons(encoder, new)]))
    assert len(familiarity.cutoffs) == 4
    assert familiarity.false_alarms <= (0.01 if rows > 400 else 0.04)
    assert familiarity.false_alarms / 10 < np.mean(rates) < 1.25 * familiarity.false_alarms


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_each_sort_of_strangeness_gets_its_reason(estimator, tmp_path):
    estimator().fit(*table(200)).save(tmp_path / "model")
    row = table(200)[0].row(0, named=True)
    changes = [{}, {"price": 1e300}, {"colour": "mauve"}, {"note": "un tableau dans le port"}]
    assert unfamiliar(tmp_path / "model", [row | change for change in changes]) == [
        None,
        "price is far outside its usual range",
        "colour has a new value",
        "many unknown words",
    ]


def test_usual_values_in_a_new_combination_are_unfamiliar():
    X, Y = numbers(300)
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    found = unfamiliar(AutoClassifier().fit(X, Y), [[1, 1, 0, 0, 0], [1, -1, 0, 0, 0]])
    assert found == [None, "far from the training rows"]


def test_a_wide_sparse_row_in_columns_that_were_never_used_is_unfamiliar():
    X = sparse.random_array((200, 100), density=0.1, rng=0, format="csr")
    X.resize(200, 5000)
    strange = sparse.csr_array(X[:3].toarray()[:, ::-1])
    assert all(unfamiliar(MLMClassifier().fit(X, np.arange(200) % 2), strange))


def test_a_model_that_cannot_tell_says_why(tmp_path):
    with pytest.raises(MultilatError, match="20 distinct training rows"):
        unfamiliar(MLMClassifier().fit(*numbers(10)), numbers(5)[0])
    MLMClassifier().fit(*numbers()).save(tmp_path / "model", diagnostics=False)
    with pytest.raises(MultilatError, match="diagnostics"):
        unfamiliar(tmp_path / "model", numbers(5)[0])


def test_rows_to_label_are_uncertain_and_neither_known_nor_near_copies():
    (X, Y), pool = numbers(), numbers(300, seed=1)[0]
    model = AutoClassifier().fit(X, Y)
    doubt = model.uncertainty(pool)
    copies = pool[doubt.argmax()] + np.random.default_rng(0).normal(0, 0.01, (100, 5))
    listed = rows_to_label(model, np.vstack([pool, copies, X]), 20)["row"].to_numpy()
    assert len(set(listed)) == 20
    assert np.sum(listed >= 300) <= 1
    assert doubt[listed[listed < 300]].mean() > np.quantile(doubt, 0.6)
    assert sorted(rows_to_label(model, np.vstack([pool[:2], pool[:2], X]), 9)["row"]) == [0, 1]
    with pytest.raises(MultilatError, match="not trained on"):
        rows_to_label(model, X)
