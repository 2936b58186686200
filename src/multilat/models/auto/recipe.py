"""The default model's recipe: plan, tune on a pilot, solve, calibrate on held-out scores."""

from dataclasses import replace

from multilat.decoding.calibrating import calibrate
from multilat.errors import MultilatError
from multilat.features.scaler import Scaler
from multilat.features.scalings import candidate_scalers
from multilat.models.auto.flattery import ENOUGH_OTHER_ROWS, without_flattery
from multilat.models.auto.label_names import can_read_names, with_label_names
from multilat.models.auto.plan import Effort, Plan, make_plan
from multilat.models.auto.relevance import Relevance, is_bag, weigh_features
from multilat.models.auto.routes import exact, hinge, iterative, landmarks
from multilat.models.auto.routes.job import Job
from multilat.models.model import Fit
from multilat.models.training import Training
from multilat.models.trials import Trials
from multilat.models.tuning import (
    FEWEST_PILOT_ROWS,
    Pilot,
    Trial,
    affordable_pilot,
    choose_scaler,
    choose_shape,
    shapes_for,
)
from multilat.progress import report

_SOLVERS = {
    "exact": exact.solve,
    "landmarks": landmarks.solve,
    "hinge": hinge.solve,
    "iterative": iterative.solve,
}

_FLOAT64_ROWS = 250  # up to here, double precision costs nothing
_ROWS_PER_JUDGE = 20  # a large sample can spare the time to weigh features on more rows
_WORTH_RETUNING = 0.05  # share of the error that feature weights saved


def fit_auto(training: Training, effort: Effort, route: str, label_names: bool = False) -> Fit:
    if label_names and not can_read_names(training.encoder, training.sample.labels.names):
        raise MultilatError(
            "label_names looks for the labels' names in the texts, so it needs a text column and "
            "labels that are named in words. Give both, or leave it off."
        )
    training = training.with_chance_repeats_apart()
    dtype = "float64" if len(training.sample) <= _FLOAT64_ROWS else "float32"
    scalers = candidate_scalers(
        training.sample.X, training.encoder.terms, dtype, keep_sparse=route == "iterative"
    )
    plan = make_plan(training, effort, next(iter(scalers.values())).is_sparse, route)
    report("Tuning")
    scaling, job, relevance = tune(training, plan, effort, scalers)
    solve = _SOLVERS[plan.solver]
    solved = without_flattery(solve, job, relevance) if relevance else solve(job)
    if label_names:
        solved = with_label_names(solved, job)

    report("Calibrating")
    sample, rows = solved.sample, slice(len(solved.outputs))
    truth, weights = sample.mean_labels[rows], sample.capped_weights[rows]
    readout, scores = calibrate(solved.outputs, truth, weights, sample.labels.exclusive)
    summary = {"route": plan.route, "scaling": scaling, "feature_weights": relevance is not None}
    summary |= solved.summary | {"label_correlation": readout.mixing is not None}
    held_out = sample.held_out(scores, solved.method)
    details = job.trials.as_details()
    return Fit(job.scaler, solved.regression, readout, held_out, summary, details=details)


def tune(
    training: Training, plan: Plan, effort: Effort, scalers: dict[str, Scaler]
) -> tuple[str, Job, Relevance | None]:
    """The scaling, then the kernel, then feature weights; the kernel again if those change much."""
    sample, terms = training.sample, training.encoder.terms
    is_text = terms == next(iter(scalers.values())).width
    shapes = shapes_for(is_text, linear=plan.route == "iterative")
    affordable = affordable_pilot(plan.spare_bytes)
    rows = min(max(len(sample) // 3, FEWEST_PILOT_ROWS), effort.tuning_rows, affordable)
    log = Trials()
    scaling, trial = choose_scaler(
        Pilot.of(sample, rows, training.device), scalers, terms, shapes[0], log
    )
    job = Job(training, plan, trial.scaler, choose_shape(trial, shapes, log, "Kernel"), log)
    del trial
    judging = min(_judging_rows(len(sample), effort, job.scaler), affordable)
    pilot = Pilot.of(sample, judging, training.device, last=True)
    relevance = weigh_features(pilot, job.scaler, job.shape)
    if relevance:
        job = replace(job, scaler=relevance.scaler)
        if relevance.gain > _WORTH_RETUNING and len(shapes) > 1:
            odd_rows = pilot.take(slice(1, min(2 * rows, relevance.rows), 2))
            trial = Trial(odd_rows, relevance.halves[0])
            job = replace(job, shape=choose_shape(trial, shapes, log, "Kernel, weighted features"))
    return scaling, job, relevance


def _judging_rows(rows: int, effort: Effort, scaler: Scaler) -> int:
    """How many rows choose the feature weights. Rare words only meet rare labels in many."""
    if not (usual := effort.relevance_rows):
        return 0
    if is_bag(scaler):
        return rows if rows <= 2 * usual else min(2 * usual, rows - ENOUGH_OTHER_ROWS)
    return max(usual, rows // _ROWS_PER_JUDGE)
