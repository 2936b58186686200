"""Multi-label and multi-class classification in seconds, without tuning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multilat.data.reading import read_dataset
    from multilat.data.shards import open_shards
    from multilat.deploy.distill.distilling import distill
    from multilat.deploy.export.exporting import export
    from multilat.deploy.server.app import make_app
    from multilat.deploy.server.serving import serve
    from multilat.errors import MultilatError
    from multilat.estimators.auto import AutoClassifier
    from multilat.estimators.correlation_ridge import CorrelationRidgeClassifier
    from multilat.estimators.loading import load
    from multilat.estimators.mlm import MLMClassifier
    from multilat.estimators.neural import NeuralClassifier
    from multilat.evaluation.folds import MultilabelStratifiedKFold, train_test_split
    from multilat.evaluation.metrics import evaluate, evaluate_labels
    from multilat.insight.advice.advising import advise
    from multilat.insight.audit.auditing import audit
    from multilat.insight.explain.explaining import explain
    from multilat.insight.report.reporting import report
    from multilat.jobs.labelling import rows_to_label
    from multilat.jobs.unfamiliar import unfamiliar

__all__ = [
    "AutoClassifier",
    "CorrelationRidgeClassifier",
    "MLMClassifier",
    "MultilabelStratifiedKFold",
    "MultilatError",
    "NeuralClassifier",
    "advise",
    "audit",
    "distill",
    "evaluate",
    "evaluate_labels",
    "explain",
    "export",
    "load",
    "make_app",
    "open_shards",
    "read_dataset",
    "report",
    "rows_to_label",
    "serve",
    "train_test_split",
    "unfamiliar",
]

# Imported on first use, so that `multilat --help` loads no numerical library.
_HOMES = {
    "AutoClassifier": "estimators.auto",
    "CorrelationRidgeClassifier": "estimators.correlation_ridge",
    "MLMClassifier": "estimators.mlm",
    "MultilabelStratifiedKFold": "evaluation.folds",
    "MultilatError": "errors",
    "NeuralClassifier": "estimators.neural",
    "advise": "insight.advice.advising",
    "audit": "insight.audit.auditing",
    "distill": "deploy.distill.distilling",
    "explain": "insight.explain.explaining",
    "export": "deploy.export.exporting",
    "make_app": "deploy.server.app",
    "report": "insight.report.reporting",
    "serve": "deploy.server.serving",
    "evaluate": "evaluation.metrics",
    "evaluate_labels": "evaluation.metrics",
    "load": "estimators.loading",
    "open_shards": "data.shards",
    "read_dataset": "data.reading",
    "rows_to_label": "jobs.labelling",
    "unfamiliar": "jobs.unfamiliar",
    "train_test_split": "evaluation.folds",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'multilat' has no attribute {name!r}")
    return getattr(import_module(f"multilat.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
