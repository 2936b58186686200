"""What the fit was given, tried and chose."""

from collections import Counter
from typing import Any

import numpy as np

from multilat.jobs.curves import tuning_curve
from multilat.models.model import Model
from multilat.models.trials import trials_in
from multilat.neural.history import as_records

_STAGES = {"encoder_": "encoder", "": "network"}
_FIGURES = ("loss", "validation_loss", "validation_micro_ap")


def about_model(model: Model) -> dict[str, Any]:
    summary = dict(model.without_paths().summary)
    return {
        "estimator": model.estimator,
        "rows": summary.pop("rows"),
        "labels": len(model.labels.names),
        "exclusive": model.labels.exclusive,
        "columns": dict(Counter(model.encoder.kinds.values())) or {"number": model.encoder.width},
        "summary": summary,
        "rule": model.decision.rule.as_settings(),
        "label_limits": [model.decision.fewest, model.decision.most],
    }


def course_of_fit(model: Model) -> dict[str, Any]:
    """The default model has `trials`, other closed forms `tuning`, and networks `training`."""
    details = model.diagnostics.details if model.diagnostics else {}
    records = as_records(details)
    training = {stage: _epochs(records, prefix) for prefix, stage in _STAGES.items()}
    return {
        "trials": {stage: tried for stage, tried in trials_in(details).items() if len(tried) > 1},
        "tuning": _finite_points(tuning_curve(details)),
        "training": {stage: epochs for stage, epochs in training.items() if epochs},
    }


def _epochs(records: list[dict[str, float]], prefix: str) -> list[dict[str, float]]:
    return [
        {name: record[prefix + name] for name in ("epoch", *_FIGURES) if prefix + name in record}
        for record in records
        if any(prefix + name in record for name in _FIGURES)
    ]


def _finite_points(curve: dict[str, np.ndarray]) -> list[dict[str, float]]:
    points = zip(*(np.asarray(values).tolist() for values in curve.values()), strict=True)
    return [dict(zip(curve, point, strict=True)) for point in points if np.isfinite(point).all()]
