"""Each rule against a trial of every threshold."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from multilat.decoding.decisions import top_scores
from multilat.decoding.rules import F1_GOALS, Rule
from multilat.decoding.thresholds import tune_decision
from multilat.errors import MultilatError
from multilat.labels.held_out import HeldOut
from tests.direct_mlm import ranks


def held_out_of(truth, scores, weights=None):
    weights = np.ones(len(truth)) if weights is None else weights
    return HeldOut(np.arange(len(truth)), sparse.csr_array(truth, dtype=bool), scores, weights, "")


def generated(seed, rows=30, labels=5, share=0.8):
    """Scores with ties, labels drawn from them, and uneven weights."""
    random = np.random.default_rng(seed)
    scores = (random.random((rows, labels)) ** 2).round(2) * 0.98 + 0.01
    truth = random.random((rows, labels)) < scores * share
    return held_out_of(truth, scores, random.integers(1, 4, rows) / 3 + 1)


def decide(held_out, threshold, exclusive=False, **limits):
    rule = Rule.parse(threshold, **limits)
    return tune_decision(rule, held_out, held_out.truth.shape[1], exclusive)


def measure(held_out, chosen):
    truth, weights = held_out.truth.toarray(), held_out.weights
    hits, given, true = (cells.sum(axis=1) for cells in (truth & chosen, chosen, truth))
    return {
        "micro_f1": 2 * (weights @ hits) / (weights @ (given + true)),
        "samples_f1": weights @ (2 * hits / np.maximum(given + true, 1)),
        "cardinality": -abs(weights @ (given - true)),
        "precision": weights @ hits / max(weights @ given, 1e-9),
        "recall": weights @ hits / (weights @ true),
    }


def outcome(held_out, decision):
    return measure(held_out, decision.choose(held_out.scores).toarray())


def every_outcome(held_out, min_labels=0, max_labels=99):
    rank = ranks(held_out.scores)
    return [
        measure(held_out, ((held_out.scores >= cut) | (rank <= min_labels)) & (rank <= max_labels))
        for cut in [*np.unique(held_out.scores), 2]
    ]


seeds = st.integers(0, 10_000)
limits = st.fixed_dictionaries({"min_labels": st.integers(0, 2), "max_labels": st.integers(2, 6)})


@pytest.mark.parametrize("goal", ["micro_f1", "samples_f1", "cardinality"])
@given(seeds, limits)
def test_no_threshold_serves_the_goal_better(goal, seed, limits):
    held_out = generated(seed)
    best = max(trial[goal] for trial in every_outcome(held_out, **limits))
    assert outcome(held_out, decide(held_out, goal, **limits))[goal] == pytest.approx(best)


@given(seeds, limits, st.sampled_from([0.05, 0.4, 0.6, 0.9, 1.0]), st.sampled_from([0.3, 0.9]))
def test_a_wanted_precision_finds_the_most_that_it_can_or_warns(seed, limits, level, share):
    held_out = generated(seed, share=share)
    trials = every_outcome(held_out, **limits)
    recalls = [trial["recall"] for trial in trials if trial["precision"] >= level - 1e-9]
    with warnings.catch_warnings(record=True, action="always") as warned:
        found = outcome(held_out, decide(held_out, f"precision={level}", **limits))
    assert bool(warned) == (not recalls)
    if recalls:
        assert found["precision"] >= level - 1e-9
        assert found["recall"] == pytest.approx(max(recalls))


@given(seeds, limits, st.sampled_from([0.1, 0.6, 0.9, 1.0]))
def test_a_wanted_recall_takes_the_highest_threshold_or_warns(seed, limits, level):
    held_out = generated(seed)
    trials = every_outcome(held_out, **limits)
    reachable = min(level, trials[0]["recall"])
    with warnings.catch_warnings(record=True, action="always") as warned:
        found = outcome(held_out, decide(held_out, f"recall={level}", **limits))
    assert bool(warned) == (reachable < level - 1e-9)
    assert found == [trial for trial in trials if trial["recall"] >= reachable - 1e-9][-1]


def test_a_precision_out_of_reach_abstains_and_names_the_highest():
    held_out = held_out_of([[0, 1], [1, 0]], np.array([[0.9, 0.8], [0.7, 0.1]]))
    with pytest.warns(UserWarning, match=r"highest precision there is 0\.666.*abstains"):
        decision = decide(held_out, "precision=0.9")
    assert not decision.choose(np.ones((1, 2))).nnz


def test_labels_rare_enough_to_cut_the_search_short_still_get_the_best_threshold():
    random = np.random.default_rng(0)
    truth = random.random((100, 40)) < 0.03
    held_out = held_out_of(truth, (0.4 * truth + 0.5 * random.beta(1, 3, truth.shape)).round(2))
    best = max(trial["micro_f1"] for trial in every_outcome(held_out))
    assert outcome(held_out, decide(held_out, "micro_f1"))["micro_f1"] == pytest.approx(best)


def test_neighbouring_numbers_are_parted():
    scores = np.array([[np.nextafter(0.5, 1), 0.5]])
    chosen = decide(held_out_of([[1, 0]], scores), "cardinality").choose(scores)
    assert chosen.toarray().tolist() == [[1, 0]]


def test_macro_f1_shrinks_each_labels_best_threshold_towards_a_shared_one():
    held_out = generated(0, rows=60)
    truth = held_out.truth.toarray()
    truth[:, 0] = False
    held_out = held_out_of(truth, held_out.scores)

    def best_cut(truth, scores):
        values = np.append(np.unique(scores)[::-1], 0)
        f1 = [np.sum(truth & (scores >= v)) / (truth.sum() + np.sum(scores >= v)) for v in values]
        return values[np.argmax(f1) :][:2].mean()

    own = np.array([best_cut(*column) for column in zip(truth.T, held_out.scores.T, strict=True)])
    trust = truth.sum(axis=0) / (truth.sum(axis=0) + 3)
    expected = trust * own + (1 - trust) * 0.6 * best_cut(truth, held_out.scores)
    assert_allclose(decide(held_out, "macro_f1").thresholds, expected, atol=0.005)


@pytest.mark.parametrize("threshold", [*F1_GOALS, "cardinality", "precision=0.6", "recall=0.5"])
def test_sparse_scores_decide_as_if_the_rest_were_zero(threshold):
    held_out = generated(1)
    top = top_scores(held_out.scores, 3)
    assert_array_equal(
        decide(replace(held_out, scores=top), threshold).thresholds,
        decide(replace(held_out, scores=top.toarray()), threshold).thresholds,
    )


@pytest.mark.parametrize("goal", F1_GOALS)
def test_every_row_gets_a_label_only_if_every_training_row_had_one(goal):
    some_empty, faint = generated(2), np.array([[1e-9, 3e-9, 2e-9, 1e-9, 1e-9]])
    truth = some_empty.truth.toarray() | (ranks(some_empty.scores) == 1)
    none_empty = held_out_of(truth, some_empty.scores)
    assert decide(none_empty, goal).choose(faint).indices.tolist() == [1]
    assert not decide(some_empty, goal).choose(faint).nnz
    assert not decide(none_empty, goal, min_labels=0).choose(faint).nnz
    assert not decide(none_empty, "precision=0.8").choose(faint).nnz


@pytest.mark.parametrize("k", [1, 3, 9])
def test_top_k_needs_no_held_out_scores(k):
    scores = generated(3).scores
    decision = tune_decision(Rule.parse("micro_f1", top_k=k), None, 5, exclusive=False)
    assert_array_equal(decision.choose(scores).toarray(), ranks(scores) <= k)


def test_without_held_out_scores_a_number_works_and_a_goal_is_refused():
    scores = np.array([[0.3, 0.29, 0.8]])
    assert tune_decision(Rule.parse(0.3), None, 3, False).choose(scores).indices.tolist() == [0, 2]
    with pytest.raises(MultilatError, match="saved without its diagnostics"):
        tune_decision(Rule("macro_f1"), None, 3, exclusive=False)


def classes(count):
    random = np.random.default_rng(count)
    scores = random.dirichlet(np.full(count, 0.5), 300)
    return held_out_of(random.multinomial(1, scores), scores)


@pytest.mark.parametrize(
    ("goal", "count"),
    [
        *((goal, 4) for goal in (*F1_GOALS, "cardinality")),
        *((goal, 2) for goal in ("micro_f1", "samples_f1", "cardinality")),
    ],
)
def test_a_goal_gives_each_row_its_likeliest_class(goal, count):
    held_out = classes(count)
    chosen = decide(held_out, goal, exclusive=True).choose(held_out.scores)
    assert_array_equal(chosen.toarray(), ranks(held_out.scores) == 1)


@pytest.mark.parametrize("count", [2, 4])
def test_classes_abstain_on_doubtful_rows_to_reach_a_precision(count):
    held_out = classes(count)
    decision = decide(held_out, "precision=0.9", exclusive=True)
    assert set(decision.choose(held_out.scores).sum(axis=1)) == {0, 1}
    assert outcome(held_out, decision)["precision"] >= 0.9


def test_classes_come_in_sets_to_reach_a_recall():
    held_out = classes(4)
    found = outcome(held_out, decide(held_out, "recall=0.95", exclusive=True))
    assert found["recall"] == pytest.approx(0.95)


@pytest.mark.parametrize("limits", [{}, {"min_labels": 1}, {"max_labels": 1}])
@pytest.mark.parametrize("cut", [1e-9, 0.3, 0.5, 0.8])
def test_of_two_classes_a_number_is_the_threshold_of_the_second(cut, limits):
    second = np.array([1e-10, 2e-9, 0.2, 0.4, 0.5, 0.7, 0.9, 1], dtype=np.float32)
    decision = decide(classes(2), cut, exclusive=True, **limits)
    assert_array_equal(
        decision.choose(np.column_stack([1 - second, second])).indices, second >= cut
    )


def test_of_two_classes_a_recall_is_that_of_the_second():
    held_out = classes(2)
    chosen = decide(held_out, "recall=0.95", exclusive=True).choose(held_out.scores).indices
    is_second = held_out.truth.indices == 1
    assert chosen[is_second].sum() == np.ceil(0.95 * is_second.sum())


@pytest.mark.parametrize("rare", [0, 1])
def test_of_two_classes_even_the_rare_one_gets_the_wanted_precision(rare):
    random = np.random.default_rng(0)
    second = np.abs(1 - rare - random.random(5000) ** 20)
    y = random.random(5000) < second
    truth = np.column_stack([~y, y])
    held_out = held_out_of(truth, np.column_stack([1 - second, second]), np.ones(5000))
    chosen = decide(held_out, "precision=0.9", exclusive=True).choose(held_out.scores).toarray()
    assert np.all((chosen & truth).sum(axis=0) / chosen.sum(axis=0) >= 0.9)
    assert 0.95 < chosen.any(axis=1).mean() < 1


@pytest.mark.parametrize("rare", [0, 1])
@given(seed=st.integers(0, 1000))
def test_macro_f1_of_two_classes_is_the_best_of_every_cut(rare, seed):
    random = np.random.default_rng(seed)
    chance = (0.01 + 0.6 * random.random(80) ** 3).round(2)
    second = np.abs(1 - rare - chance)
    y = np.append(random.random(78) < second[:78], [False, True])
    weights = random.integers(1, 4, 80) / 2
    held_out = held_out_of(np.column_stack([~y, y]), np.column_stack([1 - second, second]), weights)

    def macro_f1(given):
        sides = (y, given), (~y, ~given)
        return np.mean([2 * (weights @ (a & b)) / (weights @ a + weights @ b) for a, b in sides])

    chosen = decide(held_out, "macro_f1", exclusive=True).choose(held_out.scores).toarray()
    assert macro_f1(chosen[:, 1]) == pytest.approx(max(macro_f1(second >= cut) for cut in second))


def test_top_k_needs_no_held_out_scores_after_a_wanted_precision():
    decision = tune_decision(Rule.parse("precision=0.9", top_k=2), None, 3, exclusive=False)
    assert decision.choose(np.array([[0.9, 0.1, 0.2]])).toarray().tolist() == [[True, False, True]]
