"""Write a model in a format that runs without multilat, and prove that it answers the same."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from multilat.data.dataset import Dataset
from multilat.deploy.export.agreement import Agreement, compare
from multilat.deploy.export.description import training_data_in
from multilat.deploy.export.files import described_path, description_path
from multilat.deploy.export.graph import Graph
from multilat.deploy.export.inputs import Run
from multilat.deploy.export.trial_rows import trial_rows
from multilat.errors import MultilatError, import_extra
from multilat.linalg.arrays import HOST
from multilat.models.model import Model
from multilat.progress import report

SUFFIXES = {"onnx": (".onnx",), "pt2": (".pt2",), "torchscript": (".pt", ".ts", ".torchscript")}


@dataclass(frozen=True)
class Exported:
    path: Path
    description_path: Path  # the JSON beside it
    format: str
    size: int  # in bytes, without the JSON
    inputs: dict[str, dict[str, Any]]  # each tensor's type and shape, in their order
    training_data: list[str]  # what the two files hold of it
    agreement: Agreement

    def as_json(self) -> dict[str, Any]:
        paths = {"output": str(self.path), "description": str(self.description_path)}
        return paths | {k: v for k, v in asdict(self).items() if not isinstance(v, Path)}


def export(
    model: Any,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    data: Any = None,
    int8: bool = False,
    tolerance: float | None = None,
) -> Any:
    """Write a fitted estimator as onnx, pt2 or torchscript, with its description in PATH.json.

    The format follows the suffix unless given. The file is reloaded and compared with the model
    on `data`, or else on generated rows; if they disagree, this raises and writes nothing.
    `int8` quantises a network, within `tolerance` on `data`. Returns what was written and found.
    """
    if data is not None and hasattr(model, "_rows"):  # a network also takes a PyTorch Dataset
        data = model._rows(data)
    path, model = Path(path), _fitted(model).on(HOST)
    format = choose_format(path, format, int8, tolerance)
    if int8:
        from multilat.deploy.int8.exporting import export_int8

        return export_int8(model, path, data, tolerance=tolerance)
    report("Tracing the model")
    graph = Graph.of(model)
    with described_path(path, graph.inputs) as scratch, TemporaryDirectory() as folder:
        run = _write_and_reload(graph, format, scratch)
        if data is None:
            data = trial_rows(graph.inputs, Path(folder))
        agreement = compare(run, graph.inputs, data.X if isinstance(data, Dataset) else data)
        del run  # on Windows, an open file cannot be renamed
    inputs = {t.name: {"type": t.dtype, "shape": list(t.shape)} for t in graph.inputs.declared}
    size, held = path.stat().st_size, training_data_in(model)
    return Exported(path, description_path(path), format, size, inputs, held, agreement)


def choose_format(path: Path, format: str | None, int8: bool, tolerance: float | None) -> str:
    by_suffix = next((name for name, ends in SUFFIXES.items() if path.suffix.lower() in ends), None)
    format = format or by_suffix or "onnx"
    if not isinstance(format, str) or format not in SUFFIXES:
        raise MultilatError(f"There is no format {format!r}. Use one of {', '.join(SUFFIXES)}.")
    if by_suffix not in (None, format) or path.suffix == ".multilat":
        raise MultilatError(
            f"{path.name} is not a name for the format {format}. "
            f"Use {path.stem}{SUFFIXES[format][0]}."
        )
    if int8 and format != "onnx":
        raise MultilatError(f"INT8 is written only as ONNX. Use {path.stem}.onnx.")
    if tolerance is not None and not int8:
        raise MultilatError("A tolerance is for INT8: a float export must agree. Leave it out.")
    return format


def _fitted(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    if not hasattr(type(model), "model_"):
        raise MultilatError(
            f"A {type(model).__name__} cannot be exported. Give a fitted multilat estimator, "
            "such as multilat.load returns."
        )
    return model.model_


def _write_and_reload(graph: Graph, format: str, path: Path) -> Run:
    if format == "onnx":
        from multilat.deploy.export.onnx_format import onnx_of, runner

        path.write_bytes(onnx_of(graph).SerializeToString())
        return runner(path)
    import_extra("torch", "torch")
    from multilat.deploy.export import torch_formats

    if format == "pt2":
        torch_formats.write_pt2(graph, path)
        return torch_formats.pt2_runner(path)
    torch_formats.write_torchscript(graph, path)
    return torch_formats.torchscript_runner(path)
