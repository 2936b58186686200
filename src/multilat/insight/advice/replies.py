"""The form of a language model's reply, and the check that lets only tuning settings through."""

import json
from dataclasses import dataclass
from typing import Any

from multilat.errors import MultilatError
from multilat.insight.advice.allowed import allowed_settings
from multilat.insight.advice.case import Case
from multilat.insight.advice.records import Changes, Suggestion, spelled
from multilat.insight.advice.setups import RULE, family_of

_MOST_SUGGESTIONS, _MOST_CHANGES, _MOST_PROSE = 3, 4, 400
_LONGEST_REPLY = 100_000


@dataclass(frozen=True)
class Reply:
    diagnosis: str
    suggestions: list[Suggestion]
    notes: list[str]  # on the suggestions that were left out


def reply_schema(case: Case) -> dict[str, Any]:
    """For strict structured output. Not every server enforces it, so replies are checked too."""

    def record(**properties: Any) -> dict[str, Any]:
        closed = {"required": list(properties), "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}

    def several(item: dict[str, Any], most: int) -> dict[str, Any]:
        return {"type": "array", "items": item, "minItems": 1, "maxItems": most}

    changes = [
        record(setting={"type": "string", "enum": [name]}, value=span.schema())
        for name, span in allowed_settings(case).items()
    ]
    prose = {"type": "string", "maxLength": _MOST_PROSE}
    suggestion = record(changes=several({"anyOf": changes}, _MOST_CHANGES), reason=prose)
    return record(diagnosis=prose, suggestions=several(suggestion, _MOST_SUGGESTIONS))


def read_reply(text: str, case: Case) -> Reply:
    reply = _as_object(text)
    suggestions, notes = [], []
    for number, item in enumerate(reply["suggestions"][:_MOST_SUGGESTIONS], 1):
        try:
            changes = _checked_changes(item, case)
        except MultilatError as error:
            notes.append(f"The language model's suggestion {number} was left out. {error}")
            continue
        reason, gain = inert(item.get("reason")), case.held_out_gain(changes)
        suggestions.append(Suggestion(f"Set {spelled(changes)}", reason, changes, "", gain, "llm"))
    return Reply(inert(reply.get("diagnosis")), suggestions, notes)


def inert(text: Any, most: int = _MOST_PROSE) -> str:
    """One short line, without the codes that steer a terminal or reorder text."""
    if not isinstance(text, str):
        return ""
    line = " ".join("".join(mark if mark.isprintable() else " " for mark in text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _as_object(text: str) -> dict[str, Any]:
    """Servers that ignore the schema often wrap the object in prose or a code fence."""
    answer = text.rpartition("</think>")[2][:_LONGEST_REPLY]
    try:
        reply, _ = json.JSONDecoder().raw_decode(answer, max(answer.find("{"), 0))
    except (ValueError, RecursionError):
        reply = None
    if not (isinstance(reply, dict) and isinstance(reply.get("suggestions"), list)):
        raise MultilatError(
            "The language model's reply is not the JSON that was asked for. Use a larger model, "
            "or a server with structured output."
        )
    return reply


def _checked_changes(item: Any, case: Case) -> Changes:
    listed = item.get("changes") if isinstance(item, dict) else None
    is_list = isinstance(listed, list) and 0 < len(listed) <= _MOST_CHANGES
    if not (is_list and listed and all(isinstance(change, dict) for change in listed)):
        raise MultilatError(f"It is not a list of 1 to {_MOST_CHANGES} changes.")
    allowed, changes = allowed_settings(case), {}
    for change in listed:
        name, value = change.get("setting"), change.get("value")
        if not (isinstance(name, str) and name in allowed):
            raise MultilatError(f"It may not set {inert(name, 40)!r}.")
        if not allowed[name].admits(value):
            raise MultilatError(f"{name} must be {allowed[name]}.")
        changes[name] = value
    is_kin = family_of(changes.get("method", case.setup.method)) == case.setup.family
    if not is_kin and changes.keys() - {"method", *RULE}:
        raise MultilatError("It changes the method, and also settings of the current one.")
    if changes.get("method") == case.setup.method:
        del changes["method"]
    case.setup.changed(changes).check()
    return changes
