"""The one objective that every solver of logistic regression is given."""

from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.preprocessing import StandardScaler

ALPHA = 0.03  # centroda's default


class Objective:
    """Σ_i log-loss_i + λ ‖coef‖² / 2, with λ = ALPHA · total variance and a free intercept.

    The loss is multinomial, or binomial for two classes.
    """

    def __init__(self, X: Any, y: np.ndarray) -> None:
        self.X, self.y = X, y
        self.is_binary = y.max() == 1
        self.penalty = ALPHA * float(StandardScaler(with_mean=False).fit(X).var_.sum())

    def __call__(self, coef: np.ndarray, intercept: Any) -> float:
        """`coef` has a row for each class, or one row for two."""
        coef = np.atleast_2d(coef).astype(np.float64)
        scores = self.X @ coef.T.astype(self.X.dtype) + np.ravel(intercept).astype(np.float64)
        if self.is_binary:
            scores = np.column_stack([np.zeros(len(scores)), scores])
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(scores)), self.y]
        return float(losses.sum() + self.penalty * (coef**2).sum() / 2)
