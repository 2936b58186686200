"""The built-in rules for the decision rule, whose gains the held-out scores show at once."""

from collections.abc import Iterator

from multilat.decoding.rules import F1_GOALS
from multilat.insight.advice.case import Case, Idea, idea
from multilat.insight.advice.commands import Commands
from multilat.insight.advice.goals import DECIDED
from multilat.insight.advice.records import Suggestion

_LEAST_GAIN, _MOST_LOSS = 0.002, 0.02  # as shares of the score
_SURE = 0.015  # a measured gain that costs nothing goes before a hope of the same size
_TITLES = {
    "macro_f1": "Tune a threshold for each label",
    "micro_f1": "Tune the threshold for micro-F1",
    "samples_f1": "Tune the threshold for the F1 of a row",
    0.5: "Give a label only when it is more likely than not",
}
_CLASS_TITLES = {
    "macro_f1": "Move the cut between the two classes",
    "micro_f1": "Take the likeliest class",
}


def threshold_ideas(case: Case, commands: Commands) -> Iterator[Idea]:
    has_no_validation = case.model.diagnostics is not None and case.score is None
    if case.goal not in DECIDED or has_no_validation:
        return
    yield from _for_the_goal(case)
    tail = case.symptoms.get("long tail")
    if tail and case.goal != "macro_f1" and not case.setup.has_own_module:
        reason = (
            f"{tail} They hardly count in {case.goal}. If they matter as much, aim at macro_f1, "
            "for which thresholds and weights can favour them."
        )
        command = commands.advise("macro_f1")
        yield 0.0012, Suggestion("Decide how much the rare ones matter", reason, command=command)


def _for_the_goal(case: Case) -> Iterator[Idea]:
    rule, score = case.model.decision.rule, case.score
    gains = {
        threshold: case.held_out_gain({"threshold": threshold})
        for threshold in _suited(case)
        if case.setup.changed({"threshold": threshold}).rule != rule
    }
    if not gains:
        return
    threshold = max(gains, key=lambda one: gains[one] or 0)
    gain, changes = gains[threshold], {"threshold": threshold}
    title = _CLASS_TITLES[str(threshold)] if case.found.exclusive else _TITLES[threshold]
    reason = f"The rule in force is not tuned for {case.goal}."
    if gain is None or score is None:
        if threshold == case.goal:
            yield idea(_SURE, title, reason, **changes)
    elif gain > _LEAST_GAIN * score:
        reason += f" On the held-out scores this gains {gain:.4f}, and it needs no refit."
        yield _SURE + gain, Suggestion(title, reason, changes, gain=gain)
    elif threshold == "macro_f1" and case.minds_rare_labels and gain > -_MOST_LOSS * score:
        reason += (
            f" The held-out scores show no clear gain ({gain:+.4f}), but rare labels make that "
            "figure rough. It needs no refit, so compare it on a test file."
        )
        yield 0.006, Suggestion(title, reason, changes, gain=gain)


def _suited(case: Case) -> list[str | float]:
    if case.found.exclusive:  # but for that one, every F1 rule gives the likeliest class
        return [
            "macro_f1" if (case.found.task, case.goal) == ("binary", "macro_f1") else "micro_f1"
        ]
    return [case.goal] if case.goal in F1_GOALS else ["samples_f1", 0.5]
