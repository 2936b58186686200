"""Build the network that the settings describe, with its starting weights."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from multilat.models.neural.inputs import Distances
from multilat.models.sample import Sample
from multilat.neural.layers import Head, label_graph
from multilat.neural.perceptron import Perceptron
from multilat.neural.settings import Settings
from multilat.neural.tensors import tensor
from multilat.solvers.correlation import label_correlation

WEIGHT_BYTES = 24  # with its gradient, two moments, the best copy and a checkpoint's
_CELL_BYTES = 48  # for judging and calibrating one label of a row


def training_bytes(inputs: int, labels: int, validation_rows: int, settings: Settings) -> int:
    weights = sum(left * right for left, right in pairwise((inputs, *settings.hidden, labels)))
    weights += labels**2 * ((settings.correlation != "identity") + (settings.head == "graph"))
    return WEIGHT_BYTES * weights + _CELL_BYTES * labels * (validation_rows + settings.batch_size)


def build_perceptron(width: int, learnt: Sample, settings: Settings) -> Perceptron:
    labels, is_mixed = learnt.labels, settings.correlation != "identity"
    head = Head(
        (width, *settings.hidden)[-1],
        len(labels.names),
        label_correlation(learnt.truth, learnt.copy_weights) if is_mixed else None,
        settings.correlation == "learnable",
        label_graph(learnt.mean_labels) if settings.head == "graph" else None,
    )
    # Starting at the base rates spares the first steps from pushing every output down.
    counts, total = learnt.weights @ learnt.mean_labels, learnt.weights.sum()
    if settings.loss == "squared":
        head.bias.data = tensor(counts / total)
    elif not labels.exclusive:
        share = (counts / total * len(learnt) + 0.5) / (len(learnt) + 1)
        head.bias.data = tensor(np.log(share / (1 - share)))
    return Perceptron(width, head, settings)


def start_from_ridge(
    network: Perceptron, inputs: Distances, device: torch.device
) -> Callable[[], Tensor]:
    """Set W to the closed-form solution. Returns the objective's λ‖W‖², for each row."""
    weight, penalties = network.head.weight, tensor(inputs.penalties, device)
    weight.data = tensor(inputs.solution).clone()
    return lambda: penalties @ weight.square().sum(dim=1)
