"""The neural recipe: set rows aside, scale, train, and calibrate on the rows set aside."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from multilat.errors import MultilatError
from multilat.models.model import Fit
from multilat.models.neural.inputs import Columns, Distances
from multilat.models.neural.networks import build_perceptron, start_from_ridge, training_bytes
from multilat.models.neural.readout import base_rates, read_out, uncalibrated
from multilat.models.neural.rows import Rows
from multilat.models.sources import Batch
from multilat.models.training import Training
from multilat.neural.history import as_curves
from multilat.neural.loop import Loop
from multilat.neural.own import Adapter, Items
from multilat.neural.perceptron import chained
from multilat.neural.settings import Settings
from multilat.neural.tensors import array, own_randomness
from multilat.progress import report

_JUDGING_ROWS = 1024


@dataclass(frozen=True)
class Extras:
    """What a user may bring beside rows and settings."""

    module: Any = None
    items: Items | None = None
    test: Batch | None = None
    checkpoint: Path | None = None


@dataclass(frozen=True)
class _Trained:
    loop: Loop
    predictor: Any
    summary: dict[str, Any]
    details: dict[str, np.ndarray]


def fit_neural(training: Training, settings: Settings, extras: Extras) -> Fit:
    _check_task(training, settings)
    rows = Rows.split(training.with_chance_repeats_apart(), settings)
    history, summary = [], {}
    if settings.finetune:
        from multilat.models.neural.finetuning import finetune  # needs the encoders extra

        with own_randomness(rows.device, settings.random_state):
            rows, loop = finetune(rows, settings, extras.checkpoint)
        history = loop.progress.history
        summary = {f"encoder_{name}": value for name, value in loop.summary.items()}
        settings, extras = settings.at_default_pace(), replace(extras, checkpoint=None)

    report("Scaling")
    prepare = Distances.solve if settings.features == "distances" else Columns.choose
    inputs = prepare(rows.training, rows.learnt, settings)
    with own_randomness(rows.device, settings.random_state):
        train = _train_built_in if extras.module is None else _train_own
        trained = train(rows, inputs, settings, extras)

    report("Calibrating")
    if rows.held is None:
        readout, held_out = uncalibrated(rows.learnt)
    else:
        logits = array(trained.loop.logits("validation"))
        rates = base_rates(rows.learnt)
        readout, held_out = read_out(logits, rows.held, rates, settings.loss != "squared")
    return Fit(
        inputs.scaler,
        trained.predictor.on(training.device),
        readout,
        held_out,
        summary | inputs.summary | trained.summary | trained.loop.summary,
        details=trained.details | as_curves(history + trained.loop.progress.history),
        encoder=rows.training.encoder,
    )


def _train_built_in(
    rows: Rows, inputs: Columns | Distances, settings: Settings, extras: Extras
) -> _Trained:
    learnt, labels = rows.learnt, rows.learnt.labels
    settings = settings.suited_to(len(learnt), inputs.width, inputs.is_sparse, labels.exclusive)
    rows.training.require(
        training_bytes(inputs.width, len(labels.names), len(rows.held or ()), settings),
        "Use smaller hidden layers, max_columns or validation",
    )
    network, penalty = build_perceptron(inputs.width, learnt, settings), None
    if settings.is_ridge and isinstance(inputs, Distances):
        penalty = start_from_ridge(network, inputs, rows.device)
    loop = _loop(network, rows, inputs, settings, extras, penalty)
    loop.run(judge_start=settings.is_ridge)
    first, *rest = network.folded()
    chosen = ("dropout", "input_dropout", "label_smoothing")
    correlation = network.head.correlation
    return _Trained(
        loop,
        chained([inputs.folded_into(first), *rest]),
        {"hidden": list(settings.hidden)} | {name: getattr(settings, name) for name in chosen},
        {} if correlation is None else {"correlation": array(correlation)},
    )


def _train_own(
    rows: Rows, inputs: Columns | Distances, settings: Settings, extras: Extras
) -> _Trained:
    learnt, items = rows.learnt, extras.items
    shape, dtype = (items.shape, items.dtype) if items else ([inputs.width], "float32")
    network = Adapter(extras.module, shape, dtype, len(learnt.labels.names))
    network.try_on(inputs(learnt.X[:2]))
    loop = _loop(network, rows, inputs, settings.paced_for(len(learnt)), extras)
    loop.run()
    return _Trained(loop, network.as_part(), {}, {})


def _loop(
    network: nn.Module,
    rows: Rows,
    inputs: Columns | Distances,
    settings: Settings,
    extras: Extras,
    penalty: Callable[[], Tensor] | None = None,
) -> Loop:
    return Loop(
        network,
        rows.objective(settings, penalty),
        *rows.scaled(inputs, extras.items, extras.test),
        _JUDGING_ROWS if extras.module is None else settings.batch_size,
        rows.checkpoint(extras.checkpoint, network, settings),
    )


def _check_task(training: Training, settings: Settings) -> None:
    is_binary_only = settings.loss == "asymmetric" or settings.positive_weight != 0.5
    if training.sample.labels.exclusive and is_binary_only:
        raise MultilatError(
            'positive_weight and loss="asymmetric" are for rows with any number of labels, but '
            'each of these has one class. For rare classes, use loss="class_balanced".'
        )
