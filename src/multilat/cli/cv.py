"""`multilat cv`"""

import time
from dataclasses import asdict
from typing import Annotated, Any

from typer import Option

from multilat.cli.console import counted, figure, show_facts, show_json, show_table
from multilat.cli.opening import read_whole
from multilat.cli.options import (
    Data,
    Deciding,
    Fitting,
    Json,
    Reading,
    Seed,
    Splitting,
    Track,
    given,
)
from multilat.cli.progress import progress
from multilat.cli.quality import metric_names
from multilat.cli.settings import make_estimators
from multilat.cli.tracking import tracking
from multilat.errors import numbered
from multilat.estimators.methods import METHODS

_METHODS_IN_A_TABLE = 4


def cv(
    data: Data,
    *,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"{', '.join(METHODS)}. Repeat it to compare several."),
    ] = None,
    folds: Annotated[int, Option(metavar="N", help="How many times to refit.")] = 5,
    track: Track = None,
    as_json: Json = False,
    seed: Seed = 0,
    splitting: Splitting,
    reading: Reading,
    fitting: Fitting,
    deciding: Deciding,
) -> None:
    """Cross-validate one method, or several on the same folds."""
    from multilat.evaluation.cross_validation import cross_validate
    from multilat.jobs.separation import Separation

    methods = [name.strip() for names in method or ["auto"] for name in names.split(",")]
    estimators = make_estimators(methods, fitting, deciding)
    dataset, kinds = read_whole(data, reading, estimators[methods[0]].column_kinds)
    separation = Separation(dataset, seed=seed, **given(splitting))
    splits, results = separation.folds(folds), {}
    for name, estimator in estimators.items():
        estimator.set_params(column_kinds=separation.ignoring_its_columns(kinds) or None)
        with tracking(track, "cv", {"method": name} | estimator.get_params()) as tracker:
            start = time.perf_counter()
            with progress(name, only="Fold"), numbered(dataset.row_numbers):
                result = cross_validate(estimator, dataset.X, dataset.y, splits)
            results[name] = asdict(result) | {"seconds": time.perf_counter() - start}
            if tracker:
                tracker.results({"mean": result.mean, "std": result.std})
    if as_json:
        first = results[methods[0]]
        facts = {"rows": len(dataset), "folds": folds, "notes": dataset.notes}
        show_json({"metrics": first["mean"], "std": first["std"], "methods": results} | facts)
        return
    show_facts(
        {
            "Data": counted(len(dataset), "row"),
            "Folds": f"{folds}, {separation}",
            "Figures": "mean ± standard deviation",
        }
    )
    names = list(results)
    for place in range(0, len(names), _METHODS_IN_A_TABLE):
        some = {name: results[name] for name in names[place : place + _METHODS_IN_A_TABLE]}
        _show(some, exclusive=dataset.layout.label_form == "classes")


def _show(results: dict[str, dict[str, Any]], exclusive: bool) -> None:
    def spread(result: dict[str, Any], metric: str) -> str:
        mean, deviation = result["mean"].get(metric), result["std"].get(metric)
        return "-" if mean is None else f"{figure(mean)} ±{figure(deviation)}"

    rows = [
        [metric, *(spread(result, metric) for result in results.values())]
        for metric in metric_names(exclusive)
    ]
    rows.append(["seconds", *(f"{result['seconds']:.1f}" for result in results.values())])
    show_table(["Metric", *results], rows)
