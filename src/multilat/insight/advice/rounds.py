"""One round of trying: check the files, measure, keep a clear winner, and record the attempts."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from multilat.data.outputs import check_model_output, check_output
from multilat.errors import MultilatError
from multilat.insight.advice.case import Case
from multilat.insight.advice.commands import free_names, is_bundled
from multilat.insight.advice.history import history_file, read_history, write_history
from multilat.insight.advice.records import Advice, Changes, spelled
from multilat.insight.advice.requirements import ready_to_fit
from multilat.insight.advice.rows import Rows
from multilat.insight.advice.setups import Setup
from multilat.insight.advice.trying import try_changes
from multilat.jobs.origin import Origin
from multilat.jobs.separation import Separation
from multilat.models.estimate import has_estimate
from multilat.models.file import write_model
from multilat.models.model import Model
from multilat.progress import report

_ENOUGH_ROWS = 0.9  # of the model's own; cleaning a file may drop a few


@dataclass(frozen=True)
class Round:
    case: Case
    model_file: Path | None
    rows: Rows
    origin: Origin
    output: Path | None
    download: bool
    device: str
    module: Any

    @classmethod
    def prepare(
        cls,
        case: Case,
        given: Any,
        model_file: Path | None,
        data: Any,
        origin: Origin,
        output: str | os.PathLike[str] | None,
        download: bool,
        device: str | None,
    ) -> "Round":
        """Refuses what would fail later. `given` is the user's estimator, or its path."""
        module = getattr(given, "module", None)
        if case.setup.has_own_module and module is None:
            raise MultilatError(
                "Refitting this model needs its module. In Python, call "
                "multilat.advise(multilat.load(path, module=...), data=(X, y))."
            )
        target = None if output is None else Path(output).expanduser()
        if target:
            _check_new(target, case.model)
        check_output(model_file and history_file(model_file))
        try:
            ready_to_fit(case.setup, case.model, download)
        except MultilatError as error:
            raise MultilatError(f"The model cannot be refitted. {error}") from error
        device = device or getattr(given, "device", "cpu")
        rows = Rows.of(data, case, origin)
        return cls(case, model_file, rows, origin, target, download, device, module)

    def obstacle(self, changes: Changes) -> str | None:
        try:
            ready_to_fit(self.case.setup.changed(changes), self.case.model, self.download)
        except MultilatError as error:
            return str(error)
        return None

    def run(self, advice: Advice) -> Advice:
        notes, candidates = [*self.rows.dataset.notes, *advice.notes], []
        for changes in (one.changes for one in advice.suggestions if one.changes):
            if obstacle := self.obstacle(changes):
                notes.append(f"{spelled(changes)} was not tried. {obstacle}")
            else:
                candidates.append(changes)
        if not candidates:
            return replace(advice, notes=[*notes, "There is nothing left to try."])
        earlier = sum(one.goal == advice.goal for one in advice.tried)
        trial = try_changes(
            self.case, candidates, self.rows, self.origin.splitting, self._estimator, earlier
        )
        advice = replace(advice, trial=trial, tried=[*advice.tried, *trial.attempts], notes=notes)
        if trial.winner:
            advice = self._with_winner(advice, self.case.setup.changed(trial.winner.changes))
        is_unsaved = trial.winner and advice.best is None  # the next round must find it again
        if self.model_file and not is_unsaved:
            write_history(self.model_file, self.case.model, advice.tried)
        return advice

    def _estimator(self, setup: Setup) -> Any:
        more: dict[str, Any] = {"module": self.module} if setup.has_own_module else {}
        if splitting := self.origin.splitting:
            separation = Separation(
                self.rows.dataset, splitting.get("group"), splitting.get("time")
            )
            kinds = setup.settings.get("column_kinds", {})
            more["column_kinds"] = separation.ignoring_its_columns(kinds)
        ready = ready_to_fit(setup, self.case.model, self.download)
        return ready.estimator(device=self.device, **more)

    def _with_winner(self, advice: Advice, setup: Setup) -> Advice:
        old, count = self.case.model, len(self.rows.dataset)
        if setup.fits_like(self.case.setup) and has_estimate(old):
            model, origin = old.with_rule(setup.rule), Origin.of(old, self.model_file)
        elif count < _ENOUGH_ROWS * self.case.found.rows:
            note = (
                f"No model was made: one fitted on these {count:,} rows could be worse than the "
                f"current one, which has {self.case.found.rows:,}. Try on all the training rows."
            )
            return replace(advice, notes=[*advice.notes, note])
        else:
            report("Trying the winner on all the rows")
            model, origin = self.rows.fit(self._estimator(setup)), self.origin
        best = resolve_name(f"multilat:{model.estimator}").from_model(
            model, *([self.module] if setup.has_own_module else [])
        )
        output = self.output
        if output is None and self.model_file is None:
            return replace(advice, best=best)
        if output is None or output.exists():  # a file may have appeared during the trial
            output = next(free_names(output or self.model_file))
        kept = origin.recorded_in(model, output)
        write_model(kept.bundled() if is_bundled(old) else kept, output)
        write_history(output, model, advice.tried)
        return replace(advice, best=best, saved=output)


def _check_new(output: Path, model: Model) -> None:
    if output.exists() or output.is_symlink():
        raise MultilatError(f"Cannot write {output}: it exists. The winner goes in a new file.")
    check_model_output(output)
    read_history(output, model)  # refuses somebody else's file of that name
