"""The integer grids that weights and activations are rounded to."""

from dataclasses import dataclass

import numpy as np

# x86 processors without VNNI add products of unsigned and signed bytes in pairs, in 16 bits that
# saturate. With weights of seven bits a pair never passes 2 × 255 × 64, so all processors agree.
LEAST_WEIGHT, MOST_WEIGHT = -64, 63
_LEVELS = 255
_CLIPPED_ROWS = 0.001  # one wild row must not coarsen the grid for all the others
_TINY = 1e-12


def rounded_weights(weights: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Integers, and a step for each line along `axis`. It is the grid that training rounds to."""
    largest = np.abs(weights).max(axis=axis, keepdims=True)
    steps = np.maximum(largest / ((MOST_WEIGHT - LEAST_WEIGHT) / 2), _TINY).astype(np.float32)
    whole = np.clip(np.rint(weights / steps), LEAST_WEIGHT, MOST_WEIGHT)
    return whole.astype(np.int8), steps.ravel()


@dataclass(frozen=True)
class Grid:
    """value = step × (byte − zero). It is fixed at export, so no row depends on its batch."""

    step: np.float32
    zero: np.uint8

    @classmethod
    def covering(cls, values: np.ndarray) -> "Grid":
        """Shape (rows, columns). 0 is always on the grid."""
        low = min(np.quantile(values.min(axis=1), _CLIPPED_ROWS, method="higher"), 0)
        high = max(np.quantile(values.max(axis=1), 1 - _CLIPPED_ROWS, method="lower"), 0)
        step = (high - low) / _LEVELS if high - low > _TINY else 1 / _LEVELS
        return cls(np.float32(step), np.uint8(np.rint(-low / step)))
