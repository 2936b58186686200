"""A run's records as the arrays that a model file holds, and back."""

import numpy as np

_PREFIX = "history."
_COUNTS = ("epoch", "batch")


def as_curves(history: list[dict[str, float]]) -> dict[str, np.ndarray]:
    """An array for each figure, with NaN where a record lacks it."""
    names = dict.fromkeys(name for figures in history for name in figures)
    return {
        _PREFIX + name: np.array([figures.get(name, np.nan) for figures in history], dtype=float)
        for name in names
    }


def as_records(details: dict[str, np.ndarray]) -> list[dict[str, float]]:
    curves = {
        name.removeprefix(_PREFIX): values.tolist()
        for name, values in details.items()
        if name.startswith(_PREFIX)
    }
    return [
        {
            name: int(value) if name.endswith(_COUNTS) else value
            for name, value in zip(curves, values, strict=True)
            if not np.isnan(value)
        }
        for values in zip(*curves.values(), strict=True)
    ]
