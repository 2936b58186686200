"""`multilat export --int8`, and the table of figures that `distill` prints too."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from multilat.cli.console import counted, figure, say_notes, show, show_facts, show_json, show_table
from multilat.cli.options import Reading, flag, given
from multilat.cli.progress import progress
from multilat.cli.settings import check_output

if TYPE_CHECKING:
    from multilat.deploy.comparison import Comparison
    from multilat.models.model import Model

Int8 = Annotated[bool, flag("--int8", help="Quantise a network to 8-bit integers, as ONNX.")]
Rows = Annotated[
    str | None,
    Option(metavar="FILE", help="Rows to check on. For --int8, the training file by default."),
]
Tolerance = Annotated[
    float | None,
    Option(metavar="LOSS", help="The most accuracy or F1 that --int8 may cost: 0.01 by default."),
]


def export_quantised(
    model: "Model",
    model_file: Path,
    output: Path,
    data: str | None,
    tolerance: float | None,
    reading: Reading,
    as_json: bool,
) -> None:
    from multilat.deploy.export.files import description_path
    from multilat.deploy.given_rows import GivenRows
    from multilat.deploy.int8.exporting import export_int8
    from multilat.deploy.int8.network import float_layers
    from multilat.jobs.origin import Origin

    float_layers(model)  # refuse before reading
    settings = given(reading)
    if data is None:
        origin = Origin.of(model, model_file)
        data, settings = origin.data, origin.reading | settings | {"split": "train"}
    for path in (output, description_path(output)):
        check_output(path, model_file, data)
    with figures_on_failure(as_json), progress():
        rows = None if data is None else GivenRows.read(model, data, **settings)
        comparison = export_int8(model, output, rows, tolerance=tolerance)
    show_comparison(comparison, as_json)


@contextmanager
def figures_on_failure(as_json: bool) -> Iterator[None]:
    from multilat.deploy.comparison import TooInaccurateError

    try:
        yield
    except TooInaccurateError as error:
        show_comparison(error.comparison, as_json)
        raise


def show_comparison(comparison: "Comparison", as_json: bool) -> None:
    from multilat.deploy.comparison import BATCH_ROWS

    say_notes(comparison.notes)
    if as_json:
        show_json(comparison.as_json())
        return
    stages = comparison.stages
    costs: dict[str, tuple[list[float], Callable[[float], str]]] = {
        "size": ([stage.size for stage in stages], _size),
        "one row": ([stage.row_seconds for stage in stages], _time),
        "one encoded row": ([stage.encoded_row_seconds for stage in stages], _time),
        f"{BATCH_ROWS} encoded rows": ([stage.encoded_batch_seconds for stage in stages], _time),
    }
    rows = [
        [name, *map(written, values), f"{values[0] / values[-1]:.1f}x"]
        for name, (values, written) in costs.items()
    ]
    qualities = (figure(stage.quality) for stage in stages)
    rows.append([comparison.measure, *qualities, f"{0.0 - comparison.loss:+.4f}"])
    show_table(["", *(stage.name for stage in stages), "gain"], rows)
    show()
    show_facts(
        {
            "Judged on": f"{counted(comparison.rows, 'row')} {comparison.basis}",
            "Tolerance": f"{comparison.tolerance:g}",
            "Saved": comparison.files,
            "Inputs": tensor_lines(comparison.inputs),
        }
    )


def tensor_lines(inputs: dict[str, dict[str, Any]]) -> list[str]:
    return [
        f"{name}: {tensor['type']} ({', '.join(map(str, tensor['shape']))})"
        for name, tensor in inputs.items()
    ]


def _size(size: float) -> str:
    return f"{size / 1e6:,.2f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def _time(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"
