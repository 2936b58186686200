"""The fitted function that every closed-form solver returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import HOST, Array, Matrix, like, namespace, on_device
from multilat.linalg.distances import Points, mean_squared_distance
from multilat.linalg.products import times, times_sparse


@dataclass(frozen=True)
class Kernel:
    """A function of the distance d: d itself, exp(−d / width) or exp(−d² / width²)."""

    shape: Literal["distance", "laplace", "gauss"]
    width: float = 1.0

    def __call__(self, squares: Array) -> Array:
        xp = namespace(squares)
        if self.shape == "distance":
            return xp.sqrt(squares)
        if self.shape == "laplace":
            exponent = xp.sqrt(squares) * (-1 / self.width)
        else:
            exponent = squares * (-1 / self.width**2)
        # Products of tinier values would be subnormal, which processors handle very slowly.
        return xp.exp(xp.clip(exponent, -25, None))


@dataclass(frozen=True)
class Basis:
    """Features that compare a row with each of a set of reference rows."""

    references: Matrix
    kernel: Kernel
    device: str = field(default=HOST, metadata={"saved": False})

    @cached_property
    def points(self) -> Points:
        return Points(self.references, self.device)

    def __getstate__(self) -> dict[str, Any]:
        """The points are as large as the references, and quick to lay out again."""
        return {name: value for name, value in vars(self).items() if name != "points"}

    def __call__(self, rows: Matrix) -> Array:
        return self.points.table(rows, self.kernel)


@dataclass(frozen=True)
class Regression:
    """outputs = intercept + basis(rows) @ coefficients + rows[:, columns] @ slopes.

    Either product may be absent. Shapes: intercept (outputs,); coefficients (references, outputs);
    slopes (columns, outputs), sparse where only the largest were kept.
    """

    intercept: Array
    basis: Basis | None = None
    coefficients: Array | None = None
    columns: np.ndarray | None = None  # None: all of them
    slopes: Array | sparse.csr_array | None = None

    def __call__(self, rows: Matrix) -> Array:
        outputs = self.intercept
        if self.basis is not None:
            features, (level, outputs) = self.basis(rows), self._centring
            if level:
                features -= level
            outputs = features @ self.coefficients + outputs
        if self.slopes is not None:
            rows = rows if self.columns is None else rows[:, self.columns]
            if sparse.issparse(self.slopes):
                return like(times_sparse(rows, self.slopes), outputs) + outputs
            return times(rows, self.slopes) + outputs
        return outputs

    @cached_property
    def _centring(self) -> tuple[float, Array]:
        """A level to take off the basis, and the intercept that makes up for it.

        Kernels lie close together and their terms nearly cancel. Summed as they are in float32,
        they would move a probability by 3e-4 with the order of the sum, and so with the batch.
        """
        basis, xp = self.basis, namespace(self.intercept)
        if basis is None or self.intercept.dtype != xp.float32:
            return 0.0, self.intercept
        level = float(np.float32(basis.kernel(np.array(mean_squared_distance(basis.references)))))
        total = xp.sum(self.coefficients, axis=0, dtype=xp.float64)
        return level, like(self.intercept + level * total, self.intercept)

    @property
    def row_bytes(self) -> int:
        """The working memory that one row takes in `__call__`."""
        references = 0 if self.basis is None else self.basis.references.shape[0]
        return (references + self.intercept.shape[0]) * self.intercept.itemsize

    def on(self, device: str) -> "Regression":
        def moved(array: Array) -> Array:
            return array if array is None or sparse.issparse(array) else on_device(array, device)

        stays = self.basis is None or self.basis.device == device
        return replace(
            self,
            intercept=moved(self.intercept),
            basis=self.basis if stays else replace(self.basis, device=device),  # type: ignore[type-var]
            coefficients=moved(self.coefficients),
            slopes=moved(self.slopes),
        )
