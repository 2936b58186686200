"""Open a saved model as the estimator that fitted it."""

import os
from typing import Any

from multilat.errors import MultilatError, listing
from multilat.estimators.auto import AutoClassifier
from multilat.estimators.base import Classifier
from multilat.estimators.correlation_ridge import CorrelationRidgeClassifier
from multilat.estimators.mlm import MLMClassifier
from multilat.estimators.neural import NeuralClassifier
from multilat.features.pretrained.choosing import EncoderName
from multilat.models.file import read_model

ESTIMATORS: dict[str, type[Classifier]] = {
    estimator.__name__: estimator
    for estimator in (AutoClassifier, CorrelationRidgeClassifier, MLMClassifier, NeuralClassifier)
}


def load(
    path: str | os.PathLike[str], module: Any = None, *, encoder: EncoderName | None = None
) -> Classifier:
    """Open a model file, on the CPU. This runs no code from the file.

    A model that was fitted with your own network needs that `module` again. `encoder` says where
    its pretrained encoder is now: a folder, or the Hugging Face name, which allows a download.
    """
    model = read_model(path)
    estimator = ESTIMATORS.get(model.estimator)
    unknown = model.settings.keys() - estimator().get_params() if estimator else {model.estimator}
    if estimator is None or unknown:
        raise MultilatError(
            f"{path} needs {listing(sorted(unknown))}, which this multilat lacks. Upgrade it."
        )
    if encoder is not None:
        model = model.with_encoder_at(encoder)
    if estimator is NeuralClassifier:
        return NeuralClassifier.from_model(model, module)
    if module is not None:
        raise MultilatError(f"{path} holds no network. Leave module out.")
    return estimator.from_model(model)
