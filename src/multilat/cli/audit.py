"""`multilat audit`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from multilat.cli.console import counted, say, say_notes, show, show_facts, show_json
from multilat.cli.opening import open_model, read_whole
from multilat.cli.options import Columns, Deciding, Json, Reading, TableOutput, column_kinds, given
from multilat.cli.progress import progress
from multilat.errors import MultilatError

if TYPE_CHECKING:
    from multilat.insight.audit.auditing import Audit

_SHOWN = 10


def audit(
    inputs: Annotated[
        list[str],
        Argument(metavar="[MODEL] DATA", help="Labelled rows, after a model if you have one."),
    ],
    *,
    output: TableOutput = None,
    min_confidence: Annotated[
        float | None,
        Option(metavar="P", help="List labels that are mistakes with at least this chance."),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME", help="To embed texts or images; with a model, where its one is now."
        ),
    ] = None,
    as_json: Json = False,
    reading: Reading,
    column: Columns = None,
) -> None:
    """Rank likely wrong and missing labels, and list duplicates whose labels conflict."""
    from multilat.data.outputs import check_output
    from multilat.data.table_writers import check_table_name
    from multilat.data.writing import write_table
    from multilat.insight.audit import auditing
    from multilat.jobs.new_rows import open_for

    *models, data = inputs
    if len(models) > 1 or data.endswith(".multilat"):
        raise MultilatError(
            "Give the rows to audit last, as one file: multilat audit [MODEL] DATA."
        )
    check_output(output, *inputs)
    if output:
        check_table_name(output)
    if not models:
        dataset, kinds = read_whole(data, reading, column_kinds(column))
        with progress():
            found = auditing.audit(
                dataset, min_confidence=min_confidence, column_kinds=kinds, encoder=encoder
            )
        notes = dataset.notes
    else:
        model, kinds = (
            open_model(Path(models[0]), Deciding(), encoder=encoder),
            column_kinds(column),
        )
        with progress():
            shards = open_for(model, data, labelled=True, split="train", **given(reading))
            found = auditing.audit(
                shards, model=model, min_confidence=min_confidence, column_kinds=kinds
            )
        say_notes(notes := shards.notes)
    say_notes(found.notes)
    if output:
        found.save(output)
    if as_json:
        show_json(_as_json(found, output) | {"notes": notes + found.notes})
    elif output or sys.stdout.isatty():
        _show(found, output)
    else:
        write_table([found.table], None)


def _as_json(found: "Audit", output: Path | None) -> dict[str, object]:
    return {
        "suspects": found.suspects.to_dicts(),
        "conflicts": found.conflicts.to_dicts(),
        "rows": found.rows,
        "expected_mistakes": found.expected_mistakes,
        "method": found.method,
        "output": output and str(output),
    }


def _show(found: "Audit", output: Path | None) -> None:
    wrong = int((found.suspects["problem"] == "wrong").sum())
    right = round(found.suspects["confidence"].sum())
    listed = f"{wrong:,} wrong and {len(found.suspects) - wrong:,} missing"
    conflicts = counted(len(found.conflicts), "row")
    show_facts(
        {
            "Audited": f"{counted(found.rows, 'row')}, by {found.method}",
            "Suspects": f"{listed}, of which about {right:,} should prove to be mistakes",
            "Conflicts": f"{conflicts} with a copy that is labelled otherwise",
            "Saved": str(output or ""),
        }
    )
    for line in found.suspects.head(_SHOWN).iter_rows(named=True):
        show()
        has = "|".join(line["labels"]) or "no label"
        show(
            f"Row {line['row']} has {has}: {line['suggestion']} ({line['confidence']:.0%})", "bold"
        )
        show(line["snippet"] or str(list(line.values())[1]), "dim")
    if not output and len(found.table) > min(_SHOWN, len(found.suspects)):
        say("Add -o audit.xlsx for the whole list.", style="dim")
