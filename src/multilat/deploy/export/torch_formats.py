"""Write and reload a graph with torch.export or TorchScript, and a network inside it as ONNX."""

import io
import logging
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.export import Dim

from multilat.deploy.export.description import metadata
from multilat.deploy.export.graph import Graph
from multilat.deploy.export.inputs import Feeds, Run
from multilat.deploy.export.torch_steps import Steps
from multilat.errors import MultilatError, import_extra
from multilat.linalg.traced.array import Traced

_EXAMPLE_SIZES = (3, 5)  # rows and entries; an example of 0 or 1 would be taken for a fixed size
_ORIGINS = ("stack_trace", "nn_module_stack", "source_fn_stack", "from_node", "torch_fn")


def write_pt2(graph: Graph, path: Path) -> None:
    free = [_free_sizes(tensor.traced()) for tensor in graph.inputs.declared]
    with _tracing():
        program = torch.export.export(Steps(graph), _examples(graph), dynamic_shapes=(tuple(free),))
        for module in program.graph_module.modules():
            for node in module.graph.nodes:
                node.meta = {key: note for key, note in node.meta.items() if key not in _ORIGINS}
        # Given a path, it would put the path's name inside. On a full disk, it would abort.
        torch.export.save(program, whole := io.BytesIO(), extra_files=metadata(graph.inputs))
    path.write_bytes(whole.getbuffer())


def write_torchscript(graph: Graph, path: Path) -> None:
    if not hasattr(torch, "jit") or not hasattr(torch.jit, "trace"):
        raise MultilatError(f"PyTorch {torch.__version__} has no TorchScript. Export as pt2.")
    with _tracing():
        module = torch.jit.trace(Steps(graph).eval(), _examples(graph), check_trace=False)
        whole = io.BytesIO()
        torch.jit.save(module, whole, metadata(graph.inputs))
    # The debug records quote the source files that were traced, with their paths.
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            if not name.endswith(".debug_pkl"):
                target.writestr(name, source.read(name))


def pt2_runner(path: Path) -> Run:
    with _quiet(), path.open("rb") as file:
        return _runner(torch.export.load(file).module())


def torchscript_runner(path: Path) -> Run:
    with _quiet():
        return _runner(torch.jit.load(path))


def network_as_onnx(step: Traced, opset: int) -> Any:
    """The `onnx.ModelProto` of a "Network" step, without PyTorch's notes on where it came from."""
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    examples = tuple(map(torch.from_numpy, step.attributes["examples"]))
    free = (tuple(map(_free_sizes, step.operands)),)
    with _tracing():
        program = torch.onnx.export(
            step.attributes["module"],
            examples,
            dynamic_shapes=free,
            opset_version=opset,
            dynamo=True,
            custom_translation_table={torch.ops.aten.sort.stable: _stable_sort},
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)
    return program.model_proto


def _stable_sort(values: Any, stable: bool = True, dim: int = -1, descending: bool = False) -> Any:
    """PyTorch has no ONNX for this, but TopK keeps the order of ties."""
    opset18 = import_extra("onnxscript", "export").opset18
    length = opset18.Gather(opset18.Shape(values), opset18.Constant(value_ints=[dim]))
    return opset18.TopK(values, length, axis=dim, largest=descending)


def _runner(module: Callable[..., Sequence[torch.Tensor]]) -> Run:
    def run(feeds: Feeds) -> list[np.ndarray]:
        with torch.no_grad():
            return [result.numpy() for result in module(*map(torch.from_numpy, feeds.values()))]

    return run


def _free_sizes(tensor: Traced) -> dict[int, Any]:
    return {axis: Dim.DYNAMIC for axis, size in enumerate(tensor.shape) if not size}


def _examples(graph: Graph) -> tuple[torch.Tensor, ...]:
    """No real rows, as a pt2 file keeps them. A network's own examples take its every branch."""
    examples = {}
    for tensor in graph.inputs.declared:
        free = iter(_EXAMPLE_SIZES)
        shape = [next(free) if isinstance(size, str) else size for size in tensor.shape]
        examples[tensor.name] = np.zeros(shape, tensor.dtype)
    for step in graph.steps():
        for operand, example in zip(
            step.operands, step.attributes.get("examples", ()), strict=False
        ):
            if operand.operator == "Input":
                examples[operand.attributes["name"]] = example
    return tuple(map(torch.from_numpy, examples.values()))


@contextmanager
def _quiet() -> Iterator[None]:
    """PyTorch's exporters write pages of advice that is meant for a network's author."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)


@contextmanager
def _tracing() -> Iterator[None]:
    try:
        with _quiet(), torch.no_grad():
            yield
    except (MultilatError, OSError, MemoryError):
        raise
    except Exception as error:  # a network's own code may raise anything
        reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".:")
        raise MultilatError(
            f"PyTorch cannot trace the model's network: {reason}. "
            "It must take any number of rows, and not branch on their values. "
            "Another format may accept it."
        ) from error
