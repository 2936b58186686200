import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from benchmarks.metrics import dense_task
from multilat import MultilatError, evaluate, evaluate_labels
from multilat.evaluation.metrics import Tally


def stream(tally, truth, predicted, scores, step):
    for start in range(0, len(truth), step):
        rows = slice(start, start + step)
        tally.add(sparse.csr_array(truth[rows]), sparse.csr_array(predicted[rows]), scores[rows])
    return tally


@pytest.mark.parametrize("score_form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("step", [1, 17])
def test_blocks_add_up_to_the_whole(score_form, step):
    truth, predicted, scores = dense_task(rows=50, labels=8, cardinality=2)
    tally = stream(Tally(False), truth, predicted, score_form(scores), step)
    assert tally.metrics() == pytest.approx(evaluate(truth, predicted, scores))
    assert tally.per_label(range(8)) == evaluate_labels(truth, predicted, scores)


def test_later_blocks_may_bring_new_labels():
    scores = np.array([[0.9, 0.1], [0.6, 0.3], [0.2, 0.8]])
    predicted = sparse.csr_array(scores > 0.5)
    tally = Tally(False)
    tally.add(sparse.csr_array([[1]]), predicted[:1], scores[:1])
    tally.add(sparse.csr_array((0, 2)), predicted[:0], scores[:0])
    tally.add(sparse.csr_array([[0, 1, 1, 0], [0, 0, 0, 1]]), predicted[1:], scores[1:])
    whole = evaluate([["a"], ["b", "c"], ["d"]], predicted, scores, labels=["a", "b"])
    assert tally.metrics() == pytest.approx(whole)


def test_past_its_capacity_only_average_precision_is_estimated():
    task = dense_task(rows=40_000, labels=20, cardinality=3)
    tracemalloc.start()
    tally = stream(Tally(False, capacity=200_000), *task, step=2000)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 200_000 * 8
    streamed, exact = tally.metrics(), evaluate(*task)
    assert streamed.pop("mean_ap") == pytest.approx(exact.pop("mean_ap"), abs=0.01)
    assert streamed == pytest.approx(exact)


def test_a_label_that_the_sample_misses_has_no_average_precision():
    truth = np.eye(40)
    tally = stream(Tally(False, capacity=500), truth, truth, truth, step=20)
    assert {row["average_precision"] for row in tally.per_label(range(40))} == {1, None}
    assert tally.metrics()["mean_ap"] == 1


def test_mistakes_in_a_later_block_are_explained():
    truth = sparse.eye_array(2, format="csr")
    tally = Tally(True)
    tally.add(truth, truth, np.eye(2))
    with pytest.raises(MultilatError, match="row 3"):
        tally.add(truth, truth, np.array([[1, 0], [0, np.nan]]))
    with pytest.raises(MultilatError, match="every block or for none"):
        tally.add(truth, truth, None)
    with pytest.raises(MultilatError, match="2 label names"):
        tally.per_label(["a"])
    assert tally.rows == 2
