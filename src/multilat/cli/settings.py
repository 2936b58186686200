"""Turn options into estimators."""

import ast
from typing import Any, get_args, get_type_hints

from multilat.cli.options import Deciding, Fitting, column_kinds, given, pairs
from multilat.errors import MultilatError
from multilat.estimators.methods import make_estimator

_WORDS = {"null": None, "none": None, "true": True, "false": False}


def make_estimators(methods: list[str], fitting: Fitting, deciding: Deciding) -> dict[str, Any]:
    """An estimator for each method. A setting goes to those that have it, and one of them must."""
    estimators = {method: make_estimator(method) for method in methods}
    settings = _settings(fitting, deciding)
    known = {name: None for estimator in estimators.values() for name in estimator.get_params()}
    if unknown := [name for name in settings if name not in known]:
        raise MultilatError(
            f"There is no setting {unknown[0]!r} for {' or '.join(estimators)}. "
            f"The settings are {', '.join(known)}."
        )
    for estimator in estimators.values():
        own = estimator.get_params()
        estimator.set_params(**{name: value for name, value in settings.items() if name in own})
    return estimators


def _settings(fitting: Fitting, deciding: Deciding) -> dict[str, Any]:
    flags = given(fitting) | given(deciding)
    if deciding.threshold:
        flags["threshold"] = _value(deciding.threshold)
    written = pairs("--set", flags.pop("settings", None))
    written = {name.replace("-", "_"): text for name, text in written.items()}
    settings = {
        name: text if _is_choice(name, text) else _value(text) for name, text in written.items()
    }
    kinds = settings.get("column_kinds") or {}
    if not isinstance(kinds, dict):
        raise MultilatError("Give column kinds as --column NAME=KIND, once for each column.")
    return settings | {"column_kinds": kinds | column_kinds(flags.pop("column", None))} | flags


def _is_choice(name: str, text: str) -> bool:
    """In scaling=none the word is a choice. In power=none it stands for None."""
    from multilat.neural.settings import Settings

    return text in get_args(get_type_hints(Settings).get(name))


def _value(text: str) -> Any:
    """A number, a list, None or the like; anything else is text."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)
