"""A record of the candidates that tuning tried, as the arrays that a model file holds."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T", bound=Hashable)

_KEYS = ("trials.stage", "trials.setting", "trials.error", "trials.chosen")


class Errors(dict[T, float]):
    """Called with a candidate, it measures the error once and remembers it."""

    def __init__(self, measure: Callable[[T], float]) -> None:
        self._measure = measure

    def __call__(self, candidate: T) -> float:
        if candidate not in self:
            self[candidate] = float(self._measure(candidate))
        return self[candidate]


class Trials:
    """Errors compare only within a stage, as stages judge on different rows."""

    def __init__(self) -> None:
        self._stages: dict[str, list[tuple[str, float, bool]]] = {}

    def add(self, stage: str, errors: Errors[T], chosen: T) -> None:
        """A stage that is run again, only to score some rows afresh, keeps its first record."""
        tried = [(str(setting), error, setting == chosen) for setting, error in errors.items()]
        self._stages.setdefault(stage, tried)

    def as_details(self) -> dict[str, np.ndarray]:
        rows = [(stage, *trial) for stage, tried in self._stages.items() for trial in tried]
        return dict(zip(_KEYS, map(np.array, zip(*rows, strict=True)), strict=False))


def trials_in(details: dict[str, np.ndarray]) -> dict[str, list[dict[str, Any]]]:
    """Each stage's trials, in the order that they were made."""
    stages: dict[str, list[dict[str, Any]]] = {}
    columns = [details[key].tolist() for key in _KEYS if key in details]
    for stage, setting, error, chosen in zip(*columns, strict=True):
        stages.setdefault(stage, []).append({"setting": setting, "error": error, "chosen": chosen})
    return stages
