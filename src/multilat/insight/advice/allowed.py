"""The settings that a language model may change, and how far.

None of them names code, a path, an address, a device or a model to download.
"""

from dataclasses import dataclass, fields
from typing import Any, Literal, get_args, get_origin

from multilat.decoding.rules import F1_GOALS
from multilat.estimators.methods import METHODS
from multilat.insight.advice.case import Case
from multilat.insight.advice.goals import DECIDED
from multilat.models.auto.label_names import can_read_names
from multilat.models.auto.plan import EFFORTS, ROUTES
from multilat.neural.settings import Settings


@dataclass(frozen=True)
class Choice:
    values: tuple[str, ...]

    def admits(self, value: Any) -> bool:
        return isinstance(value, str) and value in self.values

    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(self.values)}

    def __str__(self) -> str:
        return " or ".join(f'"{value}"' for value in self.values)


@dataclass(frozen=True)
class Switch:
    def admits(self, value: Any) -> bool:
        return isinstance(value, bool)

    def schema(self) -> dict[str, Any]:
        return {"type": "boolean"}

    def __str__(self) -> str:
        return "true or false"


@dataclass(frozen=True)
class Span:
    least: float
    most: float
    is_whole: bool = False

    def admits(self, value: Any) -> bool:
        kinds = (int,) if self.is_whole else (int, float)
        return type(value) in kinds and self.least <= value <= self.most

    def schema(self) -> dict[str, Any]:
        kind = "integer" if self.is_whole else "number"
        return {"type": kind, "minimum": self.least, "maximum": self.most}

    def __str__(self) -> str:
        return f"{'a whole' if self.is_whole else 'a'} number from {self.least:g} to {self.most:g}"


@dataclass(frozen=True)
class Layers:
    width: Span
    most: int

    def admits(self, value: Any) -> bool:
        is_short_list = isinstance(value, list) and len(value) <= self.most
        return is_short_list and all(map(self.width.admits, value))

    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": self.width.schema(), "maxItems": self.most}

    def __str__(self) -> str:
        return f"a list of up to {self.most} layer widths, each {self.width}"


Range = Choice | Switch | Span | Layers

_NETWORK_CHOICES = {
    field.name: Choice(get_args(field.type))
    for field in fields(Settings)
    if get_origin(field.type) is Literal
}
_REFERENCES = Span(50, 12_000, is_whole=True)
_LOOP: dict[str, Range] = {
    **{name: _NETWORK_CHOICES[name] for name in ("loss", "sampling", "optimizer", "schedule")},
    "precision": _NETWORK_CHOICES["precision"],
    "positive_weight": Span(0.05, 0.95),
    "label_smoothing": Span(0, 0.3),
    "dynamic_weights": Switch(),
    "learning_rate": Span(1e-6, 0.3),
    "momentum": Span(0, 0.99),
    "weight_decay": Span(0, 1),
    "epochs": Span(1, 200, is_whole=True),
    "batch_size": Span(8, 2048, is_whole=True),
    "patience": Span(0, 50, is_whole=True),
}
_TUNABLE: dict[str, dict[str, Range]] = {
    "auto": {"effort": Choice(tuple(EFFORTS)), "route": Choice(("auto", *ROUTES))},
    "mlm": {"alpha": Span(0, 1000), "power": Span(0.1, 256), "references": _REFERENCES},
    "correlation-ridge": {
        "correlation": Choice(("pearson", "identity")),
        "features": Choice(("distances", "raw")),
        "alpha": Span(0, 1e6),
        "references": _REFERENCES,
    },
    "neural": {
        "hidden": Layers(Span(8, 2048, is_whole=True), most=4),
        "dropout": Span(0, 0.8),
        "input_dropout": Span(0, 0.6),
        "head": _NETWORK_CHOICES["head"],
        "correlation": _NETWORK_CHOICES["correlation"],
        "contrastive": Span(0, 2),
        **_LOOP,
    },
}
_FOR_LABELS: dict[str, Range] = {
    "min_labels": Span(0, 10, is_whole=True),
    "max_labels": Span(1, 100, is_whole=True),
}


def allowed_settings(case: Case) -> dict[str, Range]:
    """Only those that can matter to this model and its goal."""
    setup, found = case.setup, case.found
    allowed: dict[str, Range] = dict(_LOOP)
    if not setup.has_own_module:
        allowed = {"method": Choice(tuple(METHODS)), **_TUNABLE[setup.family]}
    if setup.family == "auto" and can_read_names(case.model.encoder, case.model.labels.names):
        allowed["label_names"] = Switch()
    if found.exclusive:
        allowed.pop("positive_weight", None)
        if "loss" in allowed:
            losses = _NETWORK_CHOICES["loss"].values
            allowed["loss"] = Choice(tuple(loss for loss in losses if loss != "asymmetric"))
    if case.goal in DECIDED and found.task == "binary":
        allowed["threshold"] = Choice(("micro_f1", "macro_f1"))
    elif case.goal in DECIDED and not found.exclusive:
        allowed |= {"threshold": Choice((*F1_GOALS, "cardinality")), **_FOR_LABELS}
    return allowed
