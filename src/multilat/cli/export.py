"""`multilat export`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from multilat.cli.console import counted, say_notes, show_facts, show_json
from multilat.cli.int8 import Int8, Rows, Tolerance, export_quantised
from multilat.cli.options import Deciding, EncoderAt, Json, ModelFile, Reading, given
from multilat.cli.progress import progress
from multilat.cli.settings import check_model_output, check_output, open_model
from multilat.errors import MultilatError

if TYPE_CHECKING:
    from multilat.deploy.export.exporting import Exported


def export(
    model_file: ModelFile,
    *,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="By default, MODEL with another suffix."),
    ] = None,
    format: Annotated[
        Literal["onnx", "pt2", "torchscript"] | None,
        Option(help="By default the one that FILE's suffix names, or else onnx."),
    ] = None,
    data: Rows = None,
    int8: Int8 = False,
    tolerance: Tolerance = None,
    encoder: EncoderAt = None,
    as_json: Json = False,
    deciding: Deciding,
    reading: Reading,
) -> None:
    """Write a model as ONNX, pt2 or TorchScript, to run without multilat."""
    from multilat.deploy.export import exporting
    from multilat.deploy.export.files import description_path

    if output is None:
        suffix = ".int8" * int8 + exporting.SUFFIXES[format or "onnx"][0]
        output = model_file.parent / (model_file.stem + suffix)
    check_model_output(output, model_file, data)
    check_output(description_path(output), model_file, data)
    chosen = exporting.choose_format(output, format, int8, tolerance)
    model = open_model(model_file, deciding, encoder=encoder)
    if int8:
        export_quantised(model, model_file, output, data, tolerance, reading, as_json)
        return
    if data is None and given(reading):
        raise MultilatError("The options for reading data need some. Add --data FILE.")
    with progress():
        rows, notes = (None, []) if data is None else _first_rows(model, data, given(reading))
        exported = exporting.export(model, output, chosen, data=rows)
    say_notes(notes)
    if as_json:
        show_json(exported.as_json())
    else:
        _show(exported, "generated" if data is None else f"from {data}")


def _first_rows(model: Any, data: str, settings: dict[str, Any]) -> tuple[Any, list[str]]:
    from multilat.jobs.new_rows import open_for

    shards = open_for(model, data, labelled=False, **settings)
    if (first := next(iter(shards), None)) is None:
        raise MultilatError(f"{data} has no rows to compare the export on. Leave out --data.")
    return first, shards.notes


def _show(exported: "Exported", origin: str) -> None:
    agreement = exported.agreement
    checked = [
        f"{counted(agreement.rows, 'row')}, {origin}",
        f"probabilities within {agreement.largest_difference:.1g} of the model's",
    ]
    if rows := agreement.unsteady_rows:
        checked += [f"on {counted(rows, 'row')}, rounding moves the model's own answer as much"]
    if rows := agreement.borderline_rows:
        checked += [f"the same labels, except on {counted(rows, 'row')} at a threshold"]
    elif not agreement.unsteady_rows:
        checked += ["the same labels"]
    size = exported.size
    written = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
    held = exported.training_data
    show_facts(
        {
            "Saved": [
                f"{exported.path} ({exported.format}, {written})",
                f"{exported.description_path} (how to make its inputs)",
            ],
            "Inputs": [
                f"{name}: {tensor['type']} ({', '.join(map(str, tensor['shape']))})"
                for name, tensor in exported.inputs.items()
            ],
            "Outputs": "probabilities and labels, with the labels' names in the file's metadata",
            "Checked": checked,
            "Holds": [*held, "Share both files only as you would the data."]
            if held
            else "no training rows and no vocabulary",
        }
    )
