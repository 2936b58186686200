"""The neural recipe: set rows aside, scale, train, and calibrate on the rows set aside."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from multilat.errors import MultilatError
from multilat.linalg.hashing import hash_rows
from multilat.models.model import Fit
from multilat.models.neural_inputs import Columns, Distances
from multilat.models.neural_networks import build_perceptron, start_from_ridge
from multilat.models.neural_readout import read_out, uncalibrated
from multilat.models.neural_rows import Rows
from multilat.models.sources import Batch
from multilat.models.training import Training
from multilat.neural.checkpoints import Checkpoint
from multilat.neural.history import as_curves
from multilat.neural.loop import Loop
from multilat.neural.objective import Objective
from multilat.neural.own import Adapter, Items
from multilat.neural.perceptron import chained
from multilat.neural.settings import Settings
from multilat.neural.tensors import array, own_randomness
from multilat.progress import report

_JUDGING_ROWS = 1024
_WEIGHT_BYTES = 24  # with its gradient, two moments, the best copy and a checkpoint's
_CELL_BYTES = 48  # for judging and calibrating one label of a validation row


@dataclass(frozen=True)
class Extras:
    """What a user may bring beside rows and settings."""

    module: Any = None
    items: Items | None = None
    test: Batch | None = None
    checkpoint: Path | None = None


def fit_neural(training: Training, settings: Settings, extras: Extras) -> Fit:
    _check_task(training, settings)
    rows = Rows.split(training.with_chance_repeats_apart(), settings)
    report("Scaling")
    prepare = Distances.solve if settings.features == "distances" else Columns.choose
    inputs = prepare(training, rows.learnt, settings)
    with own_randomness(rows.device, settings.random_state):
        train = _train_built_in if extras.module is None else _train_own
        loop, predictor, details = train(rows, inputs, settings, extras)

    report("Calibrating")
    if rows.held is None:
        readout, held_out = uncalibrated(rows.learnt)
    else:
        logits = array(loop.logits("validation"))
        readout, held_out = read_out(logits, rows.held, rows.learnt, settings.loss != "squared")
    summary = inputs.summary | _summary(loop, is_built_in=extras.module is None)
    details |= as_curves(loop.progress.history)
    predictor = predictor.on(training.device)
    return Fit(inputs.scaler, predictor, readout, held_out, summary, None, details)


def _train_built_in(
    rows: Rows, inputs: Columns | Distances, settings: Settings, extras: Extras
) -> tuple[Loop, Any, dict[str, np.ndarray]]:
    learnt = rows.learnt
    settings = settings.suited_to(
        len(learnt), inputs.width, inputs.is_sparse, learnt.labels.exclusive
    )
    _check_memory(rows, inputs.width, settings)
    network, penalty = build_perceptron(inputs.width, learnt, settings), None
    if settings.is_ridge and isinstance(inputs, Distances):
        penalty = start_from_ridge(network, inputs, rows.device)
    loop = _loop(network, rows, inputs, settings, extras, penalty)
    loop.run(judge_start=settings.is_ridge)
    first, *rest = network.folded()
    correlation = network.head.correlation
    details = {} if correlation is None else {"correlation": array(correlation)}
    return loop, chained([inputs.folded_into(first), *rest]), details


def _train_own(
    rows: Rows, inputs: Columns | Distances, settings: Settings, extras: Extras
) -> tuple[Loop, Any, dict[str, np.ndarray]]:
    learnt, items = rows.learnt, extras.items
    shape, dtype = (items.shape, items.dtype) if items else ([inputs.width], "float32")
    network = Adapter(extras.module, shape, dtype, len(learnt.labels.names))
    network.try_on(inputs(learnt.X[:2]))
    loop = _loop(network, rows, inputs, settings.paced_for(len(learnt)), extras)
    loop.run()
    return loop, network.as_part(), {}


def _loop(
    network: nn.Module,
    rows: Rows,
    inputs: Columns | Distances,
    settings: Settings,
    extras: Extras,
    penalty: Callable[[], Tensor] | None = None,
) -> Loop:
    learnt, path = rows.learnt, extras.checkpoint
    return Loop(
        network,
        Objective(settings, learnt.mean_labels.sum(axis=0), learnt.labels.exclusive, penalty),
        rows.taught(inputs, extras.items),
        rows.watched(inputs, extras.test),
        _JUDGING_ROWS if extras.module is None else settings.batch_size,
        None if path is None else Checkpoint(path, _fingerprint(network, rows, settings)),
    )


def _check_task(training: Training, settings: Settings) -> None:
    is_binary_only = settings.loss == "asymmetric" or settings.positive_weight != 0.5
    if training.sample.labels.exclusive and is_binary_only:
        raise MultilatError(
            'positive_weight and loss="asymmetric" are for rows with any number of labels, but '
            'each of these has one class. For rare classes, use loss="class_balanced".'
        )


def _check_memory(rows: Rows, inputs: int, settings: Settings) -> None:
    labels = len(rows.learnt.labels.names)
    weights = sum(left * right for left, right in pairwise((inputs, *settings.hidden, labels)))
    weights += labels**2 * ((settings.correlation != "identity") + (settings.head == "graph"))
    cells = labels * (len(rows.held or ()) + settings.batch_size)
    rows.training.require(
        _WEIGHT_BYTES * weights + _CELL_BYTES * cells,
        "Use smaller hidden layers, max_columns or validation",
    )


def _fingerprint(network: nn.Module, rows: Rows, settings: Settings) -> str:
    digest = hashlib.sha256(str(settings).encode())
    for sample in filter(None, (rows.learnt, rows.held)):
        for values in (sample.hashes, hash_rows(sample.mean_labels), sample.weights):
            digest.update(values.tobytes())
    for name, weights in network.state_dict().items():
        digest.update(f"{name} {weights.shape}".encode())
    return digest.hexdigest()


def _summary(loop: Loop, is_built_in: bool) -> dict[str, Any]:
    chosen = ["hidden", "dropout", "input_dropout"] if is_built_in else []
    chosen += ["label_smoothing", "learning_rate", "batch_size"]
    summary = {name: getattr(loop.settings, name) for name in chosen}
    if is_built_in:
        summary["hidden"] = list(summary["hidden"])  # as it comes back from a file
    ending = {"epochs": loop.epoch, "best_epoch": loop.progress.best_epoch}
    return summary | ending | {"precision": loop.precision}
