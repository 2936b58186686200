"""The one training loop. It knows a network, an objective and examples, not what they are for."""

import math
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from multilat.errors import MultilatError
from multilat.neural.checkpoints import Checkpoint
from multilat.neural.examples import Examples, batches
from multilat.neural.gradients import Gradients
from multilat.neural.judging import judge, logits_of
from multilat.neural.objective import Objective
from multilat.neural.optimiser import Optimiser, rate_factor
from multilat.neural.tensors import choose_precision, generators
from multilat.progress import record, report

_STEPS_IN_A_RECORD = 300
_STEPS_BETWEEN_CHECKS = 20  # reading a loss makes the host wait for a GPU
_SECONDS_BETWEEN_CHECKPOINTS = 60
_BLOWN_UP = 1000  # times the first loss


@dataclass
class Progress:
    """With the tensors, all that a resumed run needs."""

    step: int = 0
    losses: list[float] = field(default_factory=list)  # of this epoch's steps
    first_loss: float | None = None
    best_epoch: int = 0
    best_merit: list[float] | None = None
    history: list[dict[str, float]] = field(default_factory=list)
    finished: bool = False


class Loop:
    """`watched` rows are scored after each epoch. Only those called "validation" have any say.

    The names of the recorded figures start with `prefix`; with None, nobody is told of them.
    """

    def __init__(
        self,
        network: nn.Module,
        objective: Objective,
        examples: Examples,
        watched: Mapping[str, Examples],
        judging_rows: int,
        checkpoint: Checkpoint | None = None,
        stage: str = "Training",
        prefix: str | None = "",
    ) -> None:
        self.settings, self.device = objective.settings, examples.device
        self.network, self.objective = network.to(self.device), objective.to(self.device)
        self.examples, self.watched, self.checkpoint = examples, watched, checkpoint
        self.judging_rows, self.stage, self.prefix = judging_rows, stage, prefix
        size = sum(parameter.numel() for parameter in network.parameters())
        self.precision = choose_precision(self.settings.precision, self.device, size)
        self.gradients = Gradients(network, objective, examples, self.precision)
        self.optimiser = Optimiser(network, self.settings)
        self.progress = Progress()
        self.epoch_steps = len(batches(np.arange(len(examples)), self.settings.step_rows))
        self._best: dict[str, Tensor] = {}
        self._unread: list[Tensor] = []
        self._saved_at = time.monotonic()

    @property
    def epoch(self) -> int:
        """How many are complete."""
        return self.progress.step // self.epoch_steps

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "learning_rate": self.settings.learning_rate,
            "batch_size": self.settings.batch_size,
            "precision": self.precision,
            "epochs": self.epoch,
            "best_epoch": self.progress.best_epoch,
        }

    @torch.enable_grad()
    def run(self, judge_start: bool = False) -> None:
        """Leaves the best weights in the network. With `judge_start`, those may be the first."""
        if self.checkpoint and (saved := self.checkpoint.read()):
            self._restore(*saved)
        elif judge_start:
            self._judge({})
        while not self.progress.finished:
            self._train_epoch()
            self.objective.end_epoch()
            self._judge({"loss": float(np.mean(self.progress.losses))})
            self.progress.losses = []
            is_stale = (
                self._best and self.epoch - self.progress.best_epoch >= self.settings.patience
            )
            self.progress.finished = bool(is_stale) or self.epoch == self.settings.epochs
            self._save()
        if self._best:
            self.network.load_state_dict(self._best)
        self.network.eval()

    def logits(self, name: str) -> Tensor:
        return logits_of(self.network, self.watched[name], self.judging_rows)

    def _train_epoch(self) -> None:
        settings, progress, epoch = self.settings, self.progress, self.epoch
        steps = settings.epochs * self.epoch_steps
        random = np.random.default_rng([settings.random_state, epoch])
        order = batches(self.examples.order(settings.sampling, random), settings.step_rows)
        stage = f"{self.stage}, epoch {epoch + 1} of {settings.epochs}"
        self.network.train()
        self.objective.train()
        for index in range(progress.step % self.epoch_steps, self.epoch_steps):
            report(stage, progress.step / steps)
            self._unread.append(self.gradients.gather(order[index]))
            rate = settings.learning_rate * rate_factor(settings.schedule, progress.step, steps)
            self.gradients.scaler.step(self.optimiser, rate)  # type: ignore[arg-type]
            self.gradients.scaler.update()
            self.optimiser.clear_gradients()
            progress.step += 1
            if (index + 1) % _STEPS_BETWEEN_CHECKS == 0:
                self._read_losses()
            if (index + 1) % _STEPS_IN_A_RECORD == 0:
                recent = float(np.mean(progress.losses[-_STEPS_IN_A_RECORD:]))
                self._record({"epoch": epoch + 1, "batch": index + 1, "recent_loss": recent})
            is_due = time.monotonic() - self._saved_at > _SECONDS_BETWEEN_CHECKPOINTS
            if is_due and index + 1 < self.epoch_steps:
                self._save()
        self._read_losses()

    def _read_losses(self) -> None:
        if not self._unread:
            return
        losses, self._unread = torch.stack(self._unread).tolist(), []
        self.progress.losses += losses
        first = self.progress.first_loss = self.progress.first_loss or max(losses[0], 1.0)
        if not (mean := sum(losses) / len(losses)) < _BLOWN_UP * first:
            raise self._diverged(mean)

    def _judge(self, figures: dict[str, float]) -> None:
        for name, examples in self.watched.items():
            judged = judge(self.logits(name), examples, self.objective)
            figures |= {f"{name}_{figure}": value for figure, value in judged.items()}
        if not math.isfinite(loss := figures.get("validation_loss", 0)):
            raise self._diverged(loss)
        self._record({"epoch": self.epoch} | figures)
        if "validation" not in self.watched or not self.settings.patience:
            self.progress.best_epoch = self.epoch
            return
        # The loss rises as the network grows too sure, long before its ranking stops improving.
        merit = [round(figures["validation_micro_ap"], 6), -loss]
        if self.progress.best_merit is None or merit > self.progress.best_merit:
            self.progress.best_epoch, self.progress.best_merit = self.epoch, merit
            self._best = {name: value.clone() for name, value in self.network.state_dict().items()}

    def _record(self, figures: dict[str, float]) -> None:
        if self.prefix is not None:
            self.progress.history.append({self.prefix + name: figures[name] for name in figures})
            record(self.progress.history[-1])

    def _diverged(self, loss: float) -> MultilatError:
        rate = self.settings.learning_rate
        remedies = [f"learning_rate={rate / 10:g} in place of {rate:g}"]
        remedies += ['precision="float32"'] if self.precision != "float32" else []
        remedies += ["inputs scaled to about 1"] if self.settings.scaling == "none" else []
        return MultilatError(
            f"Training diverged: the loss reached {loss:.3g} by step {self.progress.step}. "
            f"Try {', or '.join(remedies)}."
        )

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        if self.checkpoint is None:
            return
        self._read_losses()
        tensors = {
            "network": self.network.state_dict(),
            "objective": self.objective.state_dict(),
            "optimiser": self.optimiser.state,
            "best": self._best,
            "random": {name: one.get_state() for name, one in generators(self.device).items()},
        }
        facts = asdict(self.progress) | {"scaler": self.gradients.scaler.state_dict()}
        self.checkpoint.write(tensors, facts, self.progress.finished)

    def _restore(self, tensors: dict[str, dict[str, Tensor]], facts: dict[str, Any]) -> None:
        self.network.load_state_dict(tensors["network"])
        self.objective.load_state_dict(tensors["objective"])
        kept = tensors.get("optimiser", {})
        self.optimiser.state = {name: value.to(self.device) for name, value in kept.items()}
        self._best = tensors.get("best", {})
        for name, generator in generators(self.device).items():
            generator.set_state(tensors["random"][name])
        self.gradients.scaler.load_state_dict(facts.pop("scaler"))
        self.progress = Progress(**facts)
        for figures in self.progress.history:
            record(figures)
