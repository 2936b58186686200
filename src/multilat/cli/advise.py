"""`multilat advise`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from multilat.cli.console import (
    counted,
    figure,
    printable,
    saved,
    say_notes,
    show,
    show_facts,
    show_json,
    show_table,
)
from multilat.cli.help import Command
from multilat.cli.options import Device, Json, ModelFile, Reading, Splitting, flag, given
from multilat.cli.progress import progress
from multilat.errors import MultilatError

if TYPE_CHECKING:
    from multilat.insight.advice.records import Advice, Attempt, Suggestion, Trial

_LANGUAGE_MODEL, _TRYING = "Asking a language model", "Trying the suggestions"


class AdviseCommand(Command):
    """Typer has no option whose value may be left out, so a bare --llm is given an empty one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        def is_bare(word: str, following: str) -> bool:
            return word == "--llm" and (
                following.startswith("-") or following.endswith(".multilat")
            )

        pairs = zip(args, [*args[1:], "-"], strict=False)
        return super().parse_args(ctx, ["--llm=" if is_bare(*pair) else pair[0] for pair in pairs])


def advise(
    model_file: ModelFile,
    *,
    goal: Annotated[
        str | None, Option(metavar="METRIC", help="What to improve, such as macro_f1.")
    ] = None,
    as_json: Json = False,
    llm: Annotated[
        str | None,
        Option(
            metavar="[NAME]",
            help="Ask a language model too, by default gpt-5.4. It gets statistics only.",
            rich_help_panel=_LANGUAGE_MODEL,
        ),
    ] = None,
    base_url: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="A compatible server in OpenAI's place, such as http://localhost:8080/v1.",
            rich_help_panel=_LANGUAGE_MODEL,
        ),
    ] = None,
    show_prompt: Annotated[
        bool,
        flag(
            "--show-prompt",
            help="Print the prompt, and send nothing.",
            rich_help_panel=_LANGUAGE_MODEL,
        ),
    ] = False,
    data: Annotated[
        str | None,
        Option(
            "--try",
            metavar="DATA",
            help="Measure the suggestions on the training rows, and save a clear winner.",
            rich_help_panel=_TRYING,
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="MODEL",
            help="A new file for the winner. By default, a free name beside the model.",
            rich_help_panel=_TRYING,
        ),
    ] = None,
    download: Annotated[
        bool,
        flag("--download", help="Allow an encoder to be downloaded.", rich_help_panel=_TRYING),
    ] = False,
    device: Device = None,
    reading: Reading,
    splitting: Splitting,
) -> None:
    """Diagnose a fit, suggest what to change, and measure whether it helps."""
    from multilat.insight.advice import advising

    if show_prompt:
        if data:
            raise MultilatError("--show-prompt only prints. Leave out --try.")
        prompt = advising.advise(model_file, goal).prompt
        return show_json({"prompt": prompt}) if as_json else print(prompt)
    with progress(only="Trying" if data else "Asking"):
        advice = advising.advise(
            model_file,
            goal,
            llm=llm is not None and (llm or True),
            base_url=base_url,
            data=data,
            output=output,
            download=download,
            device=device,
            **given(splitting),
            **given(reading),
        )
    say_notes(advice.notes)
    return show_json(advice.as_json()) if as_json else _show(advice)


def _show(advice: "Advice") -> None:
    earlier = advice.tried[: len(advice.tried) - len(advice.trial.attempts if advice.trial else ())]
    score = "" if advice.score is None else f", now {figure(advice.score)} held out"
    show_facts(
        {
            "Goal": f"{advice.goal}{score}",
            "Findings": advice.findings or "Nothing stands out.",
            "Language model": advice.llm_diagnosis or "",
            "Tried before": [_summary(one) for one in earlier if one.goal == advice.goal],
        }
    )
    for number, suggestion in enumerate(advice.suggestions, 1):
        _show_suggestion(number, suggestion)
    if advice.trial:
        _show_trial(advice, advice.trial)


def _show_suggestion(number: int, suggestion: "Suggestion") -> None:
    from textwrap import wrap

    is_llm, reason = suggestion.source == "llm", suggestion.reason
    if is_llm:
        measured = "" if suggestion.gain is None else f" Held out, it gains {suggestion.gain:+.4f}."
        reason = f'The language model says: "{reason}"{measured}'
    show()
    show(f"{number}. {suggestion.title}", style="bold")
    for line in wrap(reason, 76):
        show(f"   {line}")
    print(f"   $ {printable(suggestion.command)}", flush=True)  # in one line, to be copied


def _show_trial(advice: "Advice", trial: "Trial") -> None:
    def name(attempt: "Attempt") -> str:
        numbered = list(enumerate((one.changes for one in advice.suggestions), 1))
        whole = [f"Suggestion {n}" for n, changes in numbered if changes == attempt.changes]
        parts = [n for n, some in numbered if some and some.items() <= attempt.changes.items()]
        return whole[0] if whole else f"{' and '.join(map(str, parts))} together"

    rows = [["As it is", figure(trial.score), "", "", f"{trial.seconds:.1f}", ""]]
    for one in trial.attempts:
        figures = [figure(one.score), _gain(one), figure(one.needed), f"{one.seconds or 0:.1f}"]
        rows.append([name(one), *(["-"] * 4 if one.error else figures), one.verdict])
    show_table(["Tried", advice.goal, "gain", "needed", "fit, s", ""], rows)
    show()
    none = "None is clearly better, so nothing was saved."
    show_facts(
        {
            "Folds": f"{trial.folds} of {counted(trial.rows, 'row')}, {trial.split}",
            "Failed": [f"{name(one)}: {one.error}" for one in trial.attempts if one.error],
            "Winner": _summary(trial.winner) if trial.winner else none,
            "Saved": saved(advice.saved),
        }
    )


def _summary(attempt: "Attempt") -> str:
    from multilat.insight.advice.records import spelled

    gain = "" if attempt.gain is None else f"{_gain(attempt)}, "
    return f"{spelled(attempt.changes)}: {gain}{attempt.verdict}"


def _gain(attempt: "Attempt") -> str:
    return "-" if attempt.gain is None else f"{attempt.gain:+.4f} ±{attempt.spread:.4f}"
