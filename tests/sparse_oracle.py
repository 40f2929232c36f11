"""The elastic net's objective, its optimality conditions, and a slow solver of it."""

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax


def as_doubles(X):
    return (X.toarray() if sparse.issparse(X) else np.asarray(X)).astype(np.float64)


class Problem:
    """For labels from 0. A point has a row for each output, which ends in its intercept."""

    def __init__(self, X, y, model, weights=None):
        self.X, self.y = as_doubles(X), np.asarray(y)
        self.weights = np.ones(len(y)) if weights is None else weights
        self.by_features, self.has_intercept = model.sparsity == "features", model.fit_intercept
        strength = 1 / model.C
        self.l1, self.l2 = strength * model.l1_ratio, strength * (1 - model.l1_ratio)

    @staticmethod
    def point_of(model):
        return np.column_stack([model.coef_, model.intercept_])

    def scores(self, point):
        z = self.X @ point[:, :-1].T + point[:, -1]
        return np.column_stack([0 * z, z]) if len(point) == 1 else z

    def lengths(self, coef):
        return np.linalg.norm(coef, axis=0, keepdims=True) if self.by_features else abs(coef)

    def value(self, point):
        z, coef = self.scores(point), point[:, :-1]
        losses = logsumexp(z - z[np.arange(len(z)), self.y, None], axis=1)
        penalty = self.l2 / 2 * (coef**2).sum() + self.l1 * self.lengths(coef).sum()
        return self.weights @ losses + penalty

    def gradient(self, point):
        """Of all but the L1 term."""
        z = self.scores(point)
        errors = (softmax(z, axis=1) - np.eye(z.shape[1])[self.y]) * self.weights[:, None]
        errors = errors[:, -len(point) :]
        by_coef = errors.T @ self.X + self.l2 * point[:, :-1]
        return np.column_stack([by_coef, errors.sum(axis=0) * self.has_intercept])

    def worst_condition(self, point):
        """How far the optimality conditions are from holding, as a share of the L1 strength."""
        gradient, coef = self.gradient(point), point[:, :-1]
        lengths = self.lengths(coef)
        pulled = gradient[:, :-1] + self.l1 * coef / np.where(lengths > 0, lengths, 1)
        excess = self.lengths(pulled) - self.l1 * (lengths == 0)
        return max(excess.max(), abs(gradient[:, -1]).max()) / self.l1

    def solve(self, n_outputs, n_steps=3000):
        """By accelerated proximal gradient steps, which start afresh whenever they turn round."""
        rows = np.column_stack([self.X, np.ones(len(self.X))]) * np.sqrt(self.weights)[:, None]
        step = 1 / (np.linalg.norm(rows, 2) ** 2 / 2 + self.l2)
        point = ahead = np.zeros((n_outputs, rows.shape[1]))
        since = 0
        for _ in range(n_steps):
            new = ahead - step * self.gradient(ahead)
            lengths = np.maximum(self.lengths(new[:, :-1]), 1e-300)
            new[:, :-1] *= np.maximum(lengths - step * self.l1, 0) / lengths
            since = 0 if np.vdot(ahead - new, new - point) > 0 else since + 1
            point, ahead = new, new + since / (since + 3) * (new - point)
        return point
