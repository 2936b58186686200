"""The MLM written plainly from its definition: the oracle for tests and the peer for benchmarks."""

import numpy as np
from scipy.spatial.distance import cdist

POWERS = 2 ** (np.arange(81) / 10)


def ranks(scores):
    """1 for each row's best label. Ties go by label order."""
    return np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1) + 1


def ranking_loss_and_lrap(truth, scores):
    """As in the multi-label literature: rows with no labels or all labels are skipped."""
    sizes = truth.sum(axis=1)
    kept = (sizes > 0) & (sizes < truth.shape[1])
    order = np.argsort(-scores[kept], axis=1, kind="stable")
    ranked, sizes = np.take_along_axis(truth[kept], order, axis=1), sizes[kept]
    false_above = np.cumsum(1 - ranked, axis=1)
    loss = (ranked * false_above).sum(axis=1) / (sizes * (truth.shape[1] - sizes))
    precision = np.cumsum(ranked, axis=1) / np.arange(1, truth.shape[1] + 1)
    return loss.mean(), ((ranked * precision).sum(axis=1) / sizes).mean()


def distances(a, b):
    """By a matrix product, as anyone who wants speed from NumPy would, with exact zeros."""
    squares = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    return np.sqrt(np.where(squares < 1e-11, 0, squares))


class DirectMLM:
    def fit(self, X, Y, alpha=None, references=None):
        self.Y = Y = Y.astype(float)
        self.low, self.span = X.min(axis=0), np.ptp(X, axis=0)
        X = self.scale(X)
        self.references = np.unique(X, axis=0) if references is None else references
        D, delta = distances(X, self.references), distances(Y, Y)
        between = distances(self.references, self.references)
        pairs = between[np.triu_indices(len(between), 1)]
        self.alpha = np.quantile(pairs, 0.001, method="hazen") if alpha is None else alpha
        self.solver = np.linalg.pinv(D.T @ D + self.alpha * np.eye(D.shape[1])) @ D.T
        self.B, H = self.solver @ delta, D @ self.solver
        leverage = np.diag(H)[:, None]
        self.held_out = held_out = (H @ delta - leverage * delta) / (1 - leverage)
        self.losses = [
            ranking_loss_and_lrap(Y, self.weighted_mean(held_out, power))[0] for power in POWERS
        ]
        self.power = POWERS[np.argmin(self.losses)]
        scores = np.sort(self.weighted_mean(held_out, self.power).ravel())[::-1]
        self.threshold = scores[int(Y.sum()) - 1 : int(Y.sum()) + 1].mean()
        return self

    def scale(self, X):
        return np.where(
            self.span > 0, (X - self.low) / np.where(self.span, self.span, 1), self.low != X
        )

    def features(self, X):
        return distances(self.scale(X), self.references)

    def weighted_mean(self, estimates, power):
        sizes = np.maximum(np.abs(estimates), 1e-300)
        weights = (sizes.min(axis=1, keepdims=True) / sizes) ** power
        return weights @ self.Y / weights.sum(axis=1, keepdims=True)

    def scores(self, X):
        return self.weighted_mean(self.features(X) @ self.B, self.power)

    def nearest(self, X):
        # Equal label sets must tie, whatever the rounding of their columns.
        return self.Y[np.argmin((self.features(X) @ self.B).round(9), axis=1)]

    def least_squares(self, X):
        located = []
        for estimate, anchor in zip(self.features(X) @ self.B, self.nearest(X), strict=True):
            g = ((self.Y**2).sum(axis=1) - estimate**2) / 2
            at_anchor = g[cdist(self.Y, [anchor]).argmin()]
            located.append(np.linalg.lstsq(self.Y - anchor, g - at_anchor)[0])
        return np.array(located)

    def per_label(self, X):
        hat = self.features(X) @ self.solver
        located = np.empty((len(X), self.Y.shape[1]))
        z = np.polynomial.Polynomial([0, 1])
        for (row, label), a in np.ndenumerate(hat @ self.Y):
            b, f = hat[row].sum() - a, self.Y[:, label].mean()
            cost = (1 - f) * (z**2 - a**2) ** 2 + f * ((z - 1) ** 2 - b**2) ** 2
            turns = cost.deriv().roots().real
            located[row, label] = turns[cost(turns).argmin()]
        return located
