"""Check `NeuralClassifier`'s parameters, and turn them into the trainer's settings."""

from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

import numpy as np

from multilat.errors import MultilatError, listing
from multilat.estimators.checks import check_choice, check_count, check_size
from multilat.neural.settings import PRESETS, Settings

_TYPES: dict[str, Any] = {field.name: field.type for field in fields(Settings)}
_COUNTS = ("epochs", "batch_size", "accumulation", "references", "max_columns")
_SHARES = ("dropout", "input_dropout", "label_smoothing", "momentum", "positive_weight")
_FOR_BUILT_IN = (
    *("hidden", "dropout", "input_dropout", "max_columns", "features", "references"),
    *("head", "correlation", "contrastive"),
)


def checked_settings(parameters: Mapping[str, Any]) -> Settings:
    """A parameter that is None takes the preset's value, or else the default."""
    check_choice("preset", parameters["preset"], PRESETS)
    given = {
        name: _checked(name, value)
        for name, value in parameters.items()
        if name in _TYPES and value is not None
    }
    preset = PRESETS[parameters["preset"]]
    if parameters["module"] is not None:
        if unused := [name for name in _FOR_BUILT_IN if name in given]:
            raise MultilatError(
                f"{listing(unused)} would shape the built-in network, which module replaces. "
                "Leave out one or the other."
            )
        if given.get("scaling") == "auto":
            raise MultilatError('A module takes scaling="none" or "mnist". Scale its inputs first.')
        preset = {"scaling": "none"} | preset
    settings = Settings.of(preset | given)
    _check_together(settings)
    if settings.int8 and (parameters["module"] is not None or settings.features == "distances"):
        raise MultilatError(
            'int8 is for the built-in network on features="columns". Leave it out, and distil the '
            "fitted model with `multilat distill --int8`."
        )
    return settings


def _checked(name: str, value: Any) -> Any:
    """As a plain Python value."""
    if get_origin(_TYPES[name]) is Literal:
        check_choice(name, value, get_args(_TYPES[name]))
        return value
    if name == "hidden":
        widths = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
        for width in widths:
            check_count("Each width in hidden", width)
        return tuple(map(int, widths))
    if name in _COUNTS:
        check_count(name, value)
    elif name in _SHARES:
        least = "above 0" if name == "positive_weight" else "from 0"
        if not (isinstance(value, Real) and 0 <= float(value) < 1 and (value or least == "from 0")):
            raise MultilatError(f"{name}={value!r} must be a number {least} and below 1.")
    elif _TYPES[name] is bool:
        if not isinstance(value, bool | np.bool_):
            raise MultilatError(f"{name}={value!r} must be True or False.")
    elif _TYPES[name] is int:
        if not (isinstance(value, Integral) and 0 <= int(value) < 2**63):
            raise MultilatError(f"{name}={value!r} must be a whole number from 0 up.")
    else:
        check_size(name, value, allow_zero=name != "learning_rate")
    return _TYPES[name](value) if _TYPES[name] in (int, bool) else float(value)


def _check_together(settings: Settings) -> None:
    if settings.contrastive and not settings.hidden:
        raise MultilatError("contrastive acts on the last hidden layer. Give hidden at least one.")
    if settings.loss == "squared" and settings.validation == 0:
        raise MultilatError(
            'loss="squared" gives no probabilities until it is calibrated. Set validation above 0.'
        )
    if settings.loss == "squared" and settings.positive_weight != 0.5:
        raise MultilatError('positive_weight does not apply to loss="squared". Leave one out.')
