"""Open a saved model as the estimator that fitted it."""

import os

from multilat.estimators.auto import AutoClassifier
from multilat.estimators.base import Classifier
from multilat.estimators.correlation_ridge import CorrelationRidgeClassifier
from multilat.estimators.mlm import MLMClassifier
from multilat.models.file import read_model

_ESTIMATORS: dict[str, type[Classifier]] = {
    estimator.__name__: estimator
    for estimator in (AutoClassifier, CorrelationRidgeClassifier, MLMClassifier)
}


def load(path: str | os.PathLike[str]) -> Classifier:
    """Open a model file, on the CPU. This runs no code from the file."""
    model = read_model(path)
    return _ESTIMATORS[model.estimator].from_model(model)
