"""The loss that the settings ask for, with the label weights that it keeps."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from multilat.neural.losses import binary_cells, class_balance, softmax_cells
from multilat.neural.settings import Settings
from multilat.neural.tensors import tensor

_EASY_LABEL = 0.25  # a label that is always right counts this much, and a hopeless one 1 more


class Objective(nn.Module):
    """Each row's loss, summed over its labels. `penalty` is added once to each step's mean."""

    label_weights: Tensor
    overlap: Tensor

    def __init__(
        self,
        settings: Settings,
        counts: np.ndarray,
        exclusive: bool,
        penalty: Callable[[], Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.settings, self.exclusive, self.penalty = settings, exclusive, penalty
        self.is_weighted = settings.loss == "class_balanced" or settings.dynamic_weights
        self.balance = np.ones(len(counts))
        if settings.loss == "class_balanced":
            self.balance = class_balance(counts)
        self.register_buffer("label_weights", tensor(self.balance))
        self.register_buffer("overlap", tensor(np.zeros((2, len(counts)))))

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        if self.training and self.settings.dynamic_weights:
            chances = self.chances(logits.detach())
            self.overlap += torch.stack([2 * chances * targets, chances + targets]).sum(dim=1)
        cells = self._cells(logits, targets)
        return cells @ self.label_weights if self.is_weighted else cells.sum(dim=1)

    def chances(self, logits: Tensor) -> Tensor:
        if self.settings.loss == "squared":
            return logits.clamp(0, 1)
        return logits.softmax(dim=1) if self.exclusive else logits.sigmoid()

    def end_epoch(self) -> None:
        """Dynamic weights follow each label's difficulty: 1 − its soft F1 over the last epoch."""
        if self.settings.dynamic_weights:
            difficulty = 1 - self.overlap[0] / self.overlap[1].clamp(min=1e-6)
            weights = (_EASY_LABEL + difficulty) * tensor(self.balance, difficulty.device)
            self.label_weights.copy_(weights / weights.mean())
            self.overlap.zero_()

    def _cells(self, logits: Tensor, targets: Tensor) -> Tensor:
        kind, smoothing = self.settings.loss, self.settings.label_smoothing
        if smoothing:
            targets = (1 - smoothing) * targets + smoothing / (
                targets.shape[1] if self.exclusive else 2
            )
        if kind == "squared":
            return (logits - targets) ** 2
        if self.exclusive:
            return softmax_cells(logits, targets, focal=kind == "focal")
        return binary_cells(logits, targets, kind, self.settings.positive_weight)
