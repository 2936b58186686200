"""Many small logistic regressions at once, by Newton's method."""

from dataclasses import dataclass

import numpy as np

from multilat.decoding.scores import sigmoid

_MOST_STEPS = 30


@dataclass(frozen=True)
class Logistic:
    """Shapes: features (problems, features, cases); truth and weights ([problems,] cases).

    The coefficients are drawn towards `prior` with `firmness`, and never fall below `least`.
    """

    features: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    prior: np.ndarray
    firmness: np.ndarray
    least: np.ndarray

    def solve(self, tolerance: float) -> np.ndarray:
        """Shape (problems, features). Stops when no step would gain `tolerance` in log loss."""
        best = np.broadcast_to(self.prior, self.features.shape[:2]).astype(np.float64)
        loss, step = np.full(len(best), np.inf), np.zeros_like(best)
        for _ in range(_MOST_STEPS):
            trial = np.maximum(best + step, self.least)
            trial_loss, gradient, hessian = self._expand(trial)
            better = trial_loss <= loss
            best[better], loss[better] = trial[better], trial_loss[better]
            free = (trial > self.least) | (gradient > 0)
            hessian = np.where(free[:, None] & free[..., None], hessian, np.diag(self.firmness))
            newton = np.linalg.solve(hessian, (gradient * free)[..., None])[..., 0]
            step = np.where(better[:, None], newton, step / 4)
            if np.max(np.abs(np.sum(step * gradient * free, axis=1))) < tolerance:
                return np.maximum(best + step, self.least)
        return best

    def held_out_logits(self, coefficients: np.ndarray) -> np.ndarray:
        """Each case's logit as if it had been left out, to first order."""
        logits = self._logits(coefficients)
        chances = sigmoid(logits)
        curvature = self.weights * chances * (1 - chances)
        inverse = np.linalg.inv(self._hessian(curvature)).astype(logits.dtype)
        reach = np.einsum("pfc,pfc->pc", inverse @ self.features, self.features)
        pull = self.weights * (self.truth - chances) * reach
        return logits - pull / np.maximum(1 - curvature * reach, 0.1)

    def _logits(self, coefficients: np.ndarray) -> np.ndarray:
        return (coefficients.astype(self.features.dtype)[:, None] @ self.features)[:, 0]

    def _hessian(self, curvature: np.ndarray) -> np.ndarray:
        # Dot products beat a matrix product when the result is this small.
        data = np.vecdot((self.features * curvature[:, None])[:, None], self.features[:, :, None])
        return data + np.diag(self.firmness)

    def _expand(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The loss, the direction in which it falls, and its curvature."""
        logits, offsets = self._logits(coefficients), coefficients - self.prior
        chances = sigmoid(logits)
        costs = self.weights * ((1 - self.truth) * np.maximum(logits, -80) - np.log(chances))
        loss = costs.sum(axis=1, dtype=np.float64) + offsets**2 @ self.firmness / 2
        gradient = (self.features @ (self.weights * (self.truth - chances))[..., None])[..., 0]
        hessian = self._hessian(self.weights * chances * (1 - chances))
        return loss, gradient - self.firmness * offsets, hessian
