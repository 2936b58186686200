"""AdamW and SGD, each as one fused call, with a cheap rule for sparse gradients.

`torch.optim`'s classes take over a second to import their compiler, and its sparse Adam moves
three times the memory that the rule here does.
"""

import math

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from multilat.neural.settings import Settings

_WARM_UP = 0.1  # of the steps
_SQUARES_DECAY = 0.99
_ROW_RATE = 20.0  # a row of a sparse layer is met seldom, so it takes longer steps
_ROW_FLOOR = 1e-8


def rate_factor(schedule: str, step: int, steps: int) -> float:
    """The share of the learning rate that this step gets: a warm-up, then a fall towards 0."""
    if schedule == "constant":
        return 1.0
    warm_up = math.ceil(_WARM_UP * steps)
    if step < warm_up:
        return (step + 1) / warm_up
    done = (step - warm_up) / (steps - warm_up)
    return 1 - done if schedule == "linear" else (1 + math.cos(math.pi * done)) / 2


class Optimiser:
    """A parameter with a `rate_factor` attribute learns at that share of the rate."""

    def __init__(self, network: nn.Module, settings: Settings) -> None:
        self.settings = settings
        self.state: dict[str, Tensor] = {}
        self._names: dict[Tensor, str] = {one: name for name, one in network.named_parameters()}
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for parameter in filter(lambda parameter: parameter.requires_grad, self._names):
            decay = settings.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((getattr(parameter, "rate_factor", 1.0), decay), []).append(parameter)
        self._groups = groups
        self.param_groups = [{"params": group} for group in groups.values()]  # for GradScaler

    @torch.no_grad()
    def step(self, rate: float) -> None:
        update = self._sgd if self.settings.optimizer == "sgd" else self._adamw
        for (factor, decay), parameters in self._groups.items():
            dense = []
            for parameter in parameters:
                if parameter.grad is not None and parameter.grad.is_sparse:
                    self._update_rows(parameter, parameter.grad, _ROW_RATE * rate * factor)
                elif parameter.grad is not None:
                    dense.append(parameter)
            if dense:
                update(dense, [parameter.grad for parameter in dense], rate * factor, decay)

    def clear_gradients(self) -> None:
        for parameter in self._names:
            parameter.grad = None

    def _sgd(self, parameters: list[Tensor], gradients: list, rate: float, decay: float) -> None:
        momentum = self.settings.momentum
        sgd(
            parameters,
            gradients,
            [self._kept("mean", parameter) if momentum else None for parameter in parameters],
            fused=True,
            weight_decay=decay,
            momentum=momentum,
            lr=rate,
            dampening=0.0,
            nesterov=False,
            maximize=False,
        )

    def _adamw(self, parameters: list[Tensor], gradients: list, rate: float, decay: float) -> None:
        adam(
            parameters,
            gradients,
            [self._kept("mean", parameter) for parameter in parameters],
            [self._kept("squares", parameter) for parameter in parameters],
            [],
            [self._kept("steps", parameter, ()) for parameter in parameters],
            fused=True,
            decoupled_weight_decay=True,
            amsgrad=False,
            beta1=self.settings.momentum,
            beta2=_SQUARES_DECAY,
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )

    def _update_rows(self, parameter: Tensor, gradient: Tensor, rate: float) -> None:
        """Touch only the rows that were used: plain SGD, or Adagrad with one sum for each row."""
        rows, values = gradient._indices()[0], gradient._values()
        if not bool((rows[1:] > rows[:-1]).all()):  # autograd forgets that they were in order
            gradient = gradient.coalesce()
            rows, values = gradient.indices()[0], gradient.values()
        if self.settings.optimizer == "sgd":
            parameter.index_add_(0, rows, values, alpha=-rate)
            return
        totals = self._kept("squares", parameter, parameter.shape[:1])
        totals.index_add_(0, rows, torch.linalg.vector_norm(values, dim=1) ** 2 / values.shape[1])
        steps = (totals[rows] + _ROW_FLOOR).rsqrt_().mul_(-rate)
        parameter.index_add_(0, rows, values.mul_(steps[:, None]))

    def _kept(self, kind: str, parameter: Tensor, shape: tuple[int, ...] | None = None) -> Tensor:
        key = f"{kind}.{self._names[parameter]}"
        if key not in self.state:
            dtype = torch.float32 if kind == "steps" else parameter.dtype  # as the kernels demand
            self.state[key] = (
                torch.zeros_like(parameter)
                if shape is None
                else parameter.new_zeros(shape, dtype=dtype)
            )
        return self.state[key]
