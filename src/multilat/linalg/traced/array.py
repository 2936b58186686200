"""An array that has no values, only the step that would make them.

It follows NumPy's dispatch protocols, so code written for NumPy runs on it unchanged and leaves a
graph behind. Steps are named as ONNX names them. Work on constants is done by NumPy there and then.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

Operand = Any  # a Traced, or a constant: a NumPy array or a number

FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}  # filled by `functions`

_ARITHMETIC = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.power: "Pow",
    np.maximum: "Max",
    np.minimum: "Min",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.sqrt: "Sqrt",
    np.exp: "Exp",
    np.log: "Log",
    np.floor: "Floor",
    np.rint: "Round",
    np.sin: "Sin",
    np.cos: "Cos",
    np.arccos: "Acos",
    np.matmul: "MatMul",
    np.bitwise_and: "And",
    np.bitwise_or: "Or",
    np.invert: "Not",
}
_TESTS = {
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.equal: "Equal",
    np.isnan: "IsNaN",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
}
_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}
_END = 2**62  # of a slice


class Traced(NDArrayOperatorsMixin):
    """`example` is an empty array of the result's type and shape, with 0 for each free size."""

    def __init__(
        self, operator: str, operands: Sequence[Operand], example: np.ndarray, **attributes: Any
    ) -> None:
        self.operator, self.example, self.attributes = operator, example, attributes
        self.operands: list[Operand] = [
            part if isinstance(part, Traced) else np.asarray(part) for part in operands
        ]
        self.dtype, self.shape, self.ndim = example.dtype, example.shape, example.ndim

    def __bool__(self) -> bool:
        raise TypeError("A traced array has no values, so nothing may branch on them.")

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        raise TypeError("A traced array has no values, so it cannot become a NumPy array.")

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return FUNCTIONS[function](*args, **kwargs) if function in FUNCTIONS else NotImplemented

    def __array_ufunc__(
        self, ufunc: Any, method: str, *operands: Operand, out: Any = None, dtype: Any = None
    ) -> Any:
        """`x += y` makes a new array, so other names for x keep the old one."""
        if method != "__call__":
            return NotImplemented
        if ufunc in FUNCTIONS:
            return FUNCTIONS[ufunc](*operands)
        examples = [example_of(part) for part in operands]
        example = ufunc(*examples, dtype=dtype)
        if ufunc in _TESTS:
            result = _step(_TESTS[ufunc], operands, np.result_type(*examples), example)
        else:
            result = _step(_ARITHMETIC[ufunc], operands, example.dtype, example)
        return result if out is None else result.astype(out[0].dtype)

    def __getitem__(self, key: Any) -> "Traced":
        """Slices, single places and None, or one constant list of places."""
        result, axis = self, 0
        for part in key if isinstance(key, tuple) else (key,):
            example = result.example[(slice(None),) * axis + (part,)]
            if part is None:
                result = Traced("Unsqueeze", [result], example, axes=[axis])
            elif not isinstance(part, slice):
                if not np.array_equal(part, np.arange(result.shape[axis])):
                    result = Traced("Gather", [result, np.int64(part)], example, axis=axis)
            elif part != slice(None):
                ends = {"starts": [part.start or 0], "ends": [part.stop or _END]}
                result = Traced("Slice", [result], example, **ends, axes=[axis])
            axis += not isinstance(part, int)
        return result

    @property
    def T(self) -> "Traced":
        return Traced("Transpose", [self], self.example.T, perm=[1, 0])

    def astype(self, dtype: Any, copy: bool = True) -> "Traced":
        return self if self.dtype == dtype else Traced("Cast", [self], self.example.astype(dtype))

    def ravel(self) -> "Traced":
        return Traced("Reshape", [self], self.example.ravel(), shape=[-1])

    def in_rows_of(self, width: int) -> "Traced":
        return Traced("Reshape", [self], np.empty((0, width), self.dtype), shape=[-1, width])

    def zero_rows(self, width: int, dtype: Any) -> "Traced":
        """A row of zeros for each of these rows."""
        return Traced("ZeroRows", [self], np.empty((0, width), dtype), width=width)

    def added_at(self, places: "Traced", values: Operand) -> "Traced":
        """With each value added at its place along the last axis. Places may repeat."""
        operands = [self, places, values.astype(self.dtype)]
        return Traced("ScatterElements", operands, self.example, axis=-1, reduction="add")

    def looked_up_in(self, table: Operand) -> "Traced":
        """table[self]"""
        example = np.empty(self.shape + table.shape[1:], table.dtype)
        return Traced("Gather", [table, self], example, axis=0)

    def leading(self, count: int) -> "Traced":
        """The places of each row's `count` largest values, best first. The earlier wins a tie."""
        return Traced("Leading", [self], np.empty((0, count), np.int64), count=count)


def example_of(operand: Operand) -> Any:
    return operand.example if isinstance(operand, Traced) else operand


def as_type(operand: Operand, dtype: Any) -> Operand:
    return operand.astype(dtype) if isinstance(operand, Traced) else np.asarray(operand, dtype)


def is_uniform(constant: np.ndarray) -> bool:
    return bool(constant.size and constant.min() == constant.max())


def shrunk(operands: Sequence[Operand], shape: tuple[int, ...]) -> list[Operand]:
    """Constants of one repeated value become that value, unless the result owes them its shape."""
    if not any(isinstance(part, Traced) and part.shape == shape for part in operands):
        return list(operands)
    return [
        part.flat[0] if isinstance(part, np.ndarray) and is_uniform(part) else part
        for part in operands
    ]


def _step(operator: str, operands: Sequence[Operand], dtype: Any, example: np.ndarray) -> Traced:
    operands = [as_type(part, dtype) for part in operands]
    if operator == "MatMul":
        return Traced(operator, operands, example)
    first, *others = operands = shrunk(operands, example.shape)
    if operator in ("Add", "Mul") and isinstance(first, np.generic):
        first, others = others[0], [first]
    if others and isinstance(others[0], np.generic):
        if others[0] == _NEUTRAL.get(operator):
            return first
        if operator == "Pow" and others[0] == 2:
            return first * first
    return Traced(operator, operands, example)
