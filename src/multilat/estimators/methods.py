"""The methods as commands name them. An estimator's module loads only when one is made."""

from pkgutil import resolve_name
from typing import Any

from multilat.errors import MultilatError

METHODS: dict[str, tuple[str, dict[str, str]]] = {
    "auto": ("learners.auto:AutoLearner", {}),
    **{
        f"{name}-mlm": ("learners.mlm:MLMLearner", {"decoder": name})
        for name in ("ml", "nn", "lls", "br")
    },
    "correlation-ridge": ("learners.correlation_ridge:CorrelationRidgeLearner", {}),
    "neural": ("neural:NeuralClassifier", {}),
}


def make_estimator(method: str, /, **settings: Any) -> Any:
    if method not in METHODS:
        raise MultilatError(f"There is no method {method!r}. Use one of {', '.join(METHODS)}.")
    place, own = METHODS[method]
    return resolve_name(f"multilat.estimators.{place}")(**own | settings)
