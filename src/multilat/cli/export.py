"""`multilat export`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from multilat.cli.comparison import figures_on_failure, show_comparison, tensor_lines
from multilat.cli.console import counted, say_notes, show_facts, show_json
from multilat.cli.opening import open_model
from multilat.cli.options import Deciding, EncoderAt, Json, ModelFile, Reading, flag, given
from multilat.cli.progress import progress
from multilat.errors import MultilatError
from multilat.linalg.memory import readable

if TYPE_CHECKING:
    from multilat.deploy.export.agreement import Agreement
    from multilat.deploy.export.exporting import Exported
    from multilat.models.model import Model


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
    data: Annotated[
        str | None,
        Option(metavar="FILE", help="Rows to check on. For --int8, the training file by default."),
    ] = None,
    int8: Annotated[
        bool, flag("--int8", help="Quantise a network to 8-bit integers, as ONNX.")
    ] = False,
    tolerance: Annotated[
        float | None,
        Option(
            metavar="LOSS", help="The most accuracy or F1 that --int8 may cost: 0.01 by default."
        ),
    ] = None,
    encoder: EncoderAt = None,
    as_json: Json = False,
    deciding: Deciding,
    reading: Reading,
) -> None:
    """Write a model as ONNX, pt2 or TorchScript, to run without multilat."""
    from multilat.deploy.export import exporting

    if output is None:
        suffix = ".int8" * int8 + exporting.SUFFIXES[format or "onnx"][0]
        output = model_file.parent / (model_file.stem + suffix)
    exporting.check_outputs(output, model_file, data)
    exporting.choose_format(output, format, int8, tolerance)
    model, settings = open_model(model_file, deciding, encoder=encoder), given(reading)
    if int8:
        data, settings = _source_for_int8(model, model_file, data, settings)
        exporting.check_outputs(output, data)
    elif data is None and settings:
        raise MultilatError("The options for reading data need some. Add --data FILE.")
    with figures_on_failure(as_json), progress():
        rows, notes = (None, []) if data is None else _read(model, data, settings, int8)
        exported = exporting.export(
            model, output, format, data=rows, int8=int8, tolerance=tolerance
        )
    say_notes(notes)
    if as_json:
        say_notes(exported.comparison.notes if exported.comparison else ())
        show_json({"notes": notes} | exported.as_json())
    elif exported.comparison:
        show_comparison(exported.comparison, as_json)
    elif exported.agreement:
        _show(exported, exported.agreement, "generated" if data is None else f"from {data}")


def _source_for_int8(
    model: "Model", model_file: Path, data: str | None, settings: dict[str, Any]
) -> tuple[str | None, dict[str, Any]]:
    """The given rows, or else the training file, read as the fit read it."""
    from multilat.deploy.int8.network import float_layers
    from multilat.jobs.origin import Origin

    float_layers(model)  # refuse before reading
    if data is not None:
        return data, settings
    origin = Origin.of(model, model_file)
    return origin.data, origin.reading | settings | {"split": "train"}


def _read(model: "Model", data: str, settings: dict[str, Any], int8: bool) -> tuple[Any, list[str]]:
    """Rows and the reader's notes."""
    from multilat.deploy.given_rows import GivenRows
    from multilat.jobs.new_rows import open_for

    if int8:
        return GivenRows.read(model, data, **settings), []  # they carry their notes
    shards = open_for(model, data, labelled=False, **settings)
    return shards, shards.notes


def _show(exported: "Exported", agreement: "Agreement", origin: str) -> None:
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
    held = exported.training_data
    show_facts(
        {
            "Saved": [
                f"{exported.path} ({exported.format}, {readable(exported.size)})",
                f"{exported.description_path} (how to make its inputs)",
            ],
            "Inputs": tensor_lines(exported.inputs),
            "Outputs": "probabilities and labels, with the labels' names in the file's metadata",
            "Checked": checked,
            "Holds": [*held, "Share both files only as you would the data."]
            if held
            else "no training rows and no vocabulary",
        }
    )
