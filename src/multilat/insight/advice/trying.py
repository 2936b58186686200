"""Measure suggestions against the current settings, on the same folds."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from multilat.errors import MultilatError
from multilat.evaluation.splits import Split
from multilat.insight.advice.case import Case
from multilat.insight.advice.records import Attempt, Changes, Trial, spelled
from multilat.insight.advice.rows import Rows
from multilat.insight.advice.setups import RULE, Setup, family_of
from multilat.insight.advice.verdicts import judge
from multilat.jobs.scoring import score_on
from multilat.jobs.separation import Separation
from multilat.progress import report

FOLDS = 5


@dataclass
class _Measured:
    setup: Setup
    scores: list[float] = field(default_factory=list)
    seconds: float = 0.0
    error: str | None = None


@dataclass(frozen=True)
class _Bench:
    case: Case
    rows: Rows
    splits: list[Split]
    make_estimator: Callable[[Setup], Any]

    def measure(self, candidates: Sequence[Changes]) -> list[_Measured]:
        """Candidates that differ only in the decision rule share their fits."""
        measured = [_Measured(self.case.setup.changed(changes)) for changes in candidates]
        groups: list[tuple[Changes, list[_Measured]]] = []
        for changes, one in zip(candidates, measured, strict=True):
            if kin := next((g for _, g in groups if g[0].setup.fits_like(one.setup)), None):
                kin.append(one)
            else:
                groups.append((changes, [one]))
        for place, (changes, group) in enumerate(groups):
            try:
                for fold, split in enumerate(self.splits):
                    stage = f"Trying {spelled(changes) or 'the current settings'}, fold {fold + 1}"
                    report(stage, (place + fold / len(self.splits)) / len(groups))
                    self._run_fold(group, split)
            except MultilatError as error:
                if not changes:
                    raise
                for one in group:
                    one.error = str(error)
        return measured

    def _run_fold(self, group: list[_Measured], split: Split) -> None:
        start, goal = time.perf_counter(), self.case.goal
        model = self.rows.take(split[0]).fit(self.make_estimator(group[0].setup))
        seconds, test = time.perf_counter() - start, self.rows.take(split[1]).flat()
        for one in group:
            metrics = score_on(model.with_rule(one.setup.rule), [test]).metrics
            if goal not in metrics:
                raise MultilatError(f"This model's scores give no {goal}. Choose another goal.")
            one.scores.append(metrics[goal])
            one.seconds += seconds


def try_changes(
    case: Case,
    candidates: Sequence[Changes],
    rows: Rows,
    splitting: dict[str, str],
    make_estimator: Callable[[Setup], Any],
    earlier_tries: int,
) -> Trial:
    """Those that are better alone are also tried together, as later rounds repeat none of them."""
    separation = Separation(rows.dataset, splitting.get("group"), splitting.get("time"))
    bench = _Bench(case, rows, separation.folds(FOLDS), make_estimator)
    # A new rule on top of each refit costs only its scoring, so these are measured in one go.
    rules = [changes for changes in candidates if changes.keys() <= set(RULE)]
    refits = [changes for changes in candidates if changes not in rules]
    pairs = [refit | rule for refit in refits for rule in rules if not refit.keys() & rule.keys()]
    current, *measured = bench.measure([{}, *candidates, *pairs])

    def attempt(changes: Changes, one: _Measured) -> Attempt:
        if one.error:
            return Attempt(changes, case.goal, "failed", error=one.error)
        scores, tries = np.array([one.scores, current.scores]), earlier_tries + len(candidates)
        return judge(changes, case.goal, scores[0], scores[1], tries, one.seconds)

    attempts = list(map(attempt, candidates, measured))
    if (together := _together(case, attempts)) and together not in candidates:
        known = dict(zip(map(spelled, pairs), measured[len(candidates) :], strict=True))
        ready = next((known[spelled(pair)] for pair in pairs if pair == together), None)
        attempts.append(attempt(together, ready or bench.measure([together])[0]))
    better = [one for one in attempts if one.verdict == "better"]
    return Trial(
        len(rows.dataset),
        len(bench.splits),
        str(separation),
        float(np.mean(current.scores)),
        current.seconds,
        attempts,
        max(better, key=lambda one: one.gain or 0, default=None),
    )


def _together(case: Case, attempts: list[Attempt]) -> Changes:
    """The best of the better ones, joined by each other one that does not contradict it."""
    merged: Changes = {}
    better = [one for one in attempts if one.verdict == "better"]
    for one in sorted(better, key=lambda one: -(one.gain or 0)):
        joined = merged | one.changes
        own_settings = [
            changes
            for changes in (merged, one.changes)
            if "method" not in changes and changes.keys() - {*RULE, "encoder"}
        ]
        is_kin = family_of(joined.get("method", case.setup.method)) == case.setup.family
        if not merged.keys() & one.changes.keys() and (is_kin or not own_settings):
            merged = joined
    return merged
