"""The one objective that every solver of logistic regression is given."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.preprocessing import StandardScaler

ALPHA = 0.03  # centroda's default
ROWS_AT_ONCE = 20_000


def blocks(X: Any) -> Iterator[tuple[slice, Any]]:
    """Some rows at a time, as floats."""
    for first in range(0, X.shape[0], ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        yield rows, X[rows].astype(np.result_type(X.dtype, np.float32), copy=False)


def total_variance(X: Any, scales: Any) -> float:
    scaler = StandardScaler(with_mean=False)
    for _, block in blocks(X):
        scaler.partial_fit(block)
    return float((scaler.var_ * scales**2).sum())


class Objective:
    """Σ_i log-loss_i + λ ‖coef‖² / 2, with λ = alpha · total variance and a free intercept.

    The loss is multinomial, or binomial for two classes. Features are multiplied by `scales`.
    """

    def __init__(self, X: Any, y: np.ndarray, alpha: float = ALPHA, scales: Any = 1) -> None:
        self.X, self.y, self.scales = X, y, scales
        self.is_binary = y.max() == 1
        self.penalty = alpha * total_variance(X, scales)

    def __call__(self, coef: np.ndarray, intercept: Any) -> float:
        """`coef` has a row for each class, or one row for two."""
        coef = np.atleast_2d(coef).astype(np.float64)
        loss = 0.0
        for rows, block in blocks(self.X):
            scores = block @ coef.T.astype(block.dtype) + np.ravel(intercept).astype(np.float64)
            if self.is_binary:
                scores = np.column_stack([np.zeros(len(scores)), scores])
            loss += (logsumexp(scores, axis=1) - scores[np.arange(len(scores)), self.y[rows]]).sum()
        return float(loss + self.penalty * ((coef / self.scales) ** 2).sum() / 2)


def margin_objective(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    """The sum over a fitted CDAClassifier's problems, each with sides of equal weight."""
    code, sizes = model.code_.toarray(), np.bincount(y)
    by_side = {sign: sizes @ (code == sign) for sign in (-1, 1)}
    loss = 0.0
    for label, signs in enumerate(code):
        (own,) = signs.nonzero()
        margins = (X[y == label] @ model.coef_[own].T + model.intercept_[own]) * signs[own]
        side = np.where(signs > 0, by_side[1], by_side[-1])
        loss += np.logaddexp(0, -margins).sum(0) @ ((by_side[1] + by_side[-1]) / 2 / side)[own]
    squares = np.square(model.coef_ / model.feature_scales_).sum()
    return float(loss + model.alpha_ * total_variance(X, model.feature_scales_) * squares / 2)
