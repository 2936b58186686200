"""A method with its settings: what a suggestion changes, and what a refit needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from multilat.decoding.rules import F1_GOALS, Rule
from multilat.errors import MultilatError
from multilat.estimators.methods import METHODS, make_estimator
from multilat.features.inputs import column_name
from multilat.insight.advice.records import Changes
from multilat.models.model import Model
from multilat.neural.prediction import OwnModule

RULE = ("threshold", "min_labels", "max_labels", "top_k")

_SHARED = (*RULE, "column_kinds", "encoder", "memory")
# A model file may come from anyone, so it has no say in what is written or where code runs.
_NEVER_KEPT = ("checkpoint", "module", "device", "decoder")
_FAMILIES = {
    "AutoClassifier": "auto",
    "MLMClassifier": "mlm",
    "CorrelationRidgeClassifier": "correlation-ridge",
    "NeuralClassifier": "neural",
}


@dataclass(frozen=True)
class Setup:
    """`method` is as for `--method`. `settings` has only those that are not at their default."""

    method: str
    settings: dict[str, Any]
    has_own_module: bool = False

    @classmethod
    def of(cls, model: Model) -> "Setup":
        family = _FAMILIES.get(model.estimator, "")
        method = f"{model.settings.get('decoder')}-mlm" if family == "mlm" else family
        if method not in METHODS:
            raise MultilatError("The model's method is unknown to this multilat. Upgrade it.")
        names, kinds = list(model.encoder.kinds), model.settings.get("column_kinds") or {}
        named = {column_name(key, names): kind for key, kind in kinds.items()}
        settings = model.settings | {"column_kinds": named or None}
        return cls(method, {}, isinstance(model.regression, OwnModule))._with(settings)

    @property
    def family(self) -> str:
        return family_of(self.method)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.estimator().get_params()

    @property
    def rule(self) -> Rule:
        parameters = self.parameters
        return Rule.parse(*(parameters[name] for name in RULE))

    def changed(self, changes: Changes) -> "Setup":
        """Another kind of method keeps only the settings that all of them have."""
        method, kept = changes.get("method", self.method), self.settings
        if family_of(method) != self.family:  # its defaults are not read: a network's load slowly
            shared = self.changed({name: changes[name] for name in changes if name in _SHARED})
            kept = {name: value for name, value in shared.settings.items() if name in _SHARED}
            own = {name: changes[name] for name in changes if name not in (*_SHARED, "method")}
            return Setup(method, kept | own)
        if changes.keys() & RULE:  # top-k leaves no room for a threshold or limits
            kept = kept | {"top_k": None}
        return Setup(method, {}, self.has_own_module)._with(kept | changes)

    def fits_like(self, other: "Setup") -> bool:
        """Whether the two differ at most in the decision rule, and so can share a fit."""
        return self.method == other.method and self._fitting() == other._fitting()

    def estimator(self, **more: Any) -> Any:
        return make_estimator(self.method, **self.settings | more)

    def check(self) -> None:
        """Refuse settings that do not go together."""
        rule = self.rule
        if self.family != "neural":
            return
        from multilat.estimators.neural_checks import checked_settings

        is_tuned = rule.goal not in (*F1_GOALS, "probability")
        if checked_settings(self.parameters).validation == 0 and is_tuned:
            raise MultilatError("The rule needs held-out scores, and validation is 0.")

    def _fitting(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings.items() if name not in RULE}

    def _with(self, settings: dict[str, Any]) -> "Setup":
        defaults = self.parameters
        plain = {
            name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            for name, value in settings.items()
            if name in defaults and name not in _NEVER_KEPT
        }
        given = {name: value for name, value in plain.items() if value != defaults[name]}
        return Setup(self.method, given, self.has_own_module)


def family_of(method: str) -> str:
    return "mlm" if method.endswith("-mlm") else method
