"""A column of texts or image paths to unit vectors, through the cache."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from multilat.errors import MultilatError
from multilat.features.pretrained.cache import Cache
from multilat.features.pretrained.pictures import content_hash
from multilat.features.pretrained.pinning import Pretrained
from multilat.linalg.arrays import HOST
from multilat.linalg.blocks import row_blocks
from multilat.linalg.products import unit_rows
from multilat.progress import report

if TYPE_CHECKING:
    from multilat.features.pretrained.networks.base import Network

_RECIPE = 1  # raise it whenever the same files and content would give another embedding
_SAVED_EVERY = {"text": 512, "image": 64}  # rows; an interruption loses no more
_MOST_LOADED = 2

_loaded: dict[tuple[str, str], "Network"] = {}
_one_at_a_time = threading.Lock()  # each run takes all the cores, and sets PyTorch's threads


@dataclass(frozen=True)
class Embedding:
    pretrained: Pretrained
    width: int
    device: str = field(default=HOST, metadata={"saved": False})

    @classmethod
    def fit(cls, pretrained: Pretrained, example: str, device: str = HOST) -> "Embedding":
        """The width is taken from an example, so that a cached fit never loads the network."""
        return cls(pretrained, embed(pretrained, [example], device).shape[1], device)

    def __call__(self, items: Sequence[str]) -> np.ndarray:
        if not len(items):
            return np.empty((0, self.width), dtype=np.float32)
        return embed(self.pretrained, items, self.device)


def embed(pretrained: Pretrained, items: Sequence[str], device: str = HOST) -> np.ndarray:
    """Shape (items, width). Equal content is embedded once, and gets exactly equal rows."""
    keys = [_key(pretrained, item) for item in items]
    distinct, cache = dict(zip(keys, items, strict=True)), Cache.of_user()
    known = cache.read(list(distinct))
    # By length, so that each block holds texts that batch well.
    missing = sorted(distinct.keys() - known.keys(), key=lambda key: (len(distinct[key]), key))
    for block in row_blocks(len(missing), 1, _SAVED_EVERY[pretrained.modality]) if missing else []:
        with _one_at_a_time:
            network = _network(pretrained, device)
            report(f"Embedding the {pretrained.modality}s", block.start / len(missing))
            vectors = network.embed([distinct[key] for key in missing[block]])
        if not np.isfinite(vectors).all():
            raise MultilatError(f"The encoder {pretrained} gives NaN or infinity. Use another.")
        new = dict(zip(missing[block], unit_rows(vectors), strict=True))
        cache.write(new)
        known |= new
    return np.stack([known[key] for key in keys])


def _key(pretrained: Pretrained, item: str) -> bytes:
    content = content_hash(item) if pretrained.modality == "image" else item.encode()
    return hashlib.sha256(_identity(pretrained).encode() + content).digest()


def _identity(pretrained: Pretrained) -> str:
    return f"{_RECIPE} {pretrained.digest} {pretrained.modality} {pretrained.merges_patches}\n"


def _network(pretrained: Pretrained, device: str) -> "Network":
    """Kept apart from the model, which stays small to copy and to send to workers."""
    device = device if device.startswith("cuda") else HOST
    key = _identity(pretrained), device
    _loaded[key] = _loaded.pop(key) if key in _loaded else pretrained.network().to(device)
    if len(_loaded) > _MOST_LOADED:
        del _loaded[next(iter(_loaded))]
    return _loaded[key]
