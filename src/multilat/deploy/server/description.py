"""What the server says of its model. None of it comes from the training rows."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from multilat.deploy.server.limits import Limits
from multilat.deploy.server.schema import Schema
from multilat.models.codec import encode
from multilat.models.model import Model


def model_hash(model: Model) -> str:
    """SHA-256 of the predictor. It follows the decision rule, but not the diagnostics."""
    arrays: dict[str, np.ndarray] = {}
    digest = hashlib.sha256(json.dumps(encode(model.on(), "predictor", arrays)).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()


def describe(model: Model, digest: str, schema: Schema, limits: Limits) -> dict[str, Any]:
    columns = zip(schema.names, schema.notations, strict=False)
    return {
        "model": digest,
        "estimator": model.estimator,
        "task": "multi-class" if model.labels.exclusive else "multi-label",
        "labels": model.labels.written,
        "rule": str(model.decision.rule),
        "columns": [{"name": name, "kind": notation.kind} for name, notation in columns],
        "width": schema.width,
        "sparse": schema.is_sparse,
        "first_index": schema.first_index,
        "allows_missing": schema.allows_missing,
        "limits": asdict(limits),
    }
