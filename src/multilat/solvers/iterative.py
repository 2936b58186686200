"""Linear ridge regression on wide sparse rows, by conjugate gradients."""

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import Array, like, namespace
from multilat.linalg.products import sparse_product


def linear_ridge(
    X: sparse.csr_array,
    targets: Array,
    weights: np.ndarray,
    penalty: float,
    steps: int,
    start: Array | None = None,
) -> tuple[Array, Array]:
    """Slopes and intercepts that minimise Σ weight·(target − x·slopes − intercept)² + penalty·slopes².

    A row with weight 0 is held out. Every output takes its own steps, but they share each pass
    over X, which is centred only implicitly so that it stays sparse.

    Shapes: X (rows, features); targets (rows, outputs); slopes and start (features, outputs).
    """
    xp = namespace(targets)
    row_weights, shares = like(weights[:, None], targets), like(weights / weights.sum(), targets)

    def pulled_back(residuals: Array) -> Array:
        return sparse_product(X.T, (residuals - shares @ residuals) * row_weights)

    def dots(left: Array, right: Array) -> Array:
        return xp.einsum("ij,ij->j", left, right)

    # Dividing by the diagonal lets rare features converge as quickly as common ones.
    scale = like(1 / (weights @ X.power(2) + penalty)[:, None] ** 0.5, targets)
    if start is None:
        residual = pulled_back(targets)
        slopes = xp.zeros_like(residual)
    else:
        residual = pulled_back(targets - sparse_product(X, start)) - penalty * start
        slopes = xp.asarray(start, copy=True)
    direction = residual * scale
    size = dots(residual, direction)
    for _ in range(steps):
        change = pulled_back(sparse_product(X, direction))
        change += penalty * direction
        stride = size / (dots(direction, change) + 1e-30)
        slopes += stride * direction
        residual -= stride * change
        scaled = residual * scale
        size, previous = dots(residual, scaled), size
        direction *= size / (previous + 1e-30)
        direction += scaled
    return slopes, shares @ (targets - sparse_product(X, slopes))
