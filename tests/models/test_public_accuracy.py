"""The default model keeps its accuracy on public data, with one recipe for all the sets."""

import pytest

from benchmarks.datasets import public
from benchmarks.runs import answers, measure
from benchmarks.tables import LRAP_AND_F1
from benchmarks.text import MICRO_AND_MACRO
from multilat import AutoClassifier, evaluate


@pytest.mark.parametrize("name", LRAP_AND_F1)
def test_tables(data_dir, name):
    task, model = public(name, data_dir), AutoClassifier()
    found = measure(task, *answers(model, task))
    lrap, micro_f1 = LRAP_AND_F1[name]
    assert found["lrap"] >= lrap
    assert found["micro_f1"] >= micro_f1 - 0.002  # rounding can move the threshold by a few rows
    assert model.estimate().metrics["micro_f1"] == pytest.approx(found["micro_f1"], abs=0.02)


@pytest.mark.parametrize(
    ("name", "route"),
    [("reuters21578", "exact"), ("duee-zh", "iterative"), ("goemotions", "auto")],
)
def test_text(data_dir, name, route):
    task = public(name, data_dir)
    model = AutoClassifier(route=route).fit(task.X, task.Y)
    for rule, wanted in zip(("micro_f1", "macro_f1"), MICRO_AND_MACRO[name], strict=True):
        predicted = model.set_params(threshold=rule).predict(task.X_test)
        assert evaluate(task.Y_test, predicted)[rule] >= wanted


def test_many_dense_rows(data_dir):
    task = public("mnist", data_dir)
    assert AutoClassifier().fit(task.X, task.Y).score(task.X_test, task.Y_test) >= 0.981
