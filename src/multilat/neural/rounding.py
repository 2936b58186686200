"""Quantisation-aware training: the forward pass rounds as INT8 will, and gradients pass through."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from multilat.errors import import_extra


class Rounding:
    """torchao's fake quantisers, on the grids of `multilat.deploy.int8.grids`."""

    def __init__(self) -> None:
        with _no_warnings_logged():  # of CUDA kernels that it cannot load, and we do not use
            qat = import_extra("torchao.quantization.qat", "export")

        def quantiser(dtype: torch.dtype, is_symmetric: bool) -> Any:
            config = qat.IntxFakeQuantizeConfig(dtype, "per_channel", is_symmetric=is_symmetric)
            return qat.IntxFakeQuantizer(config)

        self._weights = quantiser(torch.int7, is_symmetric=True)  # type: ignore[attr-defined]
        self._activations = quantiser(torch.int8, is_symmetric=False)

    def weights(self, channels: Tensor) -> Tensor:
        """Seven bits, with a step for each row."""
        return _straight_through(self._weights, channels)

    def activations(self, values: Tensor) -> Tensor:
        """Eight bits over the batch's range, which stands in for the range that export fixes."""
        return _straight_through(self._activations, values.reshape(1, -1)).view(values.shape)


def _straight_through(quantiser: Any, rows: Tensor) -> Tensor:
    """Nothing is clipped, so the gradient is the identity, and need not be traced step by step."""
    if rows.shape[1] < 2 or not len(rows):  # which torchao refuses, and which loses nothing
        return rows
    plain = rows.detach()
    rounded = quantiser(plain.float().contiguous()).to(rows.dtype)
    return rows + (rounded - plain) if rows.requires_grad else rounded


@contextmanager
def _no_warnings_logged() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        yield
    finally:
        logging.disable(before)
