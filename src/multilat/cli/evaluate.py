"""`multilat evaluate`"""

from typing import TYPE_CHECKING, Annotated

from multilat.cli import quality
from multilat.cli.console import counted, say_notes, show_facts, show_json
from multilat.cli.opening import open_model
from multilat.cli.options import (
    Data,
    Deciding,
    Device,
    EncoderAt,
    Json,
    ModelFile,
    Reading,
    flag,
    given,
)
from multilat.cli.progress import progress

if TYPE_CHECKING:
    from multilat.models.estimate import Estimate
    from multilat.models.model import Model

_WEAKEST = 10


def evaluate(
    model_file: ModelFile,
    data: Data,
    *,
    all_labels: Annotated[
        bool, flag("--all-labels", help="List every label, not only the weakest.")
    ] = False,
    device: Device = None,
    encoder: EncoderAt = None,
    as_json: Json = False,
    deciding: Deciding,
    reading: Reading,
) -> None:
    """Score a model on labelled rows."""
    from multilat.jobs.scoring import unseen_labels

    model = open_model(model_file, deciding, device, encoder)
    result, notes = evaluate_file(model, data, reading)
    if as_json:
        rule, unseen = model.decision.rule.as_settings(), unseen_labels(model, result)
        show_json(
            quality.as_json(model, result) | {"unseen_labels": unseen, "rule": rule, "notes": notes}
        )
        return
    show_facts({"Data": counted(result.rows, "row"), "Rule": quality.rule_of(model)})
    quality.show_metrics(model, {"test": result}, every=True)
    quality.show_labels(result, None if all_labels else _WEAKEST)


def evaluate_file(
    model: "Model", data: str, reading: Reading, after_fit: bool = False
) -> tuple["Estimate", list[str]]:
    """The figures and the reader's notes. After a fit, the labels are no news."""
    from multilat.jobs.new_rows import open_for
    from multilat.jobs.scoring import score_on, unseen_labels

    with progress():
        shards = open_for(model, data, labelled=True, **given(reading))
        result = score_on(model, shards)
    notes = shards.notes
    if after_fit:
        notes = [f"In {data}: {note}" for note in notes if not note.startswith("Labels: ")]
    say_notes(notes)
    quality.warn_of_unseen(unseen_labels(model, result))
    return result, notes
