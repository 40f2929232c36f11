"""Geometric discriminant analysis: any linear discriminant is CDB0 plus a correction.

CDB0, the centroid discriminant basis, is the line between the classes' centroids. The functions
take two classes. The later in sorted order is the positive one, as in scikit-learn.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, sparse
from sklearn.base import BaseEstimator

from centroda._execution import quiet_execution
from centroda._inputs import Matrix, as_matrix, read_matrix, read_weights
from centroda._kernel.functions import row_blocks
from centroda._labels import encode_labels, read_labels
from centroda._linear.targets import Target
from centroda._linear.weights import linear_weights
from centroda._parameters import Options, number
from centroda._survey import survey

__all__ = ["Decomposition", "cdb0", "decompose", "lda_correction"]

_MOST_FEATURES = 10_000


class Decomposition(NamedTuple):
    """A model's weights w, split as ``scale * w = cdb0 + correction``.

    Attributes
    ----------
    cdb0 : array of shape (n_features,)
        The difference of the centroids.
    correction : array of shape (n_features,)
        Orthogonal to `cdb0`.
    angle : float
        Degrees between w and `cdb0`, from 0 to 180.
    scale : float
        Negative if the angle is over 90, where w points away from the positive class.
    """

    cdb0: NDArray[np.float64]
    correction: NDArray[np.float64]
    angle: float
    scale: float


def cdb0(X: Any, y: ArrayLike, *, sample_weight: ArrayLike | None = None) -> NDArray[np.float64]:
    """CDB0 at its full length: Δ, the positive class's centroid minus the negative one's.

    It is in the units of X. `CDAClassifier(max_iter=0, standardize=False)` has the same direction.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_rows, n_features)
    y : array of shape (n_rows,)
        Labels of two classes.
    sample_weight : array of shape (n_rows,), optional
        A weight of 2 is as two copies of the row, and 0 drops it.

    Returns
    -------
    array of shape (n_features,)

    Examples
    --------
    >>> from centroda import gda
    >>> gda.cdb0([[0, 0], [2, 0], [3, 1], [5, 1]], [0, 0, 1, 1]).tolist()
    [3.0, 1.0]
    """
    X = as_matrix(X)
    _, (negative, positive) = _read_sides(X, y, sample_weight)
    return _centroid(X, positive) - _centroid(X, negative)


def lda_correction(
    X: Any, y: ArrayLike, *, ridge: float = 1e-6, sample_weight: ArrayLike | None = None
) -> NDArray[np.float64]:
    """The matrix C for which LDA's direction is Δ + CΔ, where Δ is `cdb0`.

    C = S⁻¹ / (S⁻¹)₁₁ − I, where S is the sum of the two classes' covariances, so the classes count
    equally. It vanishes when the features are uncorrelated and have one variance.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_rows, n_features)
        At most 10,000 features, since C is dense.
    y : array of shape (n_rows,)
        Labels of two classes.
    ridge : float, default=1e-6
        This share of the mean of S's diagonal is added to it, since S is often singular. It swamps
        a feature of much smaller variance: standardise mixed units first, or pass 0.
    sample_weight : array of shape (n_rows,), optional

    Returns
    -------
    array of shape (n_features, n_features)

    Examples
    --------
    >>> from centroda import gda
    >>> X = [[0, 0], [2, 0], [0, 1], [2, 1], [4, 4], [6, 4], [4, 5], [6, 5]]
    >>> gda.lda_correction(X, [0, 0, 0, 0, 1, 1, 1, 1]).diagonal().round(3).tolist()
    [0.0, 3.0]
    """
    ridge = number("ridge", ridge, allow_zero=True)
    X = as_matrix(X)
    width = X.shape[1]
    if width > _MOST_FEATURES:
        raise ValueError(
            f"The correction matrix of {width} features would take {8 * width**2 / 2**30:.1f} GiB, "
            f"and the limit is {_MOST_FEATURES} features. Keep fewer, or fit a linear model and "
            "pass it to decompose."
        )
    scatter = np.zeros((width, width))
    for weights in _read_sides(X, y, sample_weight)[1]:
        _add_covariance(scatter, X, weights)
    if not scatter.any():  # the ridge is all there is, and it favours no direction
        return scatter
    diagonal = np.diag_indices(width)
    scatter[diagonal] += ridge * scatter.trace() / width
    correction = _inverse(scatter, ridge)
    correction /= correction[0, 0]
    correction[diagonal] -= 1
    return correction


def decompose(
    model: Any, X: Any, y: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> Decomposition:
    """Split a binary linear model into CDB0 and a correction that is orthogonal to it.

    Parameters
    ----------
    model : fitted classifier, or array of shape (n_features,)
        Anything with one row of `coef_`, such as `CDAClassifier`, `LogisticRegression` or
        `LinearSVC`; or the weights themselves.
    X : array, data frame or sparse matrix of shape (n_rows, n_features)
        Rows in the units that the model takes, usually its training rows.
    y : array of shape (n_rows,)
        Labels of the model's two classes.
    sample_weight : array of shape (n_rows,), optional

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> from centroda import gda
    >>> parts = gda.decompose([1, 1], [[0, 0], [2, 0]], ["a", "b"])
    >>> parts.cdb0.tolist(), parts.correction.round(6).tolist(), round(parts.angle)
    ([2.0, 0.0], [0.0, 2.0], 45)
    """
    coef = linear_weights(model)
    X = read_matrix(model, X, reset=False) if isinstance(model, BaseEstimator) else as_matrix(X)
    if coef.shape != (1, X.shape[1]):
        raise ValueError(
            f"The model's weights have shape {coef.shape}, but one row of {X.shape[1]} features is "
            "needed. For several classes, pass one row of coef_ with the rows of its two sides."
        )
    classes, (negative, positive) = _read_sides(X, y, sample_weight)
    known = np.asarray(getattr(model, "classes_", classes)).tolist()
    if known != classes.tolist():
        raise ValueError(
            f"y has the classes {classes.tolist()}, but the model has {known}. Pass the labels "
            "that it was fitted to."
        )
    w = coef[0].astype(np.float64)
    if hasattr(model, "code_") and model.code_.toarray()[1, 0] < 0:
        w = -w  # a custom code made the first class positive
    delta = _centroid(X, positive) - _centroid(X, negative)
    length = linalg.norm(delta)
    if length == 0:
        raise ValueError("The two classes have the same centroid, so there is no CDB0 to correct.")
    unit = delta / length
    along = w @ unit
    if along == 0:
        raise ValueError(
            "The weights are zero or orthogonal to CDB0, so no multiple of them is CDB0 plus a "
            "correction. Check that the model was fitted to these classes."
        )
    across = w - along * unit
    angle = np.degrees(np.arctan2(linalg.norm(across), along))
    return Decomposition(delta, across * (length / along), float(angle), float(length / along))


def _read_sides(
    X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[NDArray[Any], list[NDArray[np.float64]]]:
    """The two classes, and for each the weights of all rows: 0 outside it."""
    weights = read_weights(sample_weight, X.shape[0])
    classes, labels = encode_labels(read_labels(y, X.shape[0]), weights)
    if len(classes) != 2:
        raise ValueError(
            f"y has {len(classes)} classes, but the geometry is that of two. Keep the rows of one "
            "pair, or pass y == label for one class against the rest."
        )
    return classes, [np.where(labels == k, 1.0 if weights is None else weights, 0) for k in (0, 1)]


def _centroid(X: Matrix, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    one_class = Target(np.zeros(1), np.zeros(X.shape[0], np.int32), weights, None)
    options: Options = {"standardize": "never", "outliers": "keep"}
    return survey(X, one_class, options, quiet_execution(None)).mean


def _add_covariance(total: NDArray[np.float64], X: Matrix, weights: NDArray[np.float64]) -> None:
    centroid, rows = _centroid(X, weights), np.flatnonzero(weights)
    roots = np.sqrt(weights[rows] / weights.sum())
    for block in row_blocks(len(rows), X.shape[1]):
        part = X[rows[block]]
        part = ((part.toarray() if sparse.issparse(part) else part) - centroid) * roots[block, None]
        total += part.T @ part


def _inverse(scatter: NDArray[np.float64], ridge: float) -> NDArray[np.float64]:
    # A pivot is the variance that earlier features leave unexplained; rounding can keep it above 0.
    floor = 1e-12 * scatter.diagonal()
    factor, failed = linalg.lapack.dpotrf(scatter.T, overwrite_a=True)
    if failed or (factor.diagonal() ** 2 <= floor).any():
        raise ValueError(
            f"The classes' covariance is singular at ridge={ridge}: some features are constant or "
            "collinear within the classes. Pass a larger ridge."
        )
    identity = np.eye(len(factor), order="F")
    return linalg.cho_solve((factor, False), identity, overwrite_b=True)
