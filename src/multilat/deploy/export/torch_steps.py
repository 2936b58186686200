"""A graph as a PyTorch module, whose constants are its buffers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from multilat.deploy.export.graph import Graph
from multilat.linalg.traced.array import Traced

_PLAIN: dict[str, Callable[..., torch.Tensor]] = {
    **{
        name: getattr(torch, name.lower())
        for name in "Add Sub Mul Div Pow Neg Abs Sqrt Exp Log Floor Round Sin Cos Acos".split()  # noqa: SIM905
    },
    "Max": torch.maximum,
    "Min": torch.minimum,
    "Relu": torch.relu,
    "Clip": torch.clamp,
    "Less": torch.lt,
    "LessOrEqual": torch.le,
    "Equal": torch.eq,
    "IsNaN": torch.isnan,
    "Greater": torch.gt,
    "GreaterOrEqual": torch.ge,
    "Where": torch.where,
    "And": torch.logical_and,
    "Or": torch.logical_or,
    "Not": torch.logical_not,
    "MatMul": torch.matmul,
    "Reshape": torch.reshape,
    "OnesLike": torch.ones_like,
    "Repeat": torch.repeat_interleave,
    "ReduceSum": lambda x, axes, keepdims: x.sum(axes, keepdims, dtype=x.dtype),
    "ReduceMax": lambda x, axes, keepdims: x.amax(axes, keepdims),
    "ReduceMin": lambda x, axes, keepdims: x.amin(axes, keepdims),
    "ArgMax": lambda x, axis, keepdims: x.argmax(axis, keepdims),
    "ArgMin": lambda x, axis, keepdims: x.argmin(axis, keepdims),
    "CumSum": lambda x, axis: x.cumsum(axis),
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": lambda x, axes: x.unsqueeze(*axes),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Slice": lambda x, starts, ends, axes: torch.ops.aten.slice(x, *axes, *starts, *ends),
    "Gather": lambda x, places, axis: _gather(x, places, axis),
    "GatherElements": lambda x, places, axis: x.gather(axis, places),
    "ScatterElements": lambda x, places, values, axis, reduction: x.scatter_add(
        axis, places, values
    ),
    "GatherSum": lambda table, indices, values, lengths: _gather_sum(table, indices, values),
    # topk would settle a tie as it pleased.
    "Leading": lambda x, count: x.sort(dim=1, descending=True, stable=True).indices[:, :count],
}


class Steps(nn.Module):
    """Takes the graph's inputs in their order, and returns (probabilities, labels)."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self._graph, self._steps = graph, graph.steps()
        for number, step in enumerate(self._steps):
            if step.operator == "Network":
                self.add_module(f"network{number}", step.attributes["module"])
            for place, operand in enumerate(step.operands):
                if not isinstance(operand, Traced):
                    values = torch.from_numpy(np.array(operand, order="C"))
                    self.register_buffer(f"constant{number}_{place}", values)

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        given = {t.name: x for t, x in zip(self._graph.inputs.declared, tensors, strict=True)}
        results: dict[int, torch.Tensor] = {}
        for number, step in enumerate(self._steps):
            operands = [
                results[id(x)] if isinstance(x, Traced) else getattr(self, f"constant{number}_{at}")
                for at, x in enumerate(step.operands)
            ]
            results[id(step)] = _run(step, operands, given)
        return tuple(results[id(step)] for step in self._graph.outputs.values())


def _run(step: Traced, operands: list[torch.Tensor], given: dict[str, Any]) -> torch.Tensor:
    dtype, attributes = getattr(torch, step.dtype.name), step.attributes
    match step.operator:
        case "Input":
            return given[attributes["name"]].to(dtype)
        case "Cast":
            return operands[0].to(dtype)
        case "ZeroRows":
            return operands[0].new_zeros((operands[0].shape[0], attributes["width"]), dtype=dtype)
        case "Network":
            return attributes["module"](*operands)
    return _PLAIN[step.operator](*operands, **attributes)


def _gather(table: torch.Tensor, places: torch.Tensor, axis: int) -> torch.Tensor:
    """index_select is several times quicker than indexing."""
    shape = (*table.shape[:axis], *places.shape, *table.shape[axis + 1 :])
    return table.index_select(axis, places.reshape(-1)).reshape(shape)


def _gather_sum(table: torch.Tensor, indices: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    # Given as one flat list, since a trace would fix the number of rows of a table of bags.
    starts = torch.arange(indices.shape[0], device=indices.device) * indices.shape[1]
    return functional.embedding_bag(
        indices.reshape(-1), table, starts, mode="sum", per_sample_weights=values.reshape(-1)
    )
