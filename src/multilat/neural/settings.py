"""Everything that shapes a network and its training, with the defaults and the presets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

Loss = Literal["cross_entropy", "focal", "asymmetric", "class_balanced", "squared"]

_STEPS, _FEWEST_STEPS = 1500, 300  # what the default number of epochs aims at
_FEWEST_EPOCHS, _MOST_EPOCHS = 8, 30
_ROWS_FOR_TWO_LAYERS = 20_000
_SCARCE, _PLENTIFUL = 30, 1000  # rows for each input
_FEW_INPUTS, _MANY_INPUTS = 20, 100  # among few, no other column stands in for a dropped one
_PACE = (
    *("optimizer", "learning_rate", "momentum", "weight_decay", "schedule"),
    *("epochs", "batch_size", "accumulation", "precision", "patience"),
)

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "tutorial": {
        "hidden": (512, 256, 128, 64),
        "dropout": 0.0,
        "input_dropout": 0.0,
        "scaling": "mnist",
        "label_smoothing": 0.0,
        "optimizer": "sgd",
        "learning_rate": 0.01,
        "momentum": 0.5,
        "weight_decay": 0.0,
        "schedule": "constant",
        "epochs": 10,
        "batch_size": 64,
        "precision": "float32",
        "validation": 0,
        "patience": 0,
    },
}


@dataclass(frozen=True)
class Settings:
    """`NeuralClassifier` describes each. `suited_to` replaces some of those that were not given."""

    hidden: tuple[int, ...] = (512,)
    dropout: float = 0.0
    input_dropout: float = 0.0
    scaling: Literal["auto", "none", "mnist"] = "auto"
    max_columns: int = 30_000
    features: Literal["columns", "distances"] = "columns"
    references: int = 2000
    head: Literal["linear", "graph"] = "linear"
    correlation: Literal["identity", "fixed", "learnable"] = "identity"

    loss: Loss = "cross_entropy"
    positive_weight: float = 0.5
    label_smoothing: float = 0.0
    dynamic_weights: bool = False
    contrastive: float = 0.0
    sampling: Literal["shuffle", "class_aware"] = "shuffle"

    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float = 0.001
    momentum: float = 0.9
    weight_decay: float = 0.05
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    epochs: int = 10
    batch_size: int = 32
    accumulation: int = 1
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    validation: float | None = None
    patience: int = 8
    random_state: int = 0
    finetune: bool = False
    int8: bool = False

    given: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Settings":
        return cls(**given, given=tuple(sorted(given)))

    def unless_given(self, **values: Any) -> "Settings":
        return replace(self, **{name: values[name] for name in values.keys() - self.given})

    @property
    def step_rows(self) -> int:
        return self.batch_size * self.accumulation

    @property
    def is_ridge(self) -> bool:
        """Whether the network and its loss are those of correlation ridge."""
        shape = (self.features, self.hidden, self.head, self.loss)
        return shape == ("distances", (), "linear", "squared")

    def for_encoders(self) -> "Settings":
        return self.unless_given(
            learning_rate=5e-5, weight_decay=0.01, epochs=3, batch_size=16, patience=2
        )

    def at_default_pace(self) -> "Settings":
        """For a head, in a fit whose given pace is meant for the encoders."""
        given = tuple(name for name in self.given if name not in _PACE)
        return replace(self, **{name: getattr(Settings, name) for name in _PACE}, given=given)

    def paced_for(self, rows: int) -> "Settings":
        """With a batch size and a number of epochs that suit this many rows."""
        step_rows = 2 ** min(max(round(math.log2(rows) / 2), 5), 8)
        sized = self.unless_given(batch_size=math.ceil(step_rows / self.accumulation))
        steps = math.ceil(rows / sized.step_rows)
        epochs = min(max(round(_STEPS / steps), _FEWEST_EPOCHS), _MOST_EPOCHS)
        timed = sized.unless_given(epochs=max(epochs, _FEWEST_STEPS // steps))
        return timed.unless_given(patience=max(timed.epochs // 3, self.patience))

    def suited_to(self, rows: int, inputs: int, is_sparse: bool, exclusive: bool) -> "Settings":
        """The built-in network's defaults: the fewer rows for each input, the more dropout."""
        paced = self.paced_for(rows)
        if self.is_ridge:
            return paced.unless_given(weight_decay=0.0, learning_rate=3e-4)
        scarcity = np.interp(np.log(rows / inputs), np.log([_SCARCE, _PLENTIFUL]), [1, 0])
        redundancy = np.interp(inputs, [_FEW_INPUTS, _MANY_INPUTS], [0, 1])
        is_calibrated = self.validation != 0  # which undoes what smoothing does to probabilities
        rate = 0.01 if self.optimizer == "sgd" else 0.003
        return paced.unless_given(
            hidden=(256,) if is_sparse else (256, 256) if rows >= _ROWS_FOR_TWO_LAYERS else (512,),
            dropout=round(0.1 + 0.4 * float(scarcity), 2),
            input_dropout=round(0.3 * float(scarcity * redundancy), 2),
            label_smoothing=0.1 * (exclusive and is_calibrated and self.loss != "squared"),
            learning_rate=round(rate * (min(paced.step_rows, 256) / 32) ** 0.5, 4),
        )
