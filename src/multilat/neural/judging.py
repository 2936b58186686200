"""Score a network on rows that it does not learn from."""

import numpy as np
import torch
from torch import Tensor, nn

from multilat.neural.examples import Examples, batches
from multilat.neural.objective import Objective


@torch.no_grad()
def logits_of(network: nn.Module, examples: Examples, batch_size: int) -> Tensor:
    network.eval()
    parts = batches(np.arange(len(examples)), batch_size)
    return torch.cat([network(examples.inputs(rows)).logits.float() for rows in parts])


def judge(logits: Tensor, examples: Examples, objective: Objective) -> dict[str, float]:
    """The mean loss, average precision over all cells and, for classes, accuracy."""
    targets, weights = examples.answers(np.arange(len(examples)))
    shares = weights / weights.sum()
    figures = {"loss": shares @ objective.eval()(logits, targets)}
    if objective.exclusive:
        figures["accuracy"] = shares @ targets.gather(1, logits.argmax(dim=1, keepdim=True))[:, 0]
        logits = logits if objective.settings.loss == "squared" else logits.log_softmax(dim=1)
    figures["micro_ap"] = micro_average_precision(logits, targets, shares)
    return {name: float(value) for name, value in figures.items()}


def micro_average_precision(scores: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Only the true cells are sorted; the others are counted between them."""
    is_true = targets > 0
    cuts, place = torch.unique(scores[is_true], return_inverse=True)
    # On the host, where the sums have one order and so one result.
    found = torch.bincount(place.cpu(), (targets * weights[:, None])[is_true].double().cpu())
    reached = torch.bucketize(scores, cuts, right=True).cpu().ravel()
    cell_weights = weights.double().cpu().repeat_interleave(scores.shape[1])
    given = torch.bincount(reached, cell_weights, len(cuts) + 1)[1:]
    precision = found.flip(0).cumsum(0) / given.flip(0).cumsum(0)
    return (precision * found.flip(0)).sum() / found.sum().clamp(min=1e-300)
