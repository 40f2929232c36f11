"""The diagnostics of LFD-ProtoNet, from the covariances within and between classes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from centroda._inputs import as_matrix
from centroda._labels import encode_labels, read_labels
from centroda._parameters import integer


def covariance_ratio(X: ArrayLike, y: ArrayLike) -> float:
    """tr(P⁺V): the spread within classes over the spread of their means. Lower is better.

    V is the mean of the classes' covariances and P the covariance of the class means; every class
    counts equally. Compare it before and after a projection, and on queries as well as on the
    support: a projection that was fitted to the support flatters it.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Features, or their embedding.
    y : array-like of shape (n_rows,)
        The class of each row.

    Returns
    -------
    float
        Infinity if all the classes have the same mean.

    Examples
    --------
    >>> from centroda.metrics import covariance_ratio
    >>> round(covariance_ratio([[-3.0], [-1.0], [1.0], [3.0]], [0, 0, 1, 1]), 6)
    0.25
    """
    within, between = _covariance_factors(X, y)
    _, spreads, axes = np.linalg.svd(between, full_matrices=False)
    kept = spreads > 1e-10 * np.hypot(spreads[0], np.linalg.norm(within))
    if not kept.any():
        return np.inf
    return float(np.square(within @ axes[kept].T / spreads[kept]).sum())


def few_shot_risk_bound(X: ArrayLike, y: ArrayLike, *, n_shot: int, n_way: int = 2) -> float:
    """An upper bound on the error of the nearest class mean in `n_way`-way, `n_shot`-shot episodes.

    With k shots and two ways, the bound is::

        1 − 4 (tr P)² / [8 (1 + 1/k)² tr(V²) + 16 (1 + 1/k) tr(PV) + 4 (tr P)² + 8 tr(P²)]

    where V is the covariance within classes and P that of the class means, both estimated from X.
    For more ways it is multiplied by ``n_way - 1`` and capped at 1.

    It assumes Gaussian classes with one covariance and Gaussian class means, and it needs many rows
    in each class, whose noise would otherwise pass for spread of the means. It holds only for a
    projection that does not depend on the episode's support set: one fitted to other rows, not
    that of `LFDProtoClassifier`.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Features, or their embedding.
    y : array-like of shape (n_rows,)
        The class of each row.
    n_shot : int
        Support rows for each class of an episode.
    n_way : int, default=2
        Classes in an episode.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from centroda.metrics import few_shot_risk_bound
    >>> X, y = load_digits(return_X_y=True)
    >>> few_shot_risk_bound(X, y, n_shot=5) < few_shot_risk_bound(X, y, n_shot=1)
    True
    """
    inflation = 1 + 1 / integer("n_shot", n_shot, 1)
    rivals = integer("n_way", n_way, 2) - 1
    within, between = _covariance_factors(X, y)
    signal = 4 * np.square(between).sum() ** 2
    if signal == 0:
        return 1.0
    variance = (
        8 * inflation**2 * _trace_of_square(within)
        + 16 * inflation * np.square(within @ between.T).sum()
        + 8 * _trace_of_square(between)
    )
    return float(min(1.0, rivals * variance / (variance + signal)))


def _covariance_factors(
    X: ArrayLike, y: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """W and M with V = WᵀW and P = MᵀM, up to one scale, on which neither diagnostic depends."""
    matrix = as_matrix(X, accept_sparse=False)
    rows = check_array(matrix, dtype=np.float64, copy=True, input_name="X")
    classes, labels = encode_labels(read_labels(y, len(rows)))
    rows -= rows[0].copy()
    rows /= max(rows.max(), -rows.min()) or 1.0
    sizes = np.bincount(labels)
    means = np.zeros((len(classes), rows.shape[1]))
    np.add.at(means, labels, rows)
    means /= sizes[:, None]
    rows -= means[labels]
    rows /= np.sqrt(len(classes) * sizes[labels, None])
    return rows, (means - means.mean(axis=0)) / np.sqrt(len(classes))


def _trace_of_square(factor: NDArray[np.float64]) -> float:
    """tr((FᵀF)²), through the smaller of the two Gram matrices."""
    gram = factor.T @ factor if len(factor) > factor.shape[1] else factor @ factor.T
    return float(np.square(gram).sum())
