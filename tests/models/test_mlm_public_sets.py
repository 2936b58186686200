"""Figures from the authors' MATLAB code. It overflows on medical, whose are from plain NumPy."""

from functools import cache

import pytest
from sklearn.metrics import f1_score

from benchmarks.datasets import public
from multilat import MLMClassifier
from tests.direct_mlm import ranking_loss_and_lrap

task_of = cache(public)


def figures(model, task):
    """Ranking loss, LRAP, micro-F1 and macro-F1."""
    chosen = model.predict(task.X_test)
    f1 = [f1_score(task.Y_test, chosen, average=way, zero_division=0) for way in ("micro", "macro")]
    return [*ranking_loss_and_lrap(task.Y_test, model.predict_proba(task.X_test)), *f1]


@pytest.mark.parametrize(
    ("name", "alpha", "power", "threshold", "expected"),
    [
        ("emotions", 0.708562, 7.4643, 0.430879, [0.14167, 0.82661, 0.71537, 0.70307]),
        ("yeast", 0.940293, 9.1896, 0.361522, [0.16615, 0.76709, 0.67830, 0.40635]),
        ("enron", 2.236068, 13.9288, 0.160251, [0.08079, 0.68436, 0.57054, 0.21242]),
        ("medical", 2, 256, 6.5e-12, [0.0302, 0.8813, 0.7649, 0.3154]),
    ],
)
def test_ml_mlm_reproduces_the_reference_figures(name, alpha, power, threshold, expected, data_dir):
    task = task_of(name, data_dir)
    model = MLMClassifier().fit(task.X, task.Y)
    assert [model.alpha_, model.power_] == pytest.approx([alpha, power], rel=1e-5)
    digits = 1e-2 if name == "medical" else 1e-5  # as many as are known
    assert model.thresholds_ == pytest.approx(threshold, rel=digits, abs=0)
    assert figures(model, task) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(
    ("name", "decoder", "micro_f1", "ranking"),
    [
        ("emotions", "nn", 0.69260, None),
        ("emotions", "lls", 0.69511, [0.15488, 0.81298]),
        ("emotions", "br", 0.70514, [0.14623, 0.81977]),
        ("yeast", "nn", 0.66268, None),
        ("yeast", "lls", 0.65942, [0.17425, 0.75981]),
        ("yeast", "br", 0.66268, [0.16681, 0.76566]),
    ],
)
def test_the_other_decoders_reproduce_theirs(name, decoder, micro_f1, ranking, data_dir):
    task = task_of(name, data_dir)
    found = figures(MLMClassifier(decoder).fit(task.X, task.Y), task)
    assert found[2] == pytest.approx(micro_f1, abs=0.001)
    if ranking:
        assert found[:2] == pytest.approx(ranking, abs=0.001)
