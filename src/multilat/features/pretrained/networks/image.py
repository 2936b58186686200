"""Image files to embeddings, resized and normalised as the model's own settings say."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from multilat.features.pretrained.networks.base import Batch, Network
from multilat.features.pretrained.networks.merging import embed_merging
from multilat.features.pretrained.pictures import read_picture
from multilat.linalg.blocks import map_blocks

_BATCH_IMAGES = {"cpu": 2, "cuda": 32}
_MOST_ASPECT = 20  # enlarging a thinner strip to the model's height could fill the memory
_USUAL_SIDE = 512


class ImageNetwork(Network):
    def __init__(self, backbone: Any, processor: Any, has_pooler: bool, merges: bool) -> None:
        super().__init__(backbone)
        self._processor, self._has_pooler, self._merges = processor, has_pooler, merges
        sides = [side for side in dict(processor.size or {}).values() if side]
        self._side = max(sides, default=_USUAL_SIDE)
        probe = self._batch([Image.radial_gradient("L").convert("RGB")])
        with torch.no_grad():
            if not torch.allclose(self(probe), self(probe), atol=1e-5):
                raise ValueError("it embeds the same image differently each time")

    def forward(self, batch: Batch) -> torch.Tensor:
        if self._merges:
            return embed_merging(self.backbone, batch["pixel_values"])
        # Models of both images and text, such as CLIP, have a method for the image alone.
        run = getattr(self.backbone, "get_image_features", self.backbone)
        output = run(pixel_values=batch["pixel_values"], return_dict=True)
        if self._has_pooler and output.get("pooler_output") is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        return states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3))

    def prepare(self, items: Sequence[str]) -> Batch:
        return self._batch(map_blocks(self._read, list(items)))

    def example(self) -> Batch:
        return self._batch([Image.radial_gradient("L").convert("RGB")] * 3)

    def preparation(self) -> dict[str, Any]:
        return {"least_side": 2 * self._side} | json.loads(self._processor.to_json_string())

    def embed(self, items: Sequence[str]) -> np.ndarray:
        size = _BATCH_IMAGES[self.device.type]
        groups = [items[start : start + size] for start in range(0, len(items), size)]
        return self._run(self.prepare, groups)

    def _read(self, path: str) -> Image.Image:
        picture = read_picture(path, 2 * self._side)
        width, height = (min(side, _MOST_ASPECT * min(picture.size)) for side in picture.size)
        left, top = (picture.width - width) // 2, (picture.height - height) // 2
        return picture.crop((left, top, left + width, top + height))

    def _batch(self, pictures: list[Image.Image]) -> Batch:
        pixels = self._processor(pictures, return_tensors="pt")["pixel_values"]
        return {"pixel_values": pixels.to(self.device)}
