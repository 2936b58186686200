"""Say what to try next with a fitted model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from multilat.errors import MultilatError, listing
from multilat.insight.advice.case import Case
from multilat.insight.advice.commands import Commands
from multilat.insight.advice.history import read_history
from multilat.insight.advice.prompt import statistics, write_prompt
from multilat.insight.advice.records import Advice, Attempt, Suggestion, spelled
from multilat.insight.advice.replies import read_reply, reply_schema
from multilat.insight.advice.requirements import missing_extra
from multilat.insight.advice.rounds import Round
from multilat.insight.advice.rules import ranked_suggestions
from multilat.insight.advice.service import DEFAULT_LLM, Service
from multilat.jobs.given_models import AnyModel, file_of, fitted
from multilat.jobs.origin import READING, Origin
from multilat.models.model import Model
from multilat.progress import report

_SHOWN = 3


def advise(
    model: AnyModel,
    goal: str | None = None,
    *,
    llm: str | bool = False,
    base_url: str | None = None,
    data: Any = None,
    output: str | os.PathLike[str] | None = None,
    download: bool = False,
    tried: Sequence[Attempt] = (),
    device: str | None = None,
    group: str | None = None,
    time: str | None = None,
    **reading: Any,
) -> Advice:
    """Diagnose a fit and give ranked suggestions. With `data`, measure them.

    Args:
        model: A fitted estimator, or the path of a model file.
        goal: The metric to improve. By default the one that the model's rule is tuned for.
        llm: True or a model's name, to ask a language model as well. It gets statistics only.
        base_url: A server that is compatible with OpenAI's, in its place.
        data: The training rows to try the suggestions on: a path, a data set, (X, y) or
            (X, y, sample_weight). A clear winner comes back as `best`.
        output: A new file for the winner. Beside a model file, a free name is the default.
        download: Whether trying may download a pretrained encoder.
        tried: An earlier round's `tried`. For a model file, they are kept in a file beside it.
        device: Where to refit.
        group, time, reading: As for `multilat fit`, where they are not as they were for the fit.
    """
    model_file, advised = file_of(model), fitted(model)
    if base_url and not llm:
        raise MultilatError("--base-url says where a language model is. Add --llm to ask it.")
    if data is None and (output or download):
        raise MultilatError("--output and --download are for trying. Add --try DATA (data=).")
    service = Service.at(base_url) if llm else None
    case = Case.of(advised, goal)
    origin = _origin(Origin.of(advised, model_file), data, reading, {"group": group, "time": time})
    kept = read_history(model_file, advised) if model_file else []
    tried = [*kept, *(attempt for attempt in tried if attempt not in kept)]
    commands = Commands(advised, case.setup, origin, model_file)
    advice = _from_rules(case, commands, tried)
    trying = None
    if data is not None:  # before the question, which may cost money
        trying = Round.prepare(case, model, model_file, data, origin, output, download, device)
    advice = replace(advice, suggestions=_leading(advice.suggestions, trying))
    if service:
        advice = _with_llm(advice, case, service, DEFAULT_LLM if llm is True else str(llm))
    if trying:
        advice = trying.run(advice)
    return _with_commands(advice, commands)


def built_in_advice(
    model: Model, goal: str | None = None, model_file: Path | None = None
) -> Advice:
    """The three best suggestions of the rules. This refits nothing and uses no network."""
    case = Case.of(model, goal)
    commands = Commands(model, case.setup, Origin.of(model, model_file), model_file)
    advice = _from_rules(case, commands, read_history(model_file, model) if model_file else [])
    return _with_commands(replace(advice, suggestions=advice.suggestions[:_SHOWN]), commands)


def _origin(
    recorded: Origin, data: Any, reading: Mapping[str, Any], splitting: Mapping[str, str | None]
) -> Origin:
    if unknown := sorted(reading.keys() - READING):
        raise MultilatError(
            f"There is no option {unknown[0]!r}. For reading, use {listing(READING)}."
        )
    is_path = isinstance(data, str | os.PathLike) and data != "-"
    source = os.path.expanduser(data) if is_path else recorded.data
    given = {role: name for role, name in splitting.items() if name}
    return Origin(source, recorded.reading | dict(reading), given or recorded.splitting)


def _from_rules(case: Case, commands: Commands, tried: list[Attempt]) -> Advice:
    """With every suggestion that is new."""
    findings = list(case.symptoms.values())
    prompt = write_prompt(case, tried)
    advice = Advice(case.goal, case.score, findings, [], statistics(case), prompt, tried)
    for suggestion in ranked_suggestions(case, commands):
        if not suggestion.changes or not _objection(suggestion, advice, case):
            advice.suggestions.append(suggestion)
    return advice


def _objection(suggestion: Suggestion, advice: Advice, case: Case) -> str | None:
    setup = case.setup.changed(suggestion.changes)
    if setup == case.setup:
        return "is what the model has"
    if any(one.goal == case.goal and one.changes == suggestion.changes for one in advice.tried):
        return "has been tried"
    if any(one.changes and case.setup.changed(one.changes) == setup for one in advice.suggestions):
        return "is listed already"
    if suggestion.source == "llm" and (suggestion.gain or 0) < 0:
        return f"loses {-(suggestion.gain or 0):.4f} on the held-out scores"
    return None


def _leading(ranked: list[Suggestion], trying: Round | None) -> list[Suggestion]:
    """The best three, and when trying, as many more as it takes for three to be measured."""
    leading = ranked[:_SHOWN]
    if trying:
        measurable = [one for one in ranked if one.changes and not trying.obstacle(one.changes)]
        leading += [one for one in measurable[:_SHOWN] if one not in leading]
    return leading


def _with_llm(advice: Advice, case: Case, service: Service, llm: str) -> Advice:
    report(f"Asking {llm} at {service}")
    reply = read_reply(service.ask(llm, advice.prompt, reply_schema(case)), case)
    advice = replace(advice, llm_diagnosis=reply.diagnosis, notes=[*advice.notes, *reply.notes])
    for suggestion in reply.suggestions:
        if problem := _objection(suggestion, advice, case):
            changes = spelled(suggestion.changes) or f"method={case.setup.method}"
            advice.notes.append(f"The language model suggests {changes}, which {problem}.")
        else:
            advice.suggestions.append(suggestion)
    return advice


def _with_commands(advice: Advice, commands: Commands) -> Advice:
    suggestions = []
    for one in advice.suggestions:
        if one.changes:
            needs = missing_extra(commands.setup.changed(one.changes))
            command = commands.changing(one.changes)
            one = replace(one, command=command, reason=f"{one.reason} {needs or ''}".strip())
        suggestions.append(one)
    return replace(advice, suggestions=suggestions)
