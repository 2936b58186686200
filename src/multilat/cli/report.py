"""`multilat report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from multilat.cli.console import counted, say_notes, show_facts, show_json
from multilat.cli.opening import open_model
from multilat.cli.options import Deciding, Device, EncoderAt, Json, ModelFile, Reading, given
from multilat.cli.progress import progress


def report(
    model_file: ModelFile,
    data: Annotated[
        str | None,
        Argument(
            metavar="DATA",
            help="Labelled rows: the training data, to show the mistakes' texts, or test rows.",
        ),
    ] = None,
    *,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="By default report.html; with --json, none."),
    ] = None,
    device: Device = None,
    encoder: EncoderAt = None,
    as_json: Json = False,
    deciding: Deciding,
    reading: Reading,
) -> None:
    """Write a page that shows how well a model does, and where it fails."""
    from multilat.insight.report.reporting import USUAL_PATH, check_page, write_report

    if output or not as_json:
        output = check_page(output or USUAL_PATH, model_file, data)
    model = open_model(model_file, deciding, device, encoder)
    with progress():
        figures = write_report(model, model_file, data, output, given(reading))
    say_notes(figures["notes"])
    if as_json:
        show_json(figures)
        return
    counts = {"held-out training row": "held_out", "new row": "new"}
    rows = {kind: figures["source"][key] for kind, key in counts.items()}
    judged = " and ".join(counted(count, kind) for kind, count in rows.items() if count)
    show_facts({"Judged on": judged, "Saved": str(output)})
