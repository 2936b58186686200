"""Fitted parts to JSON and arrays, and back. Only the classes listed here can ever be built.

Their names and fields are the file format: see docs/model-file.md before changing one.
"""

from dataclasses import fields
from typing import Any

import numpy as np
from scipy import sparse

from multilat.data.layout import Layout
from multilat.decoding.calibration import Calibration
from multilat.decoding.decisions import Decision
from multilat.decoding.multilateration import LeastSquares, Nearest, PerLabel, WeightedMean
from multilat.decoding.rules import Rule
from multilat.errors import MultilatError
from multilat.features.encoder import Encoder
from multilat.features.pretrained.embedding import Embedding
from multilat.features.pretrained.pinning import Pretrained
from multilat.features.pretrained.pixels import Pixels
from multilat.features.range_scaler import RangeScaler
from multilat.features.scaler import Curve, Line, Scaler
from multilat.features.text import Vocabulary
from multilat.labels.forms import LabelSpace
from multilat.labels.held_out import HeldOut
from multilat.labels.sets import LabelSets
from multilat.models.familiarity import Cloud, Familiarity
from multilat.models.model import Diagnostics, Model
from multilat.models.seen import Seen
from multilat.neural.prediction import Hidden, OwnModule, Platt
from multilat.solvers.regression import Basis, Kernel, Regression

_PARTS = {
    part.__name__: part
    for part in (
        *(Model, Diagnostics, HeldOut, Layout, LabelSpace, LabelSets),
        *(Seen, Familiarity, Cloud),
        *(Encoder, Vocabulary, RangeScaler, Scaler, Curve, Line),
        *(Embedding, Pretrained, Pixels),
        *(Regression, Basis, Kernel, Rule, Decision),
        *(Calibration, WeightedMean, Nearest, LeastSquares, PerLabel),
        *(Hidden, OwnModule, Platt),
    )
}


def encode(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """JSON for `value`. Its numeric arrays are put in `arrays`, under names that start `path`."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return {"type": "names", "values": _plain_names(value)}
        path = next((name for name, array in arrays.items() if array is value), path)  # once only
        arrays[path] = np.ascontiguousarray(value)
        return {"type": "array", "name": path}
    if sparse.issparse(value):
        parts = {name: getattr(value, name) for name in ("data", "indices", "indptr")}
        return {"type": "csr", "shape": value.shape, **_encode_all(parts, path, arrays)}
    if isinstance(value, dict):
        # Numbered, because the keys may be the user's column names.
        items = enumerate(value.items())
        pairs = [[key, encode(item, f"{path}.{index}", arrays)] for index, (key, item) in items]
        return {"type": "mapping", "items": pairs}
    if type(value).__name__ in _PARTS:
        parts = {name: getattr(value, name) for name in _saved_fields(value)}
        return {"type": type(value).__name__, **_encode_all(parts, path, arrays)}
    return value


def decode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if not isinstance(value, dict):
        return value
    kind = value["type"]
    if kind == "names":
        return np.array(value["values"], dtype=object)
    if kind == "array":
        return arrays[value["name"]]
    if kind == "mapping":
        return {key: decode(item, arrays) for key, item in value["items"]}
    parts = {name: decode(item, arrays) for name, item in value.items() if name != "type"}
    if kind != "csr":
        if foreign := parts.keys() - _saved_fields(_PARTS[kind]):
            raise ValueError(f"{kind} has no saved field {min(foreign)!r}")
        return _PARTS[kind](**parts)
    matrix = sparse.csr_array((parts["data"], parts["indices"], parts["indptr"]), parts["shape"])
    matrix.check_format(full_check=True)  # SciPy's products trust the indices
    return matrix


def _saved_fields(part: Any) -> list[str]:
    return [field.name for field in fields(part) if field.metadata.get("saved", True)]


def _plain_names(names: np.ndarray) -> list[Any]:
    if names.dtype.kind in "mM" or not all(isinstance(name, str | int) for name in names):
        raise MultilatError(
            f"Labels such as {names[0]!r} cannot be saved. Make every label a string or a number."
        )
    return names.tolist()


def _encode_all(parts: dict[str, Any], path: str, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    return {name: encode(part, f"{path}.{name}", arrays) for name, part in parts.items()}
