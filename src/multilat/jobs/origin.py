"""Where a model's training rows came from and how they were read, kept in its diagnostics."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from multilat.data.layout import Layout
from multilat.data.names import match_names
from multilat.models.model import Model

READING = ("labels", "blank", "encoding", "list_separator", "decimal", "date_order")

_FROM_LAYOUT = ("blank", "list_separator", "decimal", "date_order")


@dataclass(frozen=True)
class Origin:
    """`reading` holds arguments of `read_dataset`, and `splitting` those of `Separation`."""

    data: str | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    splitting: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model, model_file: Path | None) -> "Origin":
        """`data` is known only while the rows lie where they did, as seen from the model file."""
        run = model.run
        if "reading" not in run:
            return cls(reading=_reading_of(model.layout))
        data = run["data"] if model_file else None
        if data and model_file and not _is_remote(data):
            path = Path(os.path.normpath(model_file.resolve().parent / data))
            here = Path.cwd()
            path = path.relative_to(here) if path.is_relative_to(here) else path
            data = str(path) if path.exists() else None
        reading = {name: value for name, value in run["reading"].items() if name in READING}
        return cls(data, reading, run["splitting"])

    def given_kinds(self, kinds: Mapping[str, str]) -> dict[str, str]:
        """Less the groups and times. The fit ignored those itself, but read them as they are."""
        own = match_names(self.splitting.values(), kinds).values()
        return {name: kind for name, kind in kinds.items() if name not in own or kind != "ignore"}

    def recorded_in(self, model: Model, model_file: Path) -> Model:
        """The path is relative to the model file, so the two can move together."""
        if model.diagnostics is None:
            return model
        data = self.data
        if data and not _is_remote(data):
            path, folder = Path(data).expanduser().resolve(), model_file.resolve().parent
            can_be_read_again = data != "-" and (path.is_file() or path.is_dir())
            is_reachable = can_be_read_again and path.anchor == folder.anchor
            data = os.path.relpath(path, folder) if is_reachable else None
        known = {"data": data, "reading": self.reading, "splitting": self.splitting}
        diagnostics = replace(model.diagnostics, run=model.diagnostics.run | known)
        return replace(model, diagnostics=diagnostics)


def _is_remote(data: str) -> bool:
    return data.startswith("openml:")


def _reading_of(layout: Layout | None) -> dict[str, Any]:
    """The options that give this layout again. Sparse formats declare their own labels."""
    if layout is None:
        return {}
    has_flags = layout.label_form == "flags" and not layout.sparse
    labels = ",".join(layout.label_names) if has_flags else layout.label_column
    options = {"labels": labels} | {name: getattr(layout, name) for name in _FROM_LAYOUT}
    return {name: value for name, value in options.items() if value is not None}
