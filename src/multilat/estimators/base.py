"""What makes a learner a scikit-learn classifier."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from multilat.estimators.learners.base import Learner
from multilat.evaluation.alignment import align
from multilat.evaluation.rows import check_lengths


class Classifier(ClassifierMixin, BaseEstimator, Learner):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose labels are all right."""
        aligned = align(y, self.predict(X), None, self.classes_)
        check_lengths(aligned.truth, aligned.predicted, sample_weight)
        is_right = (aligned.truth != aligned.predicted).sum(axis=1) == 0
        return float(np.average(is_right, weights=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.input_tags.sparse = tags.input_tags.string = True
        tags.input_tags.allow_nan = self._allows_missing
        return tags
