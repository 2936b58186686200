import json
import subprocess
import sys
import tracemalloc
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn import metrics

from benchmarks.metrics import dense_task, scikit_learn_metrics
from multilat import MultilatError, evaluate, evaluate_labels
from multilat.evaluation.metrics import METRICS

NAMES = ["art", "law", "tax"]
TRUTH = np.array([[1, 0, 1], [0, 1, 0], [0, 0, 0], [1, 1, 0]])
PREDICTED = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 0], [1, 1, 0]])
SCORES = np.array([[0.9, 0.2, 0.2], [0.1, 0.6, 0.7], [0.3, 0.0, 0.1], [0.8, 0.7, 0.0]])
FORMS = {
    "matrix": lambda matrix: matrix,
    "nested": lambda matrix: matrix.tolist(),
    "sparse": sparse.coo_matrix,
    "pandas": lambda matrix: pd.DataFrame(matrix, columns=NAMES),
    "polars": lambda matrix: pl.DataFrame(matrix, schema=NAMES, orient="row"),
    "lists": lambda matrix: [[NAMES[label] for label in np.flatnonzero(row)] for row in matrix],
}


@st.composite
def tasks(draw, values=(0, 1e-300, 2e-300, 0.25, 0.5, 1)):
    """Small and full of ties, empty rows and full rows."""
    shape = draw(st.integers(2, 8)), draw(st.integers(2, 6))
    scores = arrays(float, shape, elements=st.sampled_from(values), fill=st.nothing())
    return draw(arrays(bool, shape)), draw(arrays(bool, shape)), draw(scores)


def assert_includes(ours, expected, **tolerance):
    assert {key: ours[key] for key in expected} == pytest.approx(expected, **tolerance)


@given(tasks())
def test_multi_label_metrics_equal_scikit_learns(task):
    truth, predicted, scores = task
    expected = scikit_learn_metrics(*task)
    assert_includes(evaluate(*task), expected, abs=1e-12)
    assert_includes(evaluate(truth, predicted, sparse.csr_array(scores)), expected, abs=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_metrics_equal_scikit_learns_across_blocks(dtype, monkeypatch):
    monkeypatch.setattr("multilat.evaluation.ranking._SCORES_PER_BLOCK", 1000)
    truth, predicted, scores = dense_task(rows=200, labels=40, cardinality=4)
    task = truth, predicted, scores.round(2).astype(dtype)
    assert_includes(evaluate(*task), scikit_learn_metrics(*task), rel=1e-5)


@given(tasks(values=(-2, -1, 0, 3)))
def test_the_zeros_of_sparse_scores_rank_above_negative_ones(task):
    truth, _, scores = task
    ours = evaluate(truth, scores=sparse.csr_array(scores))
    assert ours == pytest.approx(evaluate(truth, scores=scores))
    assert ours["ranking_loss"] == pytest.approx(metrics.label_ranking_loss(truth, scores))
    assert ("log_loss" in ours) == (not scores.any())


@settings(max_examples=15)
@given(tasks())
def test_precision_at_k_is_the_mean_over_all_ways_to_break_ties(task):
    truth, _, scores = task
    hits = [
        np.take_along_axis(truth[:, order], np.argsort(-scores[:, order], kind="stable"), axis=1)
        for order in permutations(range(truth.shape[1]))
    ]
    expected = {f"precision_at_{k}": np.array(hits)[..., :k].sum(-1).mean() / k for k in (1, 3, 5)}
    expected["one_error"] = 1 - expected["precision_at_1"]
    assert_includes(evaluate(truth, scores=scores), expected)


@pytest.mark.parametrize("classes", [[0, 1], [False, True], ["a", "b", "c", "d"]])
def test_class_metrics_equal_scikit_learns(classes):
    random = np.random.default_rng(0)
    truth = random.choice(classes, 60)
    scores = random.dirichlet(np.ones(len(classes)), 60)
    predicted = np.array(classes)[scores.argmax(axis=1)]
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "hamming_loss": metrics.hamming_loss(truth, predicted),
        "micro_f1": metrics.f1_score(truth, predicted, average="micro"),
        "macro_f1": metrics.f1_score(truth, predicted, average="macro"),
        "log_loss": metrics.log_loss(truth, scores),
        "mean_ap": metrics.average_precision_score(truth[:, None] == classes, scores),
        "one_error": metrics.zero_one_loss(truth, predicted),
    }
    assert_includes(evaluate(truth, predicted, scores), expected)


def test_a_class_that_does_not_occur_is_left_out_of_the_averages():
    ours = evaluate(["a", "b"], ["a", "b"], np.eye(2, 3), labels=["a", "b", "c"])
    assert ours["macro_f1"] == ours["mean_ap"] == 1


def test_per_label_figures_equal_scikit_learns():
    table = pd.DataFrame(evaluate_labels(TRUTH, PREDICTED, SCORES, labels=np.array(NAMES)))
    assert table["label"].tolist() == NAMES
    expected = [
        *metrics.precision_recall_fscore_support(TRUTH, PREDICTED),
        metrics.average_precision_score(TRUTH, SCORES, average=None),
    ]
    columns = ["precision", "recall", "f1", "support", "average_precision"]
    np.testing.assert_allclose(table[columns].T, expected)


def test_results_are_plain_and_hold_only_what_applies():
    everything = evaluate(TRUTH, PREDICTED, SCORES)
    assert tuple(everything) == METRICS
    assert {type(value) for value in everything.values()} == {float}
    assert evaluate(TRUTH, PREDICTED) | evaluate(TRUTH, scores=SCORES) == everything
    assert "lrap" not in evaluate(TRUTH, PREDICTED)
    json.dumps(evaluate_labels(TRUTH, PREDICTED, SCORES), allow_nan=False)


