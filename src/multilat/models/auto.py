"""The default model's recipe: plan, tune on a pilot, solve, calibrate on held-out scores."""

from multilat.decoding.calibrating import calibrate
from multilat.features.scalings import candidate_scalers
from multilat.models import routes
from multilat.models.model import Fit
from multilat.models.plan import Effort, make_plan
from multilat.models.relevance import weigh_features
from multilat.models.training import Training
from multilat.models.tuning import (
    LINEAR_SHAPES,
    TABLE_SHAPES,
    TEXT_SHAPES,
    Pilot,
    Trial,
    choose_scaler,
    choose_shape,
)
from multilat.progress import report

_FLOAT64_ROWS = 250  # up to here, double precision costs nothing
_FEWEST_TUNING_ROWS = 500
_WORTH_RETUNING = 0.05


def fit_auto(training: Training, effort: Effort, route: str) -> Fit:
    training = training.with_chance_repeats_apart()
    sample, terms = training.sample, training.encoder.terms
    dtype = "float64" if len(sample) <= _FLOAT64_ROWS else "float32"
    scalers = candidate_scalers(sample.X, terms, dtype, keep_sparse=route == "iterative")
    usual = next(iter(scalers.values()))
    plan = make_plan(training, effort, usual.is_sparse, route)

    report("Tuning")
    shapes = TEXT_SHAPES if terms == usual.width else TABLE_SHAPES
    shapes = LINEAR_SHAPES if plan.route == "iterative" else shapes
    affordable = int(max(plan.spare_bytes / 32, 250_000) ** 0.5)
    rows = min(max(len(sample) // 3, _FEWEST_TUNING_ROWS), effort.tuning_rows, affordable)
    pilot = Pilot.of(sample, rows, training.device)
    scaling, trial = choose_scaler(pilot, scalers, terms, shapes[0])
    scaler, shape = trial.scaler, choose_shape(trial, shapes)
    del trial
    judges = Pilot.of(sample, min(effort.relevance_rows, 2 * affordable) or 1, training.device)
    if relevance := weigh_features(judges, scaler, shape):
        scaler = relevance.scaler
        if relevance.gain > _WORTH_RETUNING and len(shapes) > 1:
            # On rows that did not choose these weights.
            shape = choose_shape(
                Trial(judges.take(slice(1, 2 * rows, 2)), relevance.halves[0]), shapes
            )

    solved = routes.SOLVERS[plan.route](training, plan, effort, scaler, shape)
    if relevance and plan.route == "exact" and len(judges.weights) == len(sample):
        # The weights saw every label, so each half is scored with the other half's weights.
        for start, other in enumerate(reversed(relevance.halves)):
            solved.outputs[start::2] = routes.exact(training, plan, effort, other, shape).outputs[
                start::2
            ]

    report("Calibrating")
    sample, count = solved.sample, len(solved.outputs)
    readout, scores = calibrate(
        solved.outputs,
        sample.mean_labels[:count],
        sample.relative_weights[:count],
        sample.labels.exclusive,
    )
    summary = {
        "route": plan.route,
        "scaling": scaling,
        "feature_weights": relevance is not None,
        **solved.summary,
        "label_correlation": readout.mixing is not None,
    }
    return Fit(scaler, solved.regression, readout, sample.held_out(scores, solved.method), summary)
