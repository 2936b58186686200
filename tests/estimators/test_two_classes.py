"""A number or a wanted level can be about either of two classes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from multilat import AutoClassifier, MultilatError, load
from tests.examples import numbers

X, _ = numbers(300)
IS_FRAUD = X[:, 0] + np.random.default_rng(1).normal(size=300) > 1
CLASSES = np.where(IS_FRAUD, "fraud", "legit")


@pytest.mark.parametrize("rule", ["0.2", "0.8", "recall=0.9"])
def test_naming_the_first_class_is_like_making_it_the_second(rule, tmp_path):
    AutoClassifier(threshold=f"{rule} for Fraud").fit(X, CLASSES).save(tmp_path / "model")
    second = AutoClassifier(threshold=rule).fit(X, IS_FRAUD)
    assert_array_equal(load(tmp_path / "model").predict(X) == "fraud", second.predict(X))


@pytest.mark.parametrize("goal", ["precision", "recall"])
@pytest.mark.parametrize("place", [0, 1])
def test_the_named_class_reaches_the_level_and_every_row_is_answered(goal, place):
    model = AutoClassifier().fit(X, CLASSES)
    found = model.set_params(threshold=f"{goal}=0.85 for {model.classes_[place]}").estimate()
    assert 0.85 <= found.per_label[place][goal] < 0.95
    assert found.answered == 1


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        (CLASSES, {"threshold": "0.3 for spam"}, "no class 'spam'.*'fraud', 'legit'"),
        (CLASSES, {"threshold": "0.3 for fraud", "top_k": 1}, "no top_k"),
        (CLASSES, {"threshold": "macro_f1 for fraud"}, "number or a wanted level"),
        (X[:, :3].argmax(axis=1), {"threshold": "0.3 for 1"}, "Only a model of two classes"),
    ],
)
def test_a_class_that_cannot_be_meant_is_explained(y, settings, message):
    with pytest.raises(MultilatError, match=message):
        AutoClassifier(**settings).fit(X[:40], y[:40])
