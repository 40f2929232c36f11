"""scikit-learn's objective and its meaning of `tol`, as a request to the core."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning

from centroda import _core, _warnings
from centroda._execution import quiet_execution
from centroda._inputs import as_matrix, read_weights
from centroda._linear.targets import Request, Target


class NotServed(Exception):
    """The call is left to scikit-learn."""


class Problem:
    """A point has a row for each output: its coefficients, and then any intercept.

    With an `intercept_scaling` the intercept is, as in liblinear, the penalised coefficient of one
    more feature that has this value.
    """

    def __init__(
        self,
        X: Any,
        labels: NDArray[np.intp],
        weights: Any,
        class_weights: NDArray[np.float64],
        *,
        l1_ratio: float,
        fit_intercept: bool,
        intercept_scaling: float | None,
        tol: float,
        max_iter: int,
    ) -> None:
        self.n_classes, self._is_liblinear = len(class_weights), intercept_scaling is not None
        self._dtype = np.float64 if self._is_liblinear else X.dtype
        self._scaling = intercept_scaling if fit_intercept else None
        self._has_intercept = fit_intercept and self._scaling is None
        self._labels, self._l1_ratio = labels.astype(np.int32), float(l1_ratio)
        self._tol, self._max_iter = float(tol), min(int(max_iter), 2**31 - 1)
        if self._scaling is not None:
            column = np.full((X.shape[0], 1), self._scaling, X.dtype)
            X = sparse.hstack([X, column], "csr") if sparse.issparse(X) else np.hstack([X, column])
        try:
            self._X, self._weights = as_matrix(X), read_weights(weights, X.shape[0])
            if (class_weights != 1).any():
                given = 1 if self._weights is None else self._weights
                self._weights = read_weights(class_weights[labels] * given, X.shape[0])
        except ValueError:
            raise NotServed from None
        self._totals = np.bincount(labels, self._weights, self.n_classes)
        # Only an intercept can rule a class out for every row.
        if not (self._has_intercept or self._totals.all()):
            raise NotServed

    @staticmethod
    def check_container(X: Any, *vectors: Any) -> None:
        """Arrays of other libraries stay on their device."""
        on_device = [hasattr(v, "__dlpack__") and not isinstance(v, np.ndarray) for v in vectors]
        if not (isinstance(X, np.ndarray) or sparse.issparse(X)) or any(on_device):
            raise NotServed

    def solve(self, Cs: NDArray[np.float64], start: Any) -> tuple[NDArray[Any], NDArray[np.int32]]:
        """A point for each C, and its iterations."""
        if Cs.ndim != 1 or not Cs.size or (self._is_liblinear and np.isinf(Cs).any()):
            raise NotServed
        rising, places = np.unique(Cs, return_inverse=True)
        options = {
            "model": "logistic",
            "standardize": "never",
            "l1_ratio": self._l1_ratio,
            "fit_intercept": self._has_intercept,
            "tol": self._core_tol(rising[0]),
            "max_iter": self._max_iter,
        }
        classes, factors = np.arange(self.n_classes), np.sign(self._totals).tolist()
        target = Target(classes, self._labels, self._weights, None, factors, self._start(start))
        try:
            results = _core.fit(
                self._X, Request(options, [target], Cs=rising.tolist()), quiet_execution(None)
            )
        except ValueError:  # scikit-learn may solve it, or else says why not in its own words
            raise NotServed from None
        if any(
            result["unfinished"] and not self._meets_tol(result, C)
            for result, C in zip(results, rising, strict=True)
        ):
            _warnings.warn(
                f"The solver failed to converge within max_iter={self._max_iter} iterations. "
                "Increase the number of iterations, scale the data or strengthen the penalty.",
                ConvergenceWarning,
            )
        points = np.array([self._point(results[place]) for place in places], self._dtype)
        n_iter = [min(self._max_iter, results[place]["n_iter"][0]) for place in places]
        return points, np.array(n_iter, np.int32)

    def _core_tol(self, C: float) -> float:
        """scikit-learn stops once no slope of the mean loss is above `tol`.

        With U unknowns and a curvature of h, that leaves up to U tol² / 2h to gain, where the
        core's bound may leave 100 times its own tol. The penalty gives an h of 1 / (C · weight).
        Under a weak one the rows give at least about that of C = 1.
        """
        n_unknowns = self._X.shape[1] * (1 if self.n_classes == 2 else self.n_classes)
        flatness = max(1, min(C, 1) * self._totals.sum())
        return min(3 * self._tol, self._tol**2 * n_unknowns * flatness / 200)

    def _start(self, point: Any) -> Any:
        if point is None or self._is_liblinear:
            return None
        point, width = np.array(point, np.float64, ndmin=2), self._X.shape[1]
        if point.shape[1:] != (width + self._has_intercept,):
            raise NotServed
        intercept = point[:, -1].copy() if self._has_intercept else np.zeros(len(point))
        return np.ascontiguousarray(point[:, :width]), intercept

    def _point(self, result: dict[str, Any]) -> NDArray[Any]:
        coef = result["coef"]
        if self._scaling is not None:
            coef[:, -1] *= self._scaling
        return np.column_stack([coef, result["intercept"]]) if self._has_intercept else coef

    def _meets_tol(self, result: dict[str, Any], C: float) -> bool:
        """By scikit-learn's test, which a fit may pass before the core's bound shows anything."""
        coef = result["coef"]
        scores = self._X @ coef.T + result["intercept"]
        errors = expit(scores) if len(coef) == 1 else softmax(scores, axis=1)
        errors -= self._labels[:, None] == np.arange(self.n_classes)[-len(coef) :]
        if self._weights is not None:
            errors *= self._weights[:, None]
        slopes = (self._X.T @ errors.astype(coef.dtype)).T + (1 - self._l1_ratio) / C * coef
        l1 = self._l1_ratio / C
        worst = (abs(slopes + l1 * np.sign(coef)) - l1 * (coef == 0)).max()
        worst = max(worst, abs(errors.sum(axis=0)).max() * self._has_intercept)
        return bool(worst <= self._tol * self._totals.sum())
