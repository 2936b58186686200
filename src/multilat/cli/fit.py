"""`multilat fit`"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from multilat.cli import quality
from multilat.cli.columns import kind_lines
from multilat.cli.console import counted, saved, say, say_notes, show_facts, show_json
from multilat.cli.evaluate import evaluate_file
from multilat.cli.options import (
    Data,
    Deciding,
    Fitting,
    Json,
    Reading,
    Scheduler,
    Splitting,
    Track,
    flag,
    given,
)
from multilat.cli.progress import progress
from multilat.cli.settings import make_estimators
from multilat.cli.tracking import tracking
from multilat.errors import MultilatError
from multilat.estimators.methods import METHODS
from multilat.progress import recording, report

if TYPE_CHECKING:
    from multilat.models.estimate import Estimate
    from multilat.models.model import Model

_WEAKEST = 5
_FEW_ROWS = 50


def fit(
    data: Data,
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Save the model here.")
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help=f"{', '.join(METHODS)}.")] = "auto",
    test: Annotated[
        str | None, Option(metavar="DATA", help="Labelled rows to evaluate the model on.")
    ] = None,
    bundle: Annotated[
        bool, flag("--bundle", help="Put the pretrained encoder in the model file.")
    ] = False,
    scheduler: Scheduler = None,
    track: Track = None,
    as_json: Json = False,
    reading: Reading,
    fitting: Fitting,
    deciding: Deciding,
    splitting: Splitting,
) -> None:
    """Learn from labelled rows, and say how well the model will do."""
    from multilat.data.outputs import check_model_output
    from multilat.jobs.origin import Origin
    from multilat.jobs.scoring import unseen_labels
    from multilat.models.file import write_model

    check_model_output(output, data, test)
    _check_exists(test)
    estimator = make_estimators([method], fitting, deciding)[method]
    with tracking(track, "fit", {"method": method} | estimator.get_params()) as tracker:
        start = time.perf_counter()
        notes, held_out = _fit(estimator, data, test, reading, splitting, scheduler)
        seconds, model = time.perf_counter() - start, estimator.model_
        results = {"held out": held_out} if held_out else {}
        if test:
            results["test"], test_notes = evaluate_file(model, test, reading, after_fit=True)
            notes += test_notes
        if output:
            kept = Origin(data, given(reading), given(splitting)).recorded_in(model, output)
            write_model(kept.bundled() if bundle else kept, output)
        if tracker:
            tracker.fitted(model)
            tracker.results({name.replace(" ", "_"): results[name].metrics for name in results})
    if as_json:
        tested, main = results.get("test"), results.get("test", held_out)
        show_json(
            {
                "metrics": main and main.metrics,
                "held_out": held_out and quality.as_json(model, held_out),
                "test": tested and quality.as_json(model, tested),
                "unseen_labels": unseen_labels(model, tested) if tested else {},
                "method": method,
                "summary": model.summary,
                "rule": model.decision.rule.as_settings(),
                "column_kinds": model.encoder.kinds,
                "seconds": seconds,
                "model": output and str(output),
                "notes": notes,
            }
        )
        return
    show_facts(_facts(model, method, seconds, held_out) | {"Saved": saved(output)})
    if results:
        quality.show_metrics(model, results)
    if held_out:
        quality.show_labels(held_out, _WEAKEST, ", held out")
        if held_out.rows < _FEW_ROWS:
            say(f"Figures from {counted(held_out.rows, 'row')} are rough.", style="yellow")
    if not output:
        say("The model was not saved. Add -o MODEL to keep it.", style="dim")


def _check_exists(source: str | None) -> None:
    """Without opening it, as a pipe can be read only once."""
    is_path = source not in (None, "-") and not str(source).startswith("openml:")
    if is_path and not Path(str(source)).expanduser().exists():
        raise MultilatError(f"Cannot read {source}: There is no such file or folder.")


def _fit(
    estimator: Any,
    data: str,
    test: str | None,
    reading: Reading,
    splitting: Splitting,
    scheduler: str | None,
) -> tuple[list[str], "Estimate | None"]:
    """Fit the estimator. Returns the reader's notes and the quality to expect."""
    from multilat.data.reading import read_dataset
    from multilat.data.shards import open_shards
    from multilat.jobs.separation import Separation
    from multilat.jobs.training_files import open_training, spelled_as_in, types_for
    from multilat.models.estimate import has_estimate

    if scheduler and given(splitting):
        raise MultilatError("--group and --time refit in memory. Leave out --scheduler.")
    settings: dict[str, Any] = given(reading) | {"types": types_for(estimator.column_kinds)}
    rows: Any
    with progress():
        if scheduler:
            rows = open_shards(data, memory=estimator.memory, **settings)
        elif given(splitting):
            rows = read_dataset(data, **settings)
        else:
            rows = open_training(data, estimator.memory, **settings)
    kinds = spelled_as_in(rows.layout, estimator.column_kinds)
    separation = Separation(rows, **given(splitting))
    estimator.set_params(column_kinds=separation.ignoring_its_columns(kinds) or None)
    said = list(rows.notes)
    say_notes(said)
    refitted = None
    if given(splitting):
        with progress("Refitting", only="Fold"):
            refitted = separation.estimate(estimator)
    # The tutorial reports as it goes. A pipe could not be read again for the final figures.
    is_tutorial, watched = getattr(estimator, "preset", None) == "tutorial", {}
    if is_tutorial and test and (Path(test).is_file() or Path(test).is_dir()):
        watched["test"] = read_dataset(test, like=rows.layout, split="test", **given(reading))
    with recording(_say_record) if is_tutorial else progress():
        estimator.fit(rows, scheduler=scheduler, **watched)
        report("Estimating the quality")
        held_out = refitted or (estimator.estimate() if has_estimate(estimator.model_) else None)
    say_notes(note for note in rows.notes if note not in said)  # streaming learns more as it goes
    return list(rows.notes), held_out


def _say_record(figures: dict[str, float]) -> None:
    shown = {name: value for name, value in figures.items() if not name.endswith("micro_ap")}
    say(", ".join(f"{name.replace('_', ' ')} {round(value, 4)}" for name, value in shown.items()))


def _facts(
    model: "Model", method: str, seconds: float, held_out: "Estimate | None"
) -> dict[str, Any]:
    tuned = dict(model.summary)
    rows, route, count = tuned.pop("rows"), tuned.pop("route", None), len(model.labels.names)
    labels = (
        counted(count, "class", "classes") if model.labels.exclusive else counted(count, "label")
    )
    return {
        "Data": f"{counted(rows, 'row')}, {labels}",
        "Columns": kind_lines(model.encoder.kinds, model.encoder.width),
        "Method": f"{method}{f', {route} route' if route else ''}, {seconds:.1f} s",
        "Tuned": ", ".join(f"{name}={_plain(value)}" for name, value in tuned.items()),
        "Rule": quality.rule_of(model),
        "Held out": f"{counted(held_out.rows, 'row')}, by {held_out.method}"
        if held_out
        else "no rows",
    }


def _plain(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
