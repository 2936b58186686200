"""The minimiser of ‖Y − ΦWC‖² + λ‖W‖², with exact leave-one-out for every λ.

With C = U diag(s) Vᵀ, the problem splits by direction: Yvⱼ is ridge-regressed on Φ with the penalty
λ / sⱼ², giving βⱼ, and Wuⱼ = βⱼ / sⱼ. So one decomposition of Φ serves all directions and all λ.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from multilat.linalg.arrays import Array, like, namespace

_NEGLIGIBLE = 1e-12  # of the largest eigenvalue


def label_correlation(truth: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """Pearson's correlation. A label that never varies gets the identity's row and column."""
    joint = ((truth.T * (weights / weights.sum())) @ truth).toarray()
    prevalence = np.diag(joint)
    variance = prevalence * (1 - prevalence)
    deviation = np.where(variance > 1e-12, np.sqrt(np.abs(variance)), np.inf)
    correlation = (joint - np.outer(prevalence, prevalence)) / deviation / deviation[:, None]
    np.fill_diagonal(correlation, 1)
    return correlation


@dataclass(frozen=True)
class CorrelationRidge:
    """Shapes: row_basis (rows, rank); feature_basis (features, rank); rotated (rows, labels)."""

    row_basis: Array
    feature_basis: Array
    spectrum: Array  # Φ's squared singular values
    rotated: Array  # the weighted, centred YV
    svd: tuple[Array, Array, Array]  # of C
    roots: Array  # of the weights, (rows, 1)
    feature_mean: Array
    target_mean: Array

    @classmethod
    def of(
        cls, features: Array, targets: Array, weights: np.ndarray, correlation: np.ndarray
    ) -> "CorrelationRidge":
        """Φ and Y are centred, which gives an intercept. Overwrites the features."""
        xp = namespace(features)
        shares, roots = (
            like(weights / weights.sum(), features),
            like(weights[:, None] ** 0.5, features),
        )
        feature_mean, target_mean = shares @ features, shares @ targets
        features -= feature_mean
        features *= roots
        # The smaller Gram matrix gives the singular vectors several times faster than an SVD.
        tall = features if features.shape[0] >= features.shape[1] else features.T
        spectrum, short = xp.linalg.eigh(tall.T @ tall)
        kept = spectrum > _NEGLIGIBLE * spectrum[-1] + 1e-300
        spectrum, short = spectrum[kept], short[:, kept]
        long = tall @ (short / xp.sqrt(spectrum))
        row_basis, feature_basis = (long, short) if tall is features else (short, long)
        u, s, vt = xp.linalg.svd(like(correlation, features))
        s = s * (s**2 > _NEGLIGIBLE * s[0] ** 2)
        rotated = (targets - target_mean) * roots @ vt.T
        return cls(
            row_basis,
            feature_basis,
            spectrum,
            rotated,
            (u, s, vt),
            roots,
            feature_mean,
            target_mean,
        )

    def weights(self, penalty: float) -> Array:
        """W, shape (features, labels)."""
        u, s, _ = self.svd
        scale = self.spectrum[:, None] ** 0.5 * s / self._denominator(penalty)
        return self.feature_basis @ (scale * (self.row_basis.T @ self.rotated)) @ u.T

    def held_out(self, penalty: float) -> Array:
        """Each row's scores ΦWC, with W and the intercept fitted without that row."""
        xp = namespace(self.rotated)
        _, s, vt = self.svd
        kept = self.spectrum[:, None] * s**2 / self._denominator(penalty)
        residuals = self.rotated - self.row_basis @ (kept * (self.row_basis.T @ self.rotated))
        slack = 1 - self.row_basis**2 @ kept - self.roots**2 / xp.sum(self.roots**2)
        rotated = self.rotated - residuals / xp.clip(slack, 1e-14, None)
        return rotated / self.roots @ vt + self.target_mean

    def _denominator(self, penalty: float) -> Array:
        return self.spectrum[:, None] * self.svd[1] ** 2 + (penalty + 1e-300)
