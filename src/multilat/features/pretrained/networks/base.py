"""What text and image networks share: running batches on every core, and saving weights."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import nn

from multilat.features.pretrained.files import Files, backbone_weights, read_folder
from multilat.features.pretrained.networks.confinement import confined
from multilat.linalg.blocks import map_blocks

Batch = dict[str, torch.Tensor]


class Network(nn.Module):
    """`network(network.prepare(items))` has shape (items, width). Items are texts or paths."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone

    @property
    def device(self) -> torch.device:
        return self.backbone.device

    def prepare(self, items: Sequence[str]) -> Batch:
        """The input for `forward`, on the network's device."""
        raise NotImplementedError

    def example(self) -> Batch:
        """A batch of three for tracing, with padding if there is such a thing."""
        raise NotImplementedError

    def preparation(self) -> dict[str, Any]:
        """What `prepare` does, in plain values, for a program that has to do the same."""
        raise NotImplementedError

    def embed(self, items: Sequence[str]) -> np.ndarray:
        """All the items' embeddings, in order, without gradients."""
        raise NotImplementedError

    def saved_into(self, files: Files) -> dict[str, np.ndarray]:
        """The files that the network was loaded from, with its present weights."""
        with TemporaryDirectory() as folder, confined():
            self.backbone.save_pretrained(folder)
            saved = read_folder(Path(folder), "that was trained")
        old = backbone_weights(files)
        return {name: content for name, content in files.items() if name not in old} | {
            name: saved[name] for name in backbone_weights(saved)
        }

    def _run(self, prepare: Callable[[Any], Batch], groups: list[Any]) -> np.ndarray:
        """Each core prepares and runs its own small batches, which then stay in its cache."""
        threads = torch.get_num_threads()
        is_shared_out = self.device.type == "cpu" and len(groups) > 1

        def run(group: Any) -> np.ndarray:
            if is_shared_out:
                torch.set_num_threads(1)
            with torch.inference_mode():
                return self(prepare(group)).cpu().numpy()

        try:
            return np.concatenate(map_blocks(run, groups))
        finally:
            torch.set_num_threads(threads)
