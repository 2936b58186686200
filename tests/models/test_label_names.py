"""Labels' names as evidence, in the default model."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from multilat import AutoClassifier, MultilatError, advise, evaluate, load
from multilat.insight.advice import rules
from multilat.models.auto.label_names import _plus, name_terms
from multilat.solvers.regression import Regression

RARE = [f"{first}{second}x" for first in "bcdfg" for second in "aeiou"]


def news(each, seed=0):
    """Four common labels, and many with `each` rows. Each name is lost among other words."""
    random = np.random.default_rng(seed)
    labels = [[name] for name in ("oil", "gas", "tin", "tea") * 50]
    labels += [["oil", name] for name in RARE * each]
    words = [[*row, *(f"w{n}" for n in random.integers(300, size=25))] for row in labels]
    return [" ".join(random.permutation(row)) for row in words], labels


def macro_f1(model):
    X, y = news(4, seed=1)
    return evaluate(y, model.predict(X))["macro_f1"]


@pytest.mark.parametrize("route", ["exact", "landmarks", "iterative"])
def test_names_find_rare_labels_on_every_route_and_are_saved(route, tmp_path):
    plain, named = (
        AutoClassifier(route=route, label_names=is_on).fit(*news(2)) for is_on in (False, True)
    )
    assert macro_f1(named) > macro_f1(plain) + 0.1
    named.save(tmp_path / "m.multilat")
    assert macro_f1(load(tmp_path / "m.multilat")) == macro_f1(named)


@pytest.mark.parametrize("route", ["exact", "landmarks"])
def test_a_model_with_names_exports(route, tmp_path):
    from tests.deploy.exports import assert_exports

    model = AutoClassifier(route=route, label_names=True).fit(*news(2))
    assert model.summary_["name_strength"] > 0
    assert_exports(model, news(1, seed=1)[0], tmp_path)


def test_names_are_found_beside_other_columns_and_for_classes():
    def table(each, seed):
        X, y = news(each, seed)
        other = {"size": np.random.default_rng(0).normal(size=len(X)), "more": X[::-1]}
        return pl.DataFrame({"text": X} | other), [row[-1] for row in y]

    plain, named = (AutoClassifier(label_names=is_on).fit(*table(2, 0)) for is_on in (False, True))
    assert named.score(*table(4, 1)) > plain.score(*table(4, 1)) + 0.05


def test_names_that_never_occur_change_nothing():
    X, y = news(2)
    y = [[f"z{name}" for name in row] for row in y]
    plain, named = (AutoClassifier(label_names=is_on).fit(X, y) for is_on in (False, True))
    assert named.summary_["name_strength"] == 0
    assert np.array_equal(named.predict_proba(X), plain.predict_proba(X))
    assert not [
        one for one in advise(plain, "macro_f1").suggestions if "label_names" in one.changes
    ]


def test_a_name_is_split_at_punctuation_and_read_like_a_text():
    encoder = AutoClassifier().fit(["Palm oil - up", "地震 / down"] * 5, [0, 1] * 5).model_.encoder
    terms = name_terms(encoder, np.array(["palm_oil", "PALM-OIL", "灾害/地震", "-"]))
    assert np.diff(terms.indptr).tolist() == [3, 3, 3, 0]


def test_unnamed_labels_and_rows_without_text_are_refused():
    X, y = news(1)
    for rows, labels in [(X, np.arange(len(X)) % 2), (np.arange(len(X))[:, None], y)]:
        with pytest.raises(MultilatError, match="needs a text column"):
            AutoClassifier(label_names=True).fit(rows, labels)
    with pytest.raises(MultilatError, match="true or false"):
        AutoClassifier(label_names=["oil"]).fit(X, y)


@pytest.mark.parametrize(
    ("columns", "slopes"),
    [
        (None, None),
        (None, np.arange(10.0).reshape(5, 2)),
        (None, sparse.csr_array(np.eye(5, 2))),
        (np.array([3, 0]), np.arange(4.0).reshape(2, 2)),
    ],
)
def test_added_slopes_add_to_the_outputs(columns, slopes):
    rows = sparse.csr_array(np.random.default_rng(0).random((4, 5)))
    added = sparse.csr_array(np.eye(5, 2, k=-3))
    regression = Regression(np.ones(2), columns=columns, slopes=slopes)
    assert np.allclose(_plus(regression, added)(rows), regression(rows) + (rows @ added).toarray())


def test_the_advisor_suggests_names_for_a_long_tail_and_confirms_them(monkeypatch):
    monkeypatch.setattr(rules, "_MOST_NETWORK_ROWS", 0)
    data = news(3)
    model = AutoClassifier().fit(*data)
    advice = advise(model, "macro_f1", data=data)
    assert advice.best.label_names
    assert macro_f1(advice.best) > macro_f1(model) + 0.03
