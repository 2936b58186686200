import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from multilat.decoding.decisions import Decision, best_of_rows, top_scores
from multilat.decoding.rules import Rule
from multilat.errors import MultilatError
from tests.direct_mlm import ranks

levels = st.sampled_from([0, 0.1, 0.3, 0.5, 0.9])  # few, so that ties are common
tables = arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=8), elements=levels)


@given(tables, st.data())
def test_best_of_rows_equals_a_stable_sort(scores, data):
    counts = data.draw(arrays(int, len(scores), elements=st.integers(0, 9)))
    assert_array_equal(best_of_rows(scores, counts), ranks(scores) <= counts[:, None])


@given(tables, st.integers(1, 9), st.sampled_from("CF"))
def test_top_scores_keep_the_best_values_and_store_no_zero(scores, count, order):
    top = top_scores(np.asarray(scores, order=order), count)
    assert_array_equal(top.toarray(), scores * (ranks(scores) <= count))
    assert top.data.all()


@given(tables, st.data())
def test_a_row_gets_what_passes_and_then_meets_its_limits(scores, data):
    labels = scores.shape[1]
    thresholds = data.draw(arrays(float, labels, elements=levels))
    most = data.draw(st.integers(1, labels))
    fewest = data.draw(st.integers(0, most))
    chosen = Decision(Rule("macro_f1"), thresholds, fewest, most).choose(scores).toarray()
    for row, found in zip(scores, chosen, strict=True):
        passes = row >= thresholds
        order = np.lexsort((-row, ~passes))
        assert set(np.flatnonzero(found)) == set(order[: np.clip(passes.sum(), fewest, most)])


def test_a_decoders_own_counts_are_kept_within_the_limits():
    decision = Decision(Rule("cardinality"), np.full(4, 2.0), 1, 3, row_counts=True)
    chosen = decision.choose(np.tile([0.2, 0.4, 0.1, 0.3], (3, 1)), np.array([0, 2, 4]))
    assert chosen.toarray().tolist() == [[0, 1, 0, 0], [0, 1, 0, 1], [1, 1, 0, 1]]


@pytest.mark.parametrize(
    ("settings", "rule"),
    [
        ({"threshold": "macro_f1"}, Rule("macro_f1")),
        ({"threshold": 6.5e-12}, Rule("probability", 6.5e-12)),
        ({"threshold": "0.3", "max_labels": 2}, Rule("probability", 0.3, None, 2)),
        ({"threshold": "precision = .95", "min_labels": 0}, Rule("precision", 0.95, 0)),
        ({"threshold": "recall=1", "top_k": np.int64(3)}, Rule("recall", 1.0, 3, 3)),
    ],
)
def test_settings_make_a_rule_that_gives_them_back(settings, rule):
    assert Rule.parse(**settings) == rule
    assert Rule.parse(**rule.as_settings()) == rule


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        *(({"threshold": bad}, "is not a rule") for bad in ("f1", 1.5, -0.1, np.nan, None)),
        ({"threshold": "precision=95"}, "is not a rule"),
        ({"top_k": 0}, "top_k=0 must be a whole number"),
        ({"max_labels": 1.5}, "max_labels=1.5 must be a whole number"),
        ({"top_k": 2, "min_labels": 1}, "not both"),
        ({"min_labels": 3, "max_labels": 2}, "more than max_labels"),
    ],
)
def test_bad_settings_are_explained(settings, cause):
    with pytest.raises(MultilatError, match=cause):
        Rule.parse(**{"threshold": "micro_f1"} | settings)
