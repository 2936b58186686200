"""Multi-label and multi-class classification in seconds, without tuning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multilat.data.reading import read_dataset
    from multilat.data.shards import open_shards
    from multilat.errors import MultilatError
    from multilat.estimators.auto import AutoClassifier
    from multilat.estimators.correlation_ridge import CorrelationRidgeClassifier
    from multilat.estimators.loading import load
    from multilat.estimators.mlm import MLMClassifier
    from multilat.estimators.neural import NeuralClassifier
    from multilat.evaluation.folds import MultilabelStratifiedKFold, train_test_split
    from multilat.evaluation.metrics import evaluate, evaluate_labels

__all__ = [
    "AutoClassifier",
    "CorrelationRidgeClassifier",
    "MLMClassifier",
    "MultilabelStratifiedKFold",
    "MultilatError",
    "NeuralClassifier",
    "evaluate",
    "evaluate_labels",
    "load",
    "open_shards",
    "read_dataset",
    "train_test_split",
]

# Imported on first use, so that `multilat --help` loads no numerical library.
_HOMES = {
    "AutoClassifier": "estimators.auto",
    "CorrelationRidgeClassifier": "estimators.correlation_ridge",
    "MLMClassifier": "estimators.mlm",
    "MultilabelStratifiedKFold": "evaluation.folds",
    "MultilatError": "errors",
    "NeuralClassifier": "estimators.neural",
    "evaluate": "evaluation.metrics",
    "evaluate_labels": "evaluation.metrics",
    "load": "estimators.loading",
    "open_shards": "data.shards",
    "read_dataset": "data.reading",
    "train_test_split": "evaluation.folds",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'multilat' has no attribute {name!r}")
    return getattr(import_module(f"multilat.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
