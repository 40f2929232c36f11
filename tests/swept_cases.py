"""Data that is large enough to be fitted by sweeps and samples, and its exact optimum."""

import numpy as np
from sklearn.linear_model import LogisticRegression


def tall(n_classes, n_rows=30_000, n_features=64, *, gap=3.0, shares=None, seed=0):
    """Overlapping classes in float32, whose variance falls over the directions."""
    random = np.random.default_rng(seed)
    y = random.choice(n_classes, n_rows, p=shares)
    y[: 3 * n_classes] = np.arange(3 * n_classes) % n_classes
    centroids = random.normal(size=(n_classes, n_features)) * gap / np.sqrt(n_features)
    factors = random.standard_normal((n_rows, n_features), np.float32) + centroids[y]
    rotation = np.linalg.qr(random.normal(size=(n_features, n_features)))[0]
    return np.float32(factors * np.logspace(0, -1, n_features) @ rotation + 1), y


def objective(model, X, y, weights, C):
    """Σ weight · log-loss + ‖W‖² / 2C, from the coefficients alone."""
    coef = model.coef_.astype(np.float64)
    scores = X.astype(np.float64) @ coef.T + model.intercept_
    if len(coef) == 1:
        scores = np.hstack([0 * scores, scores])
    losses = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(y)), y]
    return weights @ losses + (coef**2).sum() / (2 * C)


def least_objective(X, y, weights, C, tol=1e-11):
    X = X.astype(np.float64)
    newton = LogisticRegression(C=C, solver="newton-cg", tol=tol, max_iter=500)
    return objective(newton.fit(X, y, weights), X, y, weights, C)


def assert_near_optimum(model, X, y, weights, least):
    """Within a hundredth, with the true objective and a true bound."""
    reached = objective(model, X, y, weights, model.C)
    assert reached < 1.01 * least
    assert abs(model.objective_ / reached - 1) < 1e-3
    assert model.objective_ - model.gap_ <= least
