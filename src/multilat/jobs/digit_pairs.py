"""A multi-label task that needs no download: say which digits a picture of two shows."""

import numpy as np
import polars as pl
from sklearn.datasets import load_digits

_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def digit_pairs(training_rows: int = 2500, test_rows: int = 500) -> list[pl.DataFrame]:
    """A training and a test table. No handwritten digit is in both."""
    pixels, digits = load_digits(return_X_y=True)
    random = np.random.default_rng(0)
    pools = np.split(random.permutation(len(digits)), [3 * len(digits) // 4])
    columns = [f"{side}_{place}" for side in ("left", "right") for place in range(pixels.shape[1])]
    tables = []
    for part, rows, pool in zip(("train", "test"), (training_rows, test_rows), pools, strict=True):
        pairs = random.choice(pool, (rows, 2))
        ids = [f"{part}-{row + 1}" for row in range(rows)]
        labels = ["|".join(sorted({_NAMES[digit] for digit in pair})) for pair in digits[pairs]]
        pictures = dict(zip(columns, pixels[pairs].reshape(rows, -1).astype(int).T, strict=True))
        tables.append(pl.DataFrame({"id": ids, **pictures, "digits": labels}))
    return tables
