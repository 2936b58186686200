"""Rows and their labels, whatever file they came from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from multilat.data.layout import Layout


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features, labels, and an account of how they were read.

    `X` is a Polars frame, a sparse array or a 2-D array. `y` is an array of classes, lists of
    names, a frame of 0/1 columns, a sparse 0/1 array, or None. `notes` are for the user to see.
    """

    X: Any
    y: Any
    label_names: list[str]
    feature_names: list[str] | None
    layout: Layout
    notes: list[str] = field(default_factory=list)
    row_numbers: np.ndarray | None = None  # as a spreadsheet shows the file; None for 1, 2, 3...

    def __len__(self) -> int:
        return self.X.shape[0]

    @property
    def numbers(self) -> np.ndarray:
        """What to call each row in a result or a message."""
        return np.arange(1, len(self) + 1) if self.row_numbers is None else self.row_numbers

    def take(self, rows: Any) -> "Dataset":
        """The rows picked by row numbers, a mask or a slice."""
        rows = np.arange(len(self))[rows]
        y = self.y
        if isinstance(y, list):
            y = [y[row] for row in rows.tolist()]
        elif y is not None:
            y = y[rows] if isinstance(y, np.ndarray) else y[rows, :]
        return replace(self, X=self.X[rows, :], y=y, row_numbers=self.numbers[rows])
