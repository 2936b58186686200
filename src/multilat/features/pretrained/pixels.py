"""Small images of one size as plain columns of pixels, with no encoder and no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from multilat.features.pretrained.pictures import read_picture, shape_of

_MOST_VALUES = 4096  # 64 × 64 in grey, 36 × 36 in colour


@dataclass(frozen=True)
class Pixels:
    """Values from 0 to 255, line by line. A new image of another size is resized."""

    lines: int
    columns: int
    channels: int

    @classmethod
    def fit(cls, paths: Sequence[str]) -> "Pixels | None":
        """None if the images are large, or differ in size."""
        shapes: set[tuple[int, int, int]] = set()
        for path in paths:
            shapes.add(shape := shape_of(path))
            if prod(shape) > _MOST_VALUES or any(other[:2] != shape[:2] for other in shapes):
                return None
        return cls(*max(shapes))

    @property
    def width(self) -> int:
        return self.lines * self.columns * self.channels

    def __call__(self, paths: Sequence[str]) -> np.ndarray:
        # On one thread: files this small spend their time in Python, not in the decoder.
        rows = np.empty((len(paths), self.width), dtype=np.uint8)
        for row, path in zip(rows, paths, strict=True):
            picture = read_picture(path, 2 * max(self.lines, self.columns))
            picture = picture.convert("L") if self.channels == 1 else picture
            row[:] = np.asarray(picture.resize((self.columns, self.lines))).ravel()
        return rows
