"""The NumPy functions that the prediction code calls, for traced arrays."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from multilat.linalg.traced.array import FUNCTIONS, Operand, Traced, as_type, example_of, shrunk


def _reduce(
    operator: str, array: Traced, axis: int, dtype: Any = None, keepdims: bool = False
) -> Traced:
    array = array.astype(dtype or array.dtype)
    example = array.example.sum(axis, array.dtype, keepdims=keepdims)
    return Traced(operator, [array], example, axes=[axis], keepdims=keepdims)


def _find(operator: str, array: Traced, axis: int, keepdims: bool = False) -> Traced:
    example = array.example.sum(axis, np.int64, keepdims=keepdims)
    return Traced(operator, [array], example, axis=axis, keepdims=keepdims)


def _clip(array: Traced, low: Any, high: Any, out: Any = None) -> Traced:
    if np.ndim(low) or np.ndim(high):
        return np.minimum(np.maximum(array, low), high)
    if low == 0 and high is None:
        return Traced("Relu", [array], array.example)
    return Traced("Clip", [array], array.example, min=low, max=high)


def _where(condition: Operand, first: Operand, second: Operand) -> Traced:
    example = np.where(*map(example_of, (condition, first, second)))
    if example.dtype == bool:  # ONNX Runtime's Where takes only numbers
        return condition & first | ~condition & second
    operands = [condition, as_type(first, example.dtype), as_type(second, example.dtype)]
    return Traced("Where", shrunk(operands, example.shape), example)


def _hstack(parts: Sequence[Traced], dtype: Any = None) -> Traced:
    dtype = dtype or np.result_type(*(part.dtype for part in parts))
    return concatenate([part.astype(dtype) for part in parts if part.shape[1]])


def concatenate(parts: Sequence[Traced]) -> Traced:
    """Side by side, even where a width is free."""
    example = np.hstack([part.example for part in parts])
    return parts[0] if len(parts) == 1 else Traced("Concat", parts, example, axis=1)


def _take_along_axis(array: Traced, places: Traced, axis: int) -> Traced:
    example = np.empty(places.shape, array.dtype)
    return Traced("GatherElements", [array, places], example, axis=axis)


FUNCTIONS.update(
    {
        np.sum: partial(_reduce, "ReduceSum"),
        np.max: partial(_reduce, "ReduceMax"),
        np.min: partial(_reduce, "ReduceMin"),
        np.argmax: partial(_find, "ArgMax"),
        np.argmin: partial(_find, "ArgMin"),
        np.cumsum: lambda array, axis: Traced("CumSum", [array], array.example, axis=axis),
        np.clip: _clip,
        np.where: _where,
        np.hstack: _hstack,
        np.column_stack: lambda parts: _hstack(
            [part[:, None] if part.ndim == 1 else part for part in parts]
        ),
        np.take_along_axis: _take_along_axis,
        np.ones_like: lambda array: Traced("OnesLike", [array], array.example),
        np.not_equal: lambda left, right: ~(left == right),
        np.remainder: lambda left, right: left - np.floor(left / right) * right,
        np.copysign: lambda size, sign: _where(sign < 0, -abs(size), abs(size)),
    }
)