@pytest.mark.parametrize("true_form", FORMS)
@pytest.mark.parametrize("predicted_form", FORMS)
def test_the_forms_may_differ(true_form, predicted_form):
    truth, predicted = FORMS[true_form](TRUTH), FORMS[predicted_form](PREDICTED)
    expected = evaluate(TRUTH, PREDICTED, SCORES)
    assert evaluate(truth, predicted, SCORES) == expected
    assert evaluate(truth, predicted, SCORES, labels=NAMES) == expected


def test_named_columns_go_by_name():
    truth, predicted = FORMS["pandas"](TRUTH), FORMS["polars"](PREDICTED)[NAMES[::-1]]
    assert evaluate(truth, predicted) == evaluate(TRUTH, PREDICTED)
    assert evaluate(truth, predicted, labels=range(3)) == evaluate(TRUTH, PREDICTED)
    ours = evaluate(truth, predicted, SCORES[:, ::-1], labels=NAMES[::-1])
    assert ours == pytest.approx(evaluate(TRUTH, PREDICTED, SCORES))
    with pytest.raises(MultilatError, match="order their columns differently"):
        evaluate(truth, predicted, SCORES)


def test_a_frame_of_scores_goes_by_name():
    scores = pd.DataFrame(SCORES, columns=NAMES)[NAMES[::-1]]
    assert_includes(evaluate(FORMS["lists"](TRUTH), scores=scores), evaluate(TRUTH, scores=SCORES))


def test_a_frame_meets_numbered_labels_by_position():
    ours = evaluate(FORMS["pandas"](TRUTH), PREDICTED, SCORES, labels=np.arange(3))
    assert ours == evaluate(TRUTH, PREDICTED, SCORES)


def test_equally_long_lists_of_numbers_are_names_beside_ragged_ones():
    assert evaluate([[0, 1], [1]], [[0, 1], [0, 1]])["micro_f1"] == pytest.approx(6 / 7)


@pytest.mark.parametrize(
    "predicted", [[1, None, 2], pl.Series([1, None, 2]), pd.Series([1, None, 2], dtype="Int64")]
)
def test_an_abstention_is_a_miss_but_no_false_alarm(predicted):
    assert_includes(evaluate([1, 2, 2], predicted), {"accuracy": 2 / 3, "micro_f1": 0.8})


def test_a_model_may_abstain_on_every_row():
    assert evaluate(["a", "b"], [None, None])["hamming_loss"] == 1


def test_a_label_unseen_in_training_is_a_miss_and_ranks_last():
    task = [["a", "new"], ["b"]], [["a"], ["b"]], np.array([[0.9, 0.1], [0.2, 0.8]])
    expected = {"micro_f1": 0.8, "coverage_error": 2, "precision_at_3": 1 / 3, "mean_ap": 2 / 3}
    assert_includes(evaluate(*task, labels=["a", "b"]), expected | {"ranking_loss": 0.25})
    unseen = evaluate_labels(*task, labels=["a", "b"])[-1]
    assert_includes(unseen, {"label": "new", "support": 1, "recall": 0, "average_precision": 0})


def test_top_k_scores_stay_sparse():
    scores = sparse.random_array((5000, 10_000), density=0.001, format="csr", rng=0)
    tracemalloc.start()
    ours = evaluate(scores > 0.5, scores > 0.6, scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ours["lrap"] == 1
    assert peak < 5000 * 10_000 / 4


@pytest.mark.parametrize(
    ("arguments", "labels", "message"),
    [
        ((TRUTH,), None, "nothing to evaluate"),
        ((None, PREDICTED), None, "y_true is None"),
        (([], []), None, "no rows"),
        (([], [], np.empty((0, 3))), NAMES, "no rows"),
        (([[], []], [[], []]), None, "No row has"),
        ((TRUTH, PREDICTED[:3]), None, "4 rows but y_pred has 3"),
        ((TRUTH, None, SCORES[:3]), None, "4 rows but scores has 3"),
        ((TRUTH, PREDICTED[:, :2]), None, "y_pred has 2 columns, for 3"),
        ((TRUTH, None, np.where(SCORES == 0, np.nan, SCORES)), None, "infinity in row 2"),
        ((TRUTH, None, sparse.csr_array(np.where(SCORES == 0, np.inf, 0))), None, "in row 2"),
        ((TRUTH, None, [["high"] * 3] * 4), None, "matrix of numbers"),
        (([0, 1], None, [0.2, 0.7]), None, "one column per label"),
        ((["a", "b"], None, np.eye(2, 3)), None, "labels=model.classes_"),
        ((FORMS["pandas"](TRUTH), pd.DataFrame(PREDICTED)), None, "No column of y_pred"),
        ((["1", "2"], [1, 2]), None, "text and others are numbers"),
        ((["a", None], ["a", "a"]), None, "missing"),
        ((TRUTH, PREDICTED), ["a", "a", "b"], "repeats 'a'"),
        ((TRUTH, PREDICTED), [np.arange(2)] * 3, "flat list"),
    ],
)
def test_bad_input_is_explained(arguments, labels, message):
    with pytest.raises(MultilatError, match=message):
        evaluate(*arguments, labels=labels)


def test_evaluating_does_not_import_scikit_learn():
    script = "import sys, multilat; multilat.evaluate([1], [1]); sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
