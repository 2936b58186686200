"""Write a model in a format that runs without multilat, and prove that it answers the same."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from multilat.atomic import atomic_paths
from multilat.data.outputs import check_model_output, check_output, output_path
from multilat.deploy.comparison import Comparison
from multilat.deploy.export.agreement import Agreement, compare
from multilat.deploy.export.description import description, description_path, training_data_in
from multilat.deploy.export.graph import Graph
from multilat.deploy.export.inputs import Inputs, Run
from multilat.deploy.export.trial_rows import trial_rows
from multilat.errors import MultilatError, import_extra
from multilat.jobs.given_models import AnyModel, file_of, fitted, is_pair, rows_for
from multilat.linalg.arrays import HOST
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
    agreement: Agreement | None = None  # with the model, for a float export
    comparison: Comparison | None = None  # with the float model, for INT8

    def as_json(self) -> dict[str, Any]:
        files = {"output": str(self.path), "description": str(self.description_path)}
        facts = {key: getattr(self, key) for key in ("format", "size", "inputs", "training_data")}
        checks = self.comparison.as_json() if self.comparison else {}
        return files | facts | {"agreement": self.agreement and asdict(self.agreement)} | checks


def export(
    model: AnyModel,
    output: str | os.PathLike[str],
    format: str | None = None,
    *,
    data: Any = None,
    int8: bool = False,
    tolerance: float | None = None,
) -> Exported:
    """Write a model as onnx, pt2 or torchscript, with its description in OUTPUT.json.

    The format follows the suffix unless given. The file is reloaded and compared with the model
    on `data`, or else on generated rows; if they disagree, this raises and writes nothing.
    `int8` quantises a network, within `tolerance` on `data`: rows, a data set or a pair (X, y).
    """
    path = output_path(output)
    format = choose_format(path, format, int8, tolerance)
    check_outputs(path, file_of(model))
    X, y = data if is_pair(data) else (data, None)
    X, model = rows_for(model, X), fitted(model).on(HOST)
    if int8:
        from multilat.deploy.int8.exporting import export_int8, number_type

        comparison = export_int8(model, path, X, y, tolerance)
        return _exported(path, format, Inputs(model, number_type(model)), comparison=comparison)
    report("Tracing the model")
    graph, files = Graph.of(model), (path, description_path(path))
    with atomic_paths(*files) as (scratch, beside), TemporaryDirectory() as folder:
        beside.write_bytes(description(graph.inputs))
        run = _write_and_reload(graph, format, scratch)
        X = trial_rows(graph.inputs, Path(folder)) if X is None else X
        agreement = compare(run, graph.inputs, X)
        del run  # on Windows, an open file cannot be renamed
    return _exported(path, format, graph.inputs, agreement=agreement)


def check_outputs(path: Path, *inputs: object) -> None:
    check_model_output(path, *inputs)
    check_output(description_path(path), *inputs)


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


def _exported(path: Path, format: str, inputs: Inputs, **checks: Any) -> Exported:
    size, held = path.stat().st_size, training_data_in(inputs.model)
    return Exported(path, description_path(path), format, size, inputs.shapes, held, **checks)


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
