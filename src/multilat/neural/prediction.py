"""A trained network and its read-out, as a model holds them."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from multilat.decoding.calibration import scores_from_logits
from multilat.decoding.scores import Scores
from multilat.errors import MultilatError
from multilat.linalg.arrays import HOST, Array, Matrix, like, namespace
from multilat.solvers.regression import Regression

_NO_MODULE = (
    "This model was fitted with your own network, whose code a model file does not hold. "
    "Open it in Python with multilat.load(path, module=YourNetwork())."
)


@dataclass(frozen=True)
class Hidden:
    """outputs = rest(max(layer(rows), 0)). Every built-in network folds into a chain of these."""

    layer: Regression
    rest: "Hidden | Regression"

    def __call__(self, rows: Matrix) -> Array:
        values = self.layer(rows)
        return self.rest(namespace(values).clip(values, 0, None))

    @property
    def row_bytes(self) -> int:
        return self.layer.row_bytes + self.rest.row_bytes

    def on(self, device: str) -> "Hidden":
        return Hidden(self.layer.on(device), self.rest.on(device))


@dataclass(frozen=True)
class Platt:
    """Probabilities from slope × logit + rivalry × (logit − the row's best) + the label's offset.

    This undoes overconfidence, and the bias that a weighted loss or sampler leaves.
    """

    slope: float
    rivalry: float
    offsets: np.ndarray  # (labels,)
    exclusive: bool

    def __call__(self, outputs: Array) -> Scores:
        logits = self.slope * outputs
        if self.rivalry:
            best = namespace(outputs).max(outputs, axis=1, keepdims=True)
            logits = logits + self.rivalry * (outputs - best)
        logits = logits + like(self.offsets, outputs)
        return scores_from_logits(logits, 1.0 if self.exclusive else None)


@dataclass(frozen=True)
class OwnModule:
    """The weights of a user's network. Its code is never saved, so they must bring it again."""

    state: dict[str, np.ndarray]
    row_shape: list[int]
    row_dtype: str
    labels: int
    module: Any = field(default=None, metadata={"saved": False})
    device: str = field(default=HOST, metadata={"saved": False})

    def __call__(self, rows: Matrix) -> Array:
        if self.module is None:
            raise MultilatError(_NO_MODULE)
        return self.module.predict(rows)

    @property
    def row_bytes(self) -> int:
        return 4 * (int(np.prod(self.row_shape)) + self.labels)

    def restored(self, module: Any) -> "OwnModule":
        """With these weights in a copy of `module`."""
        if module is None:
            raise MultilatError(_NO_MODULE)
        from multilat.neural.own import Adapter

        adapter = Adapter(module, self.row_shape, self.row_dtype, self.labels)
        return replace(self, module=adapter.with_state(self.state))

    def on(self, device: str) -> "OwnModule":
        if self.module is None or device == self.device:
            return self
        from multilat.neural.tensors import torch_device

        return replace(self, module=deepcopy(self.module).to(torch_device(device)), device=device)
