"""Pretrained encoders under a head, as one network for the loop."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from multilat.features.pretrained.networks.base import Network
from multilat.features.pretrained.pinning import Pretrained
from multilat.neural.perceptron import Outputs, Perceptron
from multilat.neural.tensors import tensor

_HEAD_RATE = 10.0  # times the encoders'
_HOST_TEXTS = 4  # a processor gains more from less padding than from larger products


class Tuned(nn.Module):
    """Takes a list of texts or paths for each column. Columns with one encoder share its weights.

    The head sees (embeddings − centre) × gain.
    """

    centre: Tensor

    def __init__(
        self, pins: Sequence[Pretrained], head: Perceptron, centre: np.ndarray, gain: float
    ) -> None:
        super().__init__()
        self.pins, self.head, self.gain = pins, head, gain
        distinct = {pin.digest: pin for pin in pins}
        self.encoders = nn.ModuleDict({digest: pin.network() for digest, pin in distinct.items()})
        self.register_buffer("centre", tensor(centre))
        for parameter in head.parameters():
            parameter.rate_factor = _HEAD_RATE  # type: ignore[attr-defined]

    def forward(self, columns: Sequence[Sequence[str]]) -> Outputs:
        parts = [self._embed(pin, items) for pin, items in zip(self.pins, columns, strict=True)]
        features = torch.cat([functional.normalize(part.float()) for part in parts], dim=1)
        return Outputs(self.head((features - self.centre) * self.gain).logits, features)

    def trained(self) -> list[Pretrained]:
        """For each column, its encoder with the weights that it has now."""
        distinct = {pin.digest: pin for pin in self.pins}
        tuned = {key: pin.with_weights_of(self._encoder(pin)) for key, pin in distinct.items()}
        return [tuned[pin.digest] for pin in self.pins]

    def _encoder(self, pin: Pretrained) -> Network:
        return self.encoders[pin.digest]  # type: ignore[return-value]

    def _embed(self, pin: Pretrained, items: Sequence[str]) -> Tensor:
        encoder = self._encoder(pin)
        if not self.training:
            return tensor(encoder.embed(items), encoder.device)
        if pin.modality != "text" or encoder.device.type != "cpu":
            return encoder(encoder.prepare(items))
        order = np.argsort([len(text) for text in items], kind="stable")
        groups = np.split(order, range(_HOST_TEXTS, len(order), _HOST_TEXTS))
        parts = [encoder(encoder.prepare([items[index] for index in group])) for group in groups]
        return torch.cat(parts)[np.argsort(order)]
