"""`multilat explain`"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from multilat.cli.console import counted, say, say_notes, show, show_json
from multilat.cli.opening import open_model
from multilat.cli.options import (
    Data,
    Deciding,
    EncoderAt,
    Json,
    ModelFile,
    Reading,
    TableOutput,
    given,
)
from multilat.cli.progress import progress

if TYPE_CHECKING:
    import polars as pl


def explain(
    model_file: ModelFile,
    data: Data,
    *,
    output: TableOutput = None,
    training: Annotated[
        str | None, Option(metavar="DATA", help="What the model was fitted on, to show its rows.")
    ] = None,
    row: Annotated[
        list[int] | None,
        Option(metavar="N", help="Only this row, as a spreadsheet numbers it. May be repeated."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="NAME", help="Explain this label, even if it is not given.")
    ] = None,
    top: Annotated[int, Option(metavar="N", help="The most words or features to name.")] = 5,
    encoder: EncoderAt = None,
    as_json: Json = False,
    deciding: Deciding,
    reading: Reading,
) -> None:
    """Show the words or features, and the training rows, behind each prediction."""
    from multilat.data.outputs import check_output
    from multilat.data.writing import write_table
    from multilat.insight.explain.explaining import Explainer
    from multilat.jobs.named_rows import with_numbers
    from multilat.jobs.new_rows import open_for

    check_output(output, model_file, data, training)
    model, settings = open_model(model_file, deciding, encoder=encoder), given(reading)
    with progress():
        trained = open_for(model, training, True, split="train", **settings) if training else None
        explainer = Explainer.of(model, trained, label, top)
    on_screen = output is None and not as_json and sys.stdout.isatty()
    lines = 0

    def frames() -> Iterator["pl.DataFrame"]:
        nonlocal lines
        for frame in explainer.frames(with_numbers(shards, row) if row else shards):
            lines += len(frame)
            yield frame

    with nullcontext() if on_screen else progress():
        shards = open_for(model, data, labelled=False, **settings)
        result: dict[str, Any] = {"output": str(output)}
        if on_screen:
            _show(frames())
        elif as_json and output is None:
            result = {"explanations": [line for frame in frames() for line in frame.to_dicts()]}
        else:
            write_table(frames(), output)
    say_notes(notes := shards.notes + explainer.notes)
    if as_json:
        show_json(result | {"notes": notes})
    elif output:
        say(f"Wrote {counted(lines, 'explanation')} to {output}.")


def _show(frames: Iterable["pl.DataFrame"]) -> None:
    row = None
    for line in (line for frame in frames for line in frame.iter_rows(named=True)):
        if row != line["row"]:
            if row is not None:
                show()
            row = line["row"]
            show(f"Row {row}, uncertainty {line['uncertainty']:.2f}", "bold")
            show(line["snippet"] or str(list(line.values())[1]), "dim")
        verdict = f"{line['probability']:.0%}{'' if line['predicted'] else ', not given'}"
        reasons = (f"{n} +{e:.2f}" for n, e in zip(line["drivers"], line["effects"], strict=True))
        show(f"  {line['label']} ({verdict}): {', '.join(reasons) or 'no one thing'}")
        if "training_snippets" not in line and line.get("training_rows"):
            show(f"    like training rows {', '.join(map(str, line['training_rows']))}", "dim")
        for place, snippet in enumerate(line.get("training_snippets", ())):
            known_as = f" ({line['training_ids'][place]})" if "training_ids" in line else ""
            show(f"    like row {line['training_rows'][place]}{known_as}: {snippet[:60]}", "dim")
