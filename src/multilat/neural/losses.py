"""The losses, as functions. Targets are shares from 0 to 1, so soft ones serve as well.

Shapes: logits, targets and each loss by cell (rows, labels).
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_FOCUS = 2
_NEGATIVE_FOCUS, _NEGATIVE_MARGIN = 4, 0.05
_BALANCE = 0.99  # Cui's β: a label's examples stop adding to it after some hundreds
_TEMPERATURE = 0.1


def softmax_cells(logits: Tensor, targets: Tensor, focal: bool = False) -> Tensor:
    logs = functional.log_softmax(logits, dim=1)
    return -targets * (logs * (1 - logs.exp()) ** _FOCUS if focal else logs)


def binary_cells(logits: Tensor, targets: Tensor, kind: str, positive_weight: float) -> Tensor:
    """Positives count 2α and negatives 2(1 − α), so that α = 0.5 changes nothing.

    "focal" is from Lin et al. (2017), and "asymmetric" from Ridnik et al. (2021).
    """
    if kind not in ("focal", "asymmetric") and positive_weight == 0.5:
        return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    if_true, if_false = functional.softplus(-logits), functional.softplus(logits)
    if kind == "focal":
        if_true = if_true * torch.sigmoid(-logits) ** _FOCUS
        if_false = if_false * torch.sigmoid(logits) ** _FOCUS
    if kind == "asymmetric":
        excess = (torch.sigmoid(logits) - _NEGATIVE_MARGIN).clamp(min=0)
        if_false = -torch.log1p(-excess) * excess**_NEGATIVE_FOCUS
    return torch.lerp(2 * (1 - positive_weight) * if_false, 2 * positive_weight * if_true, targets)


def class_balance(counts: np.ndarray) -> np.ndarray:
    """The inverse of each label's effective number of examples (Cui et al., 2019), with mean 1."""
    weights = 1 / (1 - _BALANCE ** np.maximum(counts, 1))
    return weights / weights.mean()


def contrastive(features: Tensor, targets: Tensor) -> Tensor:
    """For each row, the loss of picking among the others in proportion to their shared labels.

    The overlap is Jaccard's. For classes this is the supervised contrastive loss of Khosla et al.
    """
    others = 1 - torch.eye(len(features), dtype=features.dtype, device=features.device)
    shared, sizes = targets @ targets.T, targets.sum(dim=1)
    overlap = others * shared / (sizes + sizes[:, None] - shared).clamp(min=1e-6)
    directions = functional.normalize(features, dim=1, eps=1e-3)
    logs = functional.log_softmax(directions @ directions.T / _TEMPERATURE - 1e4 * (1 - others), 1)
    return -(overlap * logs).sum(dim=1) / overlap.sum(dim=1).clamp(min=1e-6)
