"""Devices, number types and random numbers, as PyTorch wants them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from multilat.linalg.arrays import HOST, TORCH_ON_HOST

# Below this, casting costs more than the quicker products save.
_MIXED_PARAMETERS = 10_000_000


def torch_device(device: str) -> torch.device:
    return torch.device(HOST if device == TORCH_ON_HOST else device)


def tensor(values: np.ndarray, device: torch.device | None = None) -> Tensor:
    return torch.as_tensor(np.require(values, np.float32, ["C", "W"]), device=device)


def array(values: Tensor) -> np.ndarray:
    """A copy on the host. NumPy has no bfloat16."""
    dtype = torch.float32 if values.dtype == torch.bfloat16 else values.dtype
    return values.detach().to(HOST, dtype, copy=True).numpy()


def choose_precision(wanted: str, device: torch.device, parameters: int) -> str:
    """Mixed precision only for a large network on a GPU, whose tensor cores make it quicker."""
    if wanted != "auto":
        return wanted
    if device.type != "cuda" or parameters < _MIXED_PARAMETERS:
        return "float32"
    generation = torch.cuda.get_device_capability(device)[0]
    return "bfloat16" if generation >= 8 else "float16" if generation == 7 else "float32"


@contextmanager
def own_randomness(device: torch.device, seed: int | None = None) -> Iterator[None]:
    """Leave PyTorch's generators as they were found."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        if seed is not None:
            for generator in generators(device).values():
                generator.manual_seed(seed)
        yield


def generators(device: torch.device) -> dict[str, torch.Generator]:
    if device.type != "cuda":
        return {"host": torch.default_generator}
    index = torch.cuda.current_device() if device.index is None else device.index
    return {"host": torch.default_generator, "device": torch.cuda.default_generators[index]}
