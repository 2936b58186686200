"""Score matrices, dense or sparse: the few things that are done to both alike."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from multilat.errors import MultilatError

# If sparse, it holds only each row's best labels; the rest are 0.
Scores: TypeAlias = np.ndarray | sparse.csr_array


def as_scores(scores: Any) -> Scores:
    """Scores as a float32 or float64 matrix."""
    try:
        scores = sparse.csr_array(scores) if sparse.issparse(scores) else np.asarray(scores)
        if scores.dtype not in (np.float32, np.float64):
            scores = scores.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise MultilatError(f"scores must be one matrix of numbers ({error}).") from error
    if scores.ndim != 2 or scores.shape[1] == 0:
        raise MultilatError(
            f"scores has shape {scores.shape}. Give one row per row and one column per label, "
            "even for two classes."
        )
    if sparse.issparse(scores) and not scores.has_canonical_format:
        scores = scores.copy()
        scores.sum_duplicates()
    return scores


def refuse_non_finite(scores: Scores, first_row: int) -> None:
    finite = np.isfinite(stored_values(scores))
    if finite.all():
        return
    if isinstance(scores, np.ndarray):
        row = finite.all(axis=1).argmin()
    else:
        row = scores.tocoo().row[finite.argmin()]
    raise MultilatError(f"scores holds NaN or infinity in row {first_row + row}. Replace it.")


def stored_values(scores: Scores) -> np.ndarray:
    return scores if isinstance(scores, np.ndarray) else scores.data


def widen(matrix: Scores, width: int) -> Scores:
    """Append columns of zeros."""
    rows, columns = matrix.shape
    if columns == width:
        return matrix
    if isinstance(matrix, np.ndarray):
        return np.pad(matrix, [(0, 0), (0, width - columns)])
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(rows, width))


def stack(blocks: list[Scores]) -> Scores:
    if len(blocks) == 1:
        return blocks[0]
    if any(map(sparse.issparse, blocks)):
        return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.concatenate(blocks)
