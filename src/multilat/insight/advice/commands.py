"""Write the command that carries out a suggestion."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from multilat.insight.advice.records import Changes
from multilat.insight.advice.setups import RULE, Setup
from multilat.jobs.origin import READING, Origin
from multilat.models.estimate import has_estimate
from multilat.models.model import Model

_FLAGS = (*RULE, "effort", "references", "encoder", "epochs")


@dataclass(frozen=True)
class Commands:
    """MODEL and DATA stand for files that are not known."""

    model: Model
    setup: Setup
    origin: Origin
    model_file: Path | None

    def changing(self, changes: Changes) -> str:
        """The other settings and the reading options stay. Each command writes a new file."""
        setup, output = self.setup.changed(changes), next(self._outputs)
        is_adjustable = setup.fits_like(self.setup) and has_estimate(self.model)
        if setup.has_own_module:  # only Python has the module's code
            arguments = ", ".join(f"{name}={value!r}" for name, value in changes.items())
            return f"model.set_params({arguments}){'' if is_adjustable else '.fit(X, y)'}"
        if self.setup.has_own_module or not is_adjustable:
            return _line("fit", self._data, *self._fitting(setup), "-o", _path(output))
        return _line("adjust", self._model, *_options(changes), "-o", _path(output))

    def audit(self) -> str:
        return _line("audit", self._model, self._data, *self._reading())

    def advise(self, goal: str) -> str:
        return _line("advise", self._model, "--goal", goal)

    def cross_validate(self) -> str:
        return _line("cv", self._data, *(w for w in self._fitting(self.setup) if w != "--bundle"))

    @cached_property
    def _outputs(self) -> Iterator[Path]:
        return free_names(self.model_file)

    @property
    def _model(self) -> str:
        return _path(self.model_file or "MODEL")

    @property
    def _data(self) -> str:
        return _path(self.origin.data or "DATA")

    def _reading(self) -> list[str]:
        return _options({name: self.origin.reading.get(name) for name in READING})

    def _fitting(self, setup: Setup) -> list[str]:
        settings, splitting = dict(setup.settings), self.origin.splitting
        words = self._reading() + _options(
            {name: splitting.get(name) for name in ("group", "time")}
        )
        for name, kind in self.origin.given_kinds(settings.pop("column_kinds", {})).items():
            words += ["--column", f"{name}={kind}"]
        words += ["--method", setup.method] if setup.method != "auto" else []
        words += _options({name: settings.pop(name, None) for name in _FLAGS})
        for name, value in settings.items():
            words += ["--set", f"{name}={value}"]
        if (device := self.model.run.get("device", "cpu")) != "cpu":
            words += _options({"device": device})
        return words + ["--bundle"] * is_bundled(self.model)


def is_bundled(model: Model) -> bool:
    return any(part.pretrained.bundle for part in model.encoder.embeddings.values())


def free_names(model_file: Path | None) -> Iterator[Path]:
    """news-2.multilat, news-3.multilat and so on, less those that exist."""
    model_file = model_file or Path("model.multilat")
    numbered = re.fullmatch(r"(.+)-(\d{1,2})", model_file.stem)
    stem, last = (numbered[1], int(numbered[2])) if numbered else (model_file.stem, 1)
    for number in count(last + 1):
        path = model_file.with_name(f"{stem}-{number}.multilat")
        if not (path.exists() or path.is_symlink()):
            yield path


def _options(values: Mapping[str, Any]) -> list[str]:
    given = ((name, value) for name, value in values.items() if value is not None)
    return [word for name, value in given for word in (f"--{name.replace('_', '-')}", _word(value))]


def _word(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _path(path: str | Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def _line(*words: str) -> str:
    return shlex.join(["multilat", *words])
