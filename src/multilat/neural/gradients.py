"""One step's gradient, gathered from as many batches as the step is cut into."""

import numpy as np
import torch
from torch import Tensor, nn

from multilat.neural.examples import Examples, batches
from multilat.neural.losses import contrastive
from multilat.neural.objective import Objective
from multilat.neural.perceptron import Outputs
from multilat.neural.tensors import own_randomness


class Gradients:
    """Each batch's loss is divided by the rows of the whole step, so the cuts change nothing."""

    def __init__(
        self, network: nn.Module, objective: Objective, examples: Examples, precision: str
    ) -> None:
        self.network, self.objective, self.examples = network, objective, examples
        self.dtype = getattr(torch, precision)
        self.scaler = torch.amp.GradScaler(examples.device.type, enabled=precision == "float16")

    def gather(self, rows: np.ndarray) -> Tensor:
        """Add the gradient of these rows' mean loss to the parameters, and return that loss."""
        settings = self.objective.settings
        parts = batches(rows, settings.batch_size) if settings.accumulation > 1 else [rows]
        pulls, losses = None, []
        if settings.contrastive and len(parts) > 1:
            term, pulls = self._contrast_across(parts, rows)
            losses.append(term)
        for index, batch in enumerate(parts):
            logits, features = self._forward(batch)
            targets, weights = self.examples.answers(batch)
            loss = weights @ self.objective(logits.float(), targets) / len(rows)
            if settings.contrastive and pulls is None:
                loss = loss + self._contrast(features, rows)
            if self.objective.penalty and not index:
                loss = loss + self.objective.penalty()
            losses.append(loss.detach())
            if pulls is not None and features is not None:
                loss = loss + (pulls[index] * features).sum()
            self.scaler.scale(loss).backward()
        return sum(losses[1:], losses[0])

    def _forward(self, rows: np.ndarray) -> Outputs:
        inputs = self.examples.inputs(rows)
        if self.dtype == torch.float32:
            return self.network(inputs)
        with torch.amp.autocast(self.examples.device.type, self.dtype):
            return self.network(inputs)

    def _contrast(self, features: Tensor | None, rows: np.ndarray) -> Tensor:
        assert features is not None
        targets, weights = self.examples.answers(rows)
        term = weights @ contrastive(features.float(), targets) / len(rows)
        return self.objective.settings.contrastive * term

    def _contrast_across(
        self, parts: list[np.ndarray], rows: np.ndarray
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        """The term compares all of a step's rows, so a first pass finds its pull on each row.

        That pass leaves the generators alone, and the second one draws the same dropout.
        """
        with torch.no_grad(), own_randomness(self.examples.device):
            features = torch.cat([self._forward(batch).features for batch in parts])  # type: ignore[misc]
        term = self._contrast(features.requires_grad_(), rows)
        (pulls,) = torch.autograd.grad(term, features)
        return term.detach(), pulls.split([len(batch) for batch in parts])
