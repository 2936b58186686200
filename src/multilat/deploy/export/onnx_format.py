"""A graph as standard ONNX operators, and such a file running on ONNX Runtime."""

import os
from typing import Any

import numpy as np

from multilat.deploy.export.blocks import Tensor
from multilat.deploy.export.description import metadata
from multilat.deploy.export.graph import Graph
from multilat.deploy.export.inputs import Run
from multilat.errors import MultilatError, import_extra
from multilat.linalg.memory import readable
from multilat.linalg.traced.array import Traced
from multilat.models.model import Model

onnx = import_extra("onnx", "export")

OPSET, _IR_VERSION = 18, 8
MOST_BYTES = 2_000_000_000  # of weights; a protocol buffer ends at 2 GiB

# Attributes of a step that ONNX takes as further inputs.
_AS_INPUTS = {
    **dict.fromkeys(["ReduceSum", "ReduceMax", "ReduceMin", "Unsqueeze"], ("axes",)),
    "Slice": ("starts", "ends", "axes"),
    "Reshape": ("shape",),
    "CumSum": ("axis",),
}


def to_onnx(model: Model, numbers: str = "float64") -> Any:
    """The model's `onnx.ModelProto`."""
    return onnx_of(Graph.of(model, numbers))


def onnx_of(graph: Graph) -> Any:
    helper = onnx.helper
    proto = helper.make_model(
        helper.make_graph(
            [],
            "multilat",
            [_declared(tensor) for tensor in graph.inputs.declared],
            [_declared(tensor) for tensor in graph.outputs],
        ),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="multilat",
    )
    helper.set_model_props(proto, metadata(graph.inputs))
    writer = _Writer(proto.graph)
    names: dict[int, str] = {}
    for step in graph.steps():
        operands = [names[id(x)] if isinstance(x, Traced) else x for x in step.operands]
        names[id(step)] = writer.write(step, operands)
    for tensor, step in graph.outputs.items():
        proto.graph.node.append(helper.make_node("Identity", [names[id(step)]], [tensor.name]))
    return proto


def runner(source: Any, threads: int = 0) -> Run:
    """`source` is a path or a proto."""
    runtime = import_extra("onnxruntime", "export")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    source = source if isinstance(source, str | os.PathLike) else source.SerializeToString()
    session = runtime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return lambda feeds: session.run(None, feeds)


