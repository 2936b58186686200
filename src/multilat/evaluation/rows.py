"""Rows of a list, array, sparse matrix, series or data frame."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from multilat.errors import MultilatError


def take_rows(data: Any, rows: np.ndarray) -> Any:
    """By position."""
    if sparse.issparse(data):
        return data.tocsr()[rows]
    if hasattr(data, "iloc"):
        return data.take(rows)
    table = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if table is not data:
        return table[rows].to_native()
    return data[rows] if hasattr(data, "shape") else [data[row] for row in rows.tolist()]


def check_lengths(*arrays: Any) -> None:
    given = [array for array in arrays if array is not None]
    lengths = [array.shape[0] if hasattr(array, "shape") else len(array) for array in given]
    if len(set(lengths)) > 1:
        raise MultilatError(
            f"The inputs differ in length: {min(lengths):,} and {max(lengths):,} rows. "
            "Give each the same rows."
        )
