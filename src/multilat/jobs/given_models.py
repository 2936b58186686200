"""What the public functions take: a fitted estimator or the path of its file, and rows for it."""

import os
from pathlib import Path
from typing import Any, TypeAlias

from multilat.errors import MultilatError
from multilat.estimators.learners.base import Learner
from multilat.models.file import read_model
from multilat.models.model import Model

AnyModel: TypeAlias = Learner | Model | str | os.PathLike[str]


def fitted(model: AnyModel) -> Model:
    if path := file_of(model):
        return read_model(path)
    if isinstance(model, Model):
        return model
    if isinstance(model, Learner) and model.__sklearn_is_fitted__():
        return model.model_
    fault = "not fitted yet" if isinstance(model, Learner) else f"of type {type(model).__name__}"
    raise MultilatError(
        f"The model is {fault}. Give a fitted multilat estimator, or the path of a model file."
    )


def file_of(model: AnyModel) -> Path | None:
    return Path(model).expanduser() if isinstance(model, str | os.PathLike) else None


def rows_for(model: AnyModel, X: Any) -> Any:
    """X as the fitted model takes it. A network's estimator accepts more forms than that."""
    return model.plain_rows(X) if isinstance(model, Learner) else X


def is_pair(data: Any) -> bool:
    """Whether this is (X, y), and not just two rows of text."""
    return isinstance(data, tuple) and len(data) == 2 and not isinstance(data[0], str)
