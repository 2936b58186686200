"""`multilat predict`"""

import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Option

from multilat.cli.console import counted, printable, say, say_notes, show_json
from multilat.cli.opening import open_model
from multilat.cli.options import (
    Data,
    Deciding,
    Device,
    EncoderAt,
    Json,
    ModelFile,
    Reading,
    Scheduler,
    TableOutput,
    flag,
    given,
)
from multilat.cli.progress import progress
from multilat.errors import MultilatError

if TYPE_CHECKING:
    import polars as pl


def predict(
    model_file: ModelFile,
    data: Data,
    *,
    output: TableOutput = None,
    scores: Annotated[
        bool, flag("--scores", help="Add each label's probability; with --top-k, the K best.")
    ] = False,
    uncertainty: Annotated[
        bool, flag("--uncertainty", help="Add a figure that is near 0 where the model is sure.")
    ] = False,
    unfamiliar: Annotated[
        bool, flag("--unfamiliar", help="Flag rows unlike anything in training, and say why.")
    ] = False,
    to_label: Annotated[
        int | None, Option(metavar="N", help="List only the N rows most worth labelling next.")
    ] = None,
    device: Device = None,
    encoder: EncoderAt = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    deciding: Deciding,
    reading: Reading,
) -> None:
    """Label new rows, as CSV on standard output unless -o names a file."""
    from multilat.data.outputs import check_output
    from multilat.data.writing import write_table
    from multilat.jobs.labelling import rows_to_label
    from multilat.jobs.new_rows import open_for
    from multilat.jobs.predictions import PredictionTable
    from multilat.jobs.unfamiliar import familiarity_of

    if to_label is not None and (scores or unfamiliar or scheduler):
        raise MultilatError("--to-label does not go with --scores, --unfamiliar or --scheduler.")
    check_output(output, model_file, data)
    model = open_model(model_file, deciding, device, encoder)
    table = PredictionTable(model, scores, uncertainty, unfamiliar)
    false_alarms = familiarity_of(model).false_alarms if unfamiliar else None
    rows = flagged = 0

    def frames() -> Iterator["pl.DataFrame"]:
        nonlocal rows, flagged
        chosen = [] if to_label is None else [rows_to_label(model, shards, to_label)]
        for frame in chosen or table.frames(shards, scheduler):
            rows += len(frame)
            flagged += frame["unfamiliar"].count() if unfamiliar else 0
            yield frame

    on_screen = output is None and sys.stdout.isatty()
    with nullcontext() if on_screen else progress():
        shards = open_for(table.model, data, labelled=False, **given(reading))
        if as_json and output is None:
            _print_json(frames(), shards.notes)
        elif on_screen:
            _print_on_screen(frames())
        else:
            write_table(frames(), output)
    say_notes(shards.notes)
    if unfamiliar:
        say(
            f"Unfamiliar: {flagged:,} of {counted(rows, 'row')}. Of rows like training's, up to "
            f"{false_alarms:.1%} are flagged by chance."
        )
    if output and as_json:
        show_json({"output": str(output), "rows": rows, "notes": shards.notes})
    elif output:
        say(f"Wrote {counted(rows, 'row')} to {output}.")


def _print_json(frames: Iterator["pl.DataFrame"], notes: list[str]) -> None:
    """One object, written as the rows come. `notes` are complete once they have."""
    write, rows = sys.stdout.buffer.write, 0
    for index, frame in enumerate(frames):
        write((b"," if index else b'{"predictions":[') + frame.write_json()[1:-1].encode())
        rows += len(frame)
    write(f'],"rows":{rows},"notes":{json.dumps(notes)}}}\n'.encode())


def _print_on_screen(frames: Iterator["pl.DataFrame"]) -> None:
    """A file keeps every character of a label or an id, but a terminal would obey some."""
    from multilat.data.table_writers import delimited

    for text in delimited(frames, ","):
        sys.stdout.write("\n".join(map(printable, text.split("\n"))))
