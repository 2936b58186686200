"""What travels with a graph: the labels' names, and how rows become its tensors."""

import json
from pathlib import Path
from typing import Any

from multilat.deploy.export.inputs import Inputs
from multilat.models.model import Model
from multilat.neural.prediction import Hidden
from multilat.solvers.regression import Regression


def metadata(inputs: Inputs) -> dict[str, str]:
    """For the file itself: enough to use a model of a numeric table with nothing beside it."""
    facts = _about_labels(inputs.model) | {"columns": inputs.column_names}
    return {name: _as_json(value) for name, value in facts.items()}


def description(inputs: Inputs) -> bytes:
    """For the JSON file beside it."""
    return _as_json(_about_labels(inputs.model) | {"inputs": inputs.description()}).encode()


def description_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def training_data_in(model: Model) -> list[str]:
    """What someone who gets the two files learns of the rows that the model was fitted on."""
    first = model.regression.layer if isinstance(model.regression, Hidden) else model.regression
    basis, held = first.basis if isinstance(first, Regression) else None, []
    if basis is not None:
        is_averaged = "landmarks" in model.summary
        sort = "means of a few training rows, or of one" if is_averaged else "training rows"
        held += [f"{basis.references.shape[0]:,} {sort}, scaled"]
    if terms := sum(map(len, model.encoder.vocabularies.values())):
        held += [f"the training texts' vocabulary of {terms:,} terms"]
    if values := sum(map(len, model.encoder.categories.values())):
        held += [f"{values:,} category values"]
    return held


def _about_labels(model: Model) -> dict[str, Any]:
    return {"labels": model.labels.names.tolist(), "exclusive": model.labels.exclusive}


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
