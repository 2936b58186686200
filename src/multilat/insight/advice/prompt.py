"""The prompt for a language model. It is built from numbers and multilat's own words alone."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from multilat.estimators.methods import METHODS
from multilat.insight.advice.allowed import allowed_settings
from multilat.insight.advice.case import Case
from multilat.insight.advice.goals import direction
from multilat.insight.advice.records import Attempt

_METHODS = """\
The methods: "auto" is kernel ridge regression that tunes its scaling, kernel and feature weights \
by leave-one-out, and is usually the most accurate; the "-mlm" ones are Minimal Learning Machines \
with different decoders; "correlation-ridge" is ridge regression through a label correlation \
matrix; "neural" is a ReLU network with early stopping. A decision rule ("threshold") is tuned on \
held-out scores for the metric that it names; "macro_f1" gives each label its own threshold."""
_FORMAT = """\
Reply with one JSON object and nothing else:
{"diagnosis": "two sentences", "suggestions": [{"changes": [{"setting": "a name", "value": \
"its value"}], "reason": "one or two sentences"}]}
Give three different suggestions, the most promising first, each with one to four changes. Do not \
repeat the current settings or anything that has been tried. With another "method", change only \
the decision rule. These are all the settings that you may change:"""
_SUMMARY_WORDS = ("route", "kernel", "scaling")
_OTHER_WORDS = (*METHODS, "default", "tutorial", "none", "mnist", "auto", "columns", "distances")


def write_prompt(case: Case, tried: Sequence[Attempt]) -> str:
    allowed = allowed_settings(case)
    aim = "raise" if direction(case.goal) > 0 else "lower"
    attempts = [
        f"- {_json(_tellable(attempt.changes, case))}: {_outcome(attempt)}"
        for attempt in tried
        if attempt.goal == case.goal
    ]
    parts = {
        "The task": [
            f"You advise on a {case.found.task} classifier fitted with multilat. Suggest changes "
            f"to its settings that will {aim} {case.goal} on new rows.",
            _METHODS,
        ],
        "The problem": [
            *(f"- {finding}" for finding in case.symptoms.values()),
            "Statistics of the data and the fit (metrics and labels are from held-out rows):",
            *(f"- {name}: {_json(value)}" for name, value in statistics(case).items()),
        ],
        "What has been tried": [
            f"The current settings, where they are not the default: {_json(_current(case))}",
            "Changes that were cross-validated:" if attempts else "No change has been measured.",
            *attempts,
        ],
        "The wanted format": [_FORMAT, *(f"- {name}: {span}" for name, span in allowed.items())],
    }
    return "\n\n".join("\n".join([f"## {title}", *lines]) for title, lines in parts.items())


def statistics(case: Case) -> dict[str, Any]:
    """The summary also names the encoder, which may be a path, so its words go by a list."""
    chosen = {
        name: value
        for name, value in case.model.summary.items()
        if name != "rows" and (name in _SUMMARY_WORDS or _is_numeric(value))
    }
    return asdict(case.found) | {"chosen_by_the_fit": chosen}


def _current(case: Case) -> dict[str, Any]:
    settings = _tellable({"method": case.setup.method} | case.setup.settings, case)
    rule = case.model.decision.rule  # as written, it may name a class
    level = "" if rule.level is None else f" {rule.level:g}"
    return settings | {"threshold": f"{rule.goal}{level}"}


def _tellable(settings: Mapping[str, Any], case: Case) -> dict[str, Any]:
    """Any word that is not one of multilat's own is withheld."""
    words = {*_OTHER_WORDS, *_choices(case)}

    def told(value: Any) -> Any:
        if value is None:
            return "default"
        return value if _is_numeric(value) or (isinstance(value, str) and value in words) else "set"

    known = {"method", "finetune", "loss", *case.setup.parameters} - {"column_kinds", "memory"}
    return {name: told(value) for name, value in settings.items() if name in known}


def _choices(case: Case) -> list[str]:
    spans = allowed_settings(case).values()
    return [word for span in spans for word in getattr(span, "values", ())]


def _outcome(attempt: Attempt) -> str:
    if attempt.gain is None:
        return "the fit failed"  # its message may name a column
    return f"gain {attempt.gain:+.4f} ± {attempt.spread:.4f}, {attempt.verdict}"


def _is_numeric(value: Any) -> bool:
    values = value if isinstance(value, list) else [value]
    return all(isinstance(one, int | float) for one in values)


def _json(value: Any) -> str:
    rounded = json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.4g}"))
    return json.dumps(rounded)
