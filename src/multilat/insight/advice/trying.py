"""Measure suggestions against the current settings, on the same folds."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError
from multilat.evaluation.splits import Split
from multilat.insight.advice.case import Case
from multilat.insight.advice.fold_scores import over_folds, score_fold
from multilat.insight.advice.records import Attempt, Changes, Trial, spelled
from multilat.insight.advice.rows import Rows
from multilat.insight.advice.setups import RULE, Setup, family_of
from multilat.insight.advice.verdicts import judge
from multilat.jobs.separation import Separation
from multilat.labels.forms import LabelSpace, encode_labels
from multilat.progress import report

FOLDS = 5


@dataclass
class _Measured:
    changes: Changes
    setup: Setup
    scores: list[np.ndarray] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class _Bench:
    case: Case
    rows: Rows
    space: LabelSpace
    truth: sparse.csr_array
    splits: list[Split]
    make_estimator: Callable[[Setup], Any]

    def measure(self, candidates: Sequence[Changes]) -> list[_Measured]:
        """Candidates that differ only in the decision rule share their fits."""
        measured = [_Measured(changes, self.case.setup.changed(changes)) for changes in candidates]
        groups: list[list[_Measured]] = []
        for one in measured:
            if kin := next((g for g in groups if g[0].setup.fits_like(one.setup)), None):
                kin.append(one)
            else:
                groups.append([one])
        for place, group in enumerate(groups):
            changes = group[0].changes
            try:
                for fold, split in enumerate(self.splits):
                    stage = f"Trying {spelled(changes) or 'the current settings'}, fold {fold + 1}"
                    report(stage, (place + fold / len(self.splits)) / len(groups))
                    self._run_fold(group, split)
            except (MultilatError, MemoryError) as error:
                if not changes:
                    raise
                for one in group:
                    one.error = str(error) or "Out of memory."
        return measured

    def _run_fold(self, group: list[_Measured], split: Split) -> None:
        estimator, (train, test) = self.make_estimator(group[0].setup), split
        start = time.perf_counter()
        model = self.rows.take(train).fit(estimator)
        seconds, rules = time.perf_counter() - start, [one.setup.rule for one in group]
        X = self.rows.take(test).as_model_input()
        scores = score_fold(model, rules, X, self.truth[test], self.space, self.case.goal)
        for one, own in zip(group, scores, strict=True):
            one.scores.append(own)
            one.seconds.append(seconds)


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
    space, truth = encode_labels(rows.dataset.y)
    bench = _Bench(case, rows, space, truth, separation.folds(FOLDS), make_estimator)
    # A new rule on top of each refit costs only its scoring, so these are measured in one go.
    rules = [changes for changes in candidates if changes.keys() <= set(RULE)]
    refits = [changes for changes in candidates if changes not in rules]
    pairs = [refit | rule for refit in refits for rule in rules if not refit.keys() & rule.keys()]
    current, *measured = bench.measure([{}, *candidates, *pairs])
    alone, paired = measured[: len(candidates)], measured[len(candidates) :]

    def scores_of(one: _Measured) -> np.ndarray:
        return over_folds(one.scores, case.goal, space.exclusive)

    def attempt(one: _Measured) -> Attempt:
        if one.error:
            return Attempt(one.changes, case.goal, "failed", error=one.error)
        # Each suggestion has an equal share of the risk, which a refit splits with its pairs.
        variants = 1 + sum(
            pair.setup.fits_like(one.setup) and one.changes.keys() <= pair.changes.keys()
            for pair in paired
        )
        tries = (earlier_tries + len(candidates)) * variants
        judged = judge(one.changes, case.goal, scores_of(one), scores_of(current), tries)
        return replace(judged, seconds=float(np.median(one.seconds)))

    attempts = [attempt(one) for one in alone]
    if (together := _together(case, attempts)) and together not in candidates:
        ready = [one for one in paired if one.changes == together]
        attempts.append(attempt((ready or bench.measure([together]))[0]))
    for pair in map(attempt, paired):  # a rule that does not suit can hide what a refit gains
        parts = [one for one in attempts if one.changes.items() <= pair.changes.items()]
        if pair.verdict == "better" and all((pair.gain or 0) > (one.gain or 0) for one in parts):
            attempts.append(pair)
    better = [one for one in attempts if one.verdict == "better"]
    return Trial(
        len(rows.dataset),
        len(bench.splits),
        str(separation),
        float(scores_of(current)[:, 0].mean()),
        float(np.median(current.seconds)),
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