class _Writer:
    """Most steps are one operator. A method of a step's name spells out each of the others."""

    def __init__(self, graph: Any) -> None:
        self._graph, self._bytes = graph, 0
        self._constants: dict[tuple[Any, ...], str] = {}

    def write(self, step: Traced, operands: list[Any]) -> str:
        if special := getattr(self, f"_{step.operator.lower()}", None):
            return special(step, *operands)
        attributes = dict(step.attributes)
        moved = [_whole(attributes.pop(name)) for name in _AS_INPUTS.get(step.operator, ())]
        return self.node(step.operator, *operands, *moved, **attributes)

    def node(self, operator: str, *operands: Any, outputs: int = 1, **attributes: Any) -> str:
        """The name of the new node's last output."""
        names = [f"{operator}{len(self._graph.node)}" + "_" * index for index in range(outputs)]
        inputs = [part if isinstance(part, str) else self._named(part) for part in operands]
        self._graph.node.append(onnx.helper.make_node(operator, inputs, names, **attributes))
        return names[-1]

    def count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MOST_BYTES:
            raise MultilatError(
                f"An ONNX file holds at most {readable(MOST_BYTES)}, and this model is larger. "
                "Export it as pt2, or make a smaller model with distill."
            )

    def _named(self, constant: Any) -> str:
        array = np.asarray(constant)
        key = (array.dtype.name, array.shape, array.tobytes())
        if key not in self._constants:
            self.count(array.nbytes)
            name = self._constants[key] = f"constant{len(self._constants)}"
            kind = _element_type(array.dtype)
            self._graph.initializer.add(name=name, dims=key[1], data_type=kind, raw_data=key[2])
        return self._constants[key]

    def _filled(self, shape: str, value: int, dtype: Any) -> str:
        filling = onnx.numpy_helper.from_array(np.array([value], dtype))
        return self.node("ConstantOfShape", shape, value=filling)

    def _input(self, step: Traced) -> str:
        return step.attributes["name"]

    def _cast(self, step: Traced, values: str) -> str:
        return self.node("Cast", values, to=_element_type(step.dtype))

    def _clip(self, step: Traced, values: str) -> str:
        ends = (step.attributes[end] for end in ("min", "max"))
        return self.node("Clip", values, *("" if x is None else step.dtype.type(x) for x in ends))

    def _acos(self, step: Traced, values: str) -> str:
        """ONNX Runtime has it in float32 alone, which is ample for BR-MLM's cubic."""
        narrow = self.node("Cast", values, to=onnx.TensorProto.FLOAT)
        return self._cast(step, self.node("Acos", narrow))

    def _oneslike(self, step: Traced, values: str) -> str:
        return self._filled(self.node("Shape", values), 1, step.dtype)

    def _zerorows(self, step: Traced, values: str) -> str:
        sizes = self.node("Shape", values, end=1), _whole([step.attributes["width"]])
        return self._filled(self.node("Concat", *sizes, axis=0), 0, step.dtype)

    def _leading(self, step: Traced, values: str) -> str:
        return self.node("TopK", values, _whole([step.attributes["count"]]), outputs=2)

    def _gathersum(self, step: Traced, table: Any, indices: str, values: str, lengths: str) -> str:
        """A row at a time and without its padding, so that what is gathered stays in the cache."""
        make_node, kind = onnx.helper.make_node, step.dtype.name
        start, table_name = self._named(_whole([0])), self._named(table)
        row = [
            Tensor("row/indices", "int64", ("entries",)),
            Tensor("row/values", kind, ("entries",)),
            Tensor("row/length", "int64", (1,)),
        ]
        nodes = [
            make_node("Slice", ["row/indices", start, "row/length"], ["row/places"]),
            make_node("Slice", ["row/values", start, "row/length"], ["row/factors"]),
            make_node("Gather", [table_name, "row/places"], ["row/gathered"]),
            make_node("MatMul", ["row/factors", "row/gathered"], ["row/sum"]),
        ]
        total = _declared(Tensor("row/sum", kind, step.shape[1:]))
        body = onnx.helper.make_graph(nodes, "row", list(map(_declared, row)), [total])
        return self.node("Scan", indices, values, lengths, body=body, num_scan_inputs=len(row))

    def _repeat(self, step: Traced, counts: str) -> str:
        """Each i, counts[i] times: the number of runs that have ended by each place."""
        ends, total = self.node("CumSum", counts, _whole(0)), self.node("ReduceSum", counts)
        zeros = self._filled(self.node("Add", total, _whole(1)), 0, np.int64)
        ones = self._oneslike(step, counts)
        marks = self.node("ScatterElements", zeros, ends, ones, reduction="add")
        return self.node("Slice", self.node("CumSum", marks, _whole(0)), _whole([0]), total)

    def _network(self, step: Traced, *inputs: str) -> str:
        import_extra("onnxscript", "export")
        from multilat.deploy.export.torch_formats import network_as_onnx

        part = onnx.compose.add_prefix_graph(
            network_as_onnx(step, OPSET).graph, f"network{len(self._graph.node)}/", inplace=True
        )
        self.count(sum(weights.ByteSize() for weights in part.initializer))
        for ours, theirs in zip(inputs, part.input, strict=True):
            self._graph.node.append(onnx.helper.make_node("Identity", [ours], [theirs.name]))
        self._graph.node.extend(part.node)
        self._graph.initializer.extend(part.initializer)
        return part.output[0].name


def _whole(numbers: int | list[int]) -> np.ndarray:
    return np.array(numbers, np.int64)


def _declared(tensor: Tensor) -> Any:
    return onnx.helper.make_tensor_value_info(
        tensor.name, _element_type(tensor.dtype), tensor.shape
    )


def _element_type(dtype: Any) -> int:
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
