"""The default model's recipe: plan, tune on a pilot, solve, calibrate on held-out scores."""

from dataclasses import replace

from multilat.decoding.calibrating import calibrate
from multilat.features.scaler import Scaler
from multilat.features.scalings import candidate_scalers
from multilat.models.model import Fit
from multilat.models.plan import Effort, Plan, make_plan
from multilat.models.relevance import Relevance, weigh_features
from multilat.models.routes import exact, hinge, iterative, landmarks
from multilat.models.routes.job import Job, Solved
from multilat.models.training import Training
from multilat.models.tuning import Pilot, Trial, choose_scaler, choose_shape, shapes_for
from multilat.progress import report

_SOLVERS = {"exact": exact.solve, "landmarks": landmarks.solve, "iterative": iterative.solve}

_FLOAT64_ROWS = 250  # up to here, double precision costs nothing
_FEWEST_TUNING_ROWS = 500
_ROWS_PER_JUDGE = 20  # a large sample can spare the time to weigh features on more rows
_WORTH_RETUNING = 0.05  # share of the error that feature weights saved


def fit_auto(training: Training, effort: Effort, route: str) -> Fit:
    training = training.with_chance_repeats_apart()
    dtype = "float64" if len(training.sample) <= _FLOAT64_ROWS else "float32"
    scalers = candidate_scalers(
        training.sample.X, training.encoder.terms, dtype, keep_sparse=route == "iterative"
    )
    plan = make_plan(training, effort, next(iter(scalers.values())).is_sparse, route)
    report("Tuning")
    scaling, job, relevance = _tune(training, plan, effort, scalers)
    uses_hinge = plan.route == "landmarks" and plan.steps
    solved = hinge.solve(job) if uses_hinge else _SOLVERS[plan.route](job)
    if relevance and plan.route == "exact" and relevance.rows == len(training.sample):
        _hold_out_from_weights(solved, job, relevance)

    report("Calibrating")
    sample, rows = solved.sample, slice(len(solved.outputs))
    truth, weights = sample.mean_labels[rows], sample.relative_weights[rows]
    readout, scores = calibrate(solved.outputs, truth, weights, sample.labels.exclusive)
    summary = {"route": plan.route, "scaling": scaling, "feature_weights": relevance is not None}
    summary |= solved.summary | {"label_correlation": readout.mixing is not None}
    held_out = sample.held_out(scores, solved.method)
    return Fit(job.scaler, solved.regression, readout, held_out, summary)


def _tune(
    training: Training, plan: Plan, effort: Effort, scalers: dict[str, Scaler]
) -> tuple[str, Job, Relevance | None]:
    """The scaling, then the kernel, then feature weights; the kernel again if those change much."""
    sample, terms = training.sample, training.encoder.terms
    is_text = terms == next(iter(scalers.values())).width
    shapes = shapes_for(is_text, linear=plan.route == "iterative")
    affordable = max(int((max(plan.spare_bytes, 0) / 24) ** 0.5), _FEWEST_TUNING_ROWS)
    rows = min(max(len(sample) // 3, _FEWEST_TUNING_ROWS), effort.tuning_rows, affordable)
    judging = effort.relevance_rows and max(effort.relevance_rows, len(sample) // _ROWS_PER_JUDGE)
    pilot = Pilot.of(sample, max(min(2 * judging, affordable), rows), training.device)
    scaling, trial = choose_scaler(pilot.take(slice(rows)), scalers, terms, shapes[0])
    job = Job(training, plan, trial.scaler, choose_shape(trial, shapes))
    del trial
    relevance = weigh_features(pilot, judging, job.scaler, job.shape)
    if relevance:
        job = replace(job, scaler=relevance.scaler)
        if relevance.gain > _WORTH_RETUNING and len(shapes) > 1:
            odd_rows = pilot.take(slice(1, min(2 * rows, relevance.rows), 2))
            job = replace(job, shape=choose_shape(Trial(odd_rows, relevance.halves[0]), shapes))
    return scaling, job, relevance


def _hold_out_from_weights(solved: Solved, job: Job, relevance: Relevance) -> None:
    """Feature weights that saw every label flatter, so each half gets the other half's."""
    for start, scaler in enumerate(reversed(relevance.halves)):
        solved.outputs[start::2] = exact.solve(replace(job, scaler=scaler)).outputs[start::2]
