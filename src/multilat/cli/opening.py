"""Open the model or the rows that a command was given, as its options say."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from multilat.cli.console import say_notes
from multilat.cli.options import Deciding, Reading, given
from multilat.cli.progress import progress

if TYPE_CHECKING:
    from multilat.data.dataset import Dataset
    from multilat.models.model import Model


def open_model(
    path: Path, deciding: Deciding, device: str | None = None, encoder: str | None = None
) -> "Model":
    """A saved model, with those parts of its rule replaced that the options give."""
    from multilat.decoding.rules import Rule
    from multilat.models.file import read_model

    model = read_model(path)
    if encoder is not None:
        model = model.with_encoder_at(encoder)
    if changes := given(deciding):
        # Top-k leaves no room for a threshold or limits, so each gives way to the other.
        cleared = ("min_labels", "max_labels") if "top_k" in changes else ("top_k",)
        settings: dict[str, Any] = model.decision.rule.as_settings() | dict.fromkeys(cleared)
        model = model.with_rule(Rule.parse(**settings | changes))
    return model.on(device) if device else model


def read_whole(
    data: str, reading: Reading, kinds: Mapping[str, str]
) -> tuple["Dataset", dict[str, str]]:
    """The rows, and `kinds` under the file's own column names."""
    from multilat.data.reading import read_dataset
    from multilat.jobs.training_files import spelled_as_in, types_for

    with progress():
        dataset = read_dataset(data, types=types_for(kinds), **given(reading))
    say_notes(dataset.notes)
    return dataset, spelled_as_in(dataset.layout, kinds)
