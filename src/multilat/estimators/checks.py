"""Checks of an estimator's parameters."""

import math
from numbers import Integral, Real
from typing import Any

from multilat.errors import MultilatError


def check_count(name: str, value: Any) -> None:
    if not (isinstance(value, Integral) and int(value) >= 1):
        raise MultilatError(f"{name}={value!r} must be a whole number of at least 1.")


def check_size(name: str, value: Any, allow_zero: bool = True) -> None:
    if value is None or (
        isinstance(value, Real) and 0 <= float(value) < math.inf and (value or allow_zero)
    ):
        return
    raise MultilatError(
        f"{name}={value!r} must be a number {'from 0 up' if allow_zero else 'above 0'}."
    )


def check_choice(name: str, value: Any, choices: Any) -> None:
    if not isinstance(value, str) or value not in choices:
        raise MultilatError(f"{name}={value!r} is unknown. Use one of {', '.join(choices)}.")
