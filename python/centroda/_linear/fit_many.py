"""Many classifiers on one matrix."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone

from centroda._execution import execution, quiet_execution
from centroda._inputs import read_matrix, read_weights
from centroda._labels import as_labels
from centroda._linear.base import LinearClassifier, Model
from centroda._linear.targets import Target


def fit_many(
    estimator: Model, X: Any, Y: Any, *, sample_weight: ArrayLike | None = None
) -> list[Model]:
    """Fit a copy of `estimator` to each column of Y, sharing the passes over X.

    Each result equals a separate fit, up to rounding, or within `tol` if that fit would work on
    samples. Every column is checked before any is trained. Working memory stays within
    scikit-learn's `working_memory` setting, and the estimator's `verbose` shows one progress bar
    for all. A kernel is computed once, unless each column has its own weights.

    Parameters
    ----------
    estimator : LogisticCDAClassifier, CDAClassifier or KernelCDAClassifier
        It is left as it is.
    X : array, data frame or sparse matrix of shape (n_rows, n_features)
    Y : array, data frame or sparse matrix of shape (n_rows, n_models)
        Each column holds the labels of one model, of two or more classes.
    sample_weight : array of shape (n_rows,) or (n_rows, n_models), optional
        A boolean mask picks each model's rows, and counts give a bootstrap. A label with weight 0
        is ignored, even NaN.

    Returns
    -------
    list of fitted estimators, one for each column

    Examples
    --------
    >>> from centroda import CDAClassifier, fit_many
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> models = fit_many(CDAClassifier(), X, [[0, 5], [0, 7], [1, 5], [1, 7]])
    >>> [int(model.predict([[1, 0]])[0]) for model in models]
    [1, 5]
    """
    if not isinstance(estimator, LinearClassifier):
        raise TypeError(
            "fit_many needs a LogisticCDAClassifier, CDAClassifier or KernelCDAClassifier, not "
            f"{estimator!r}."
        )
    template = clone(estimator)
    options = template._options()
    X = read_matrix(template, X, reset=True, narrow=template._reads_narrow_rows)
    n_rows = X.shape[0]
    names, labels_of = read_columns(Y, "Y", n_rows)
    weights_of = _weight_columns(sample_weight, n_rows, names)

    def read_target(column: int) -> Target:
        try:
            return template._read_target(X, labels_of(column), weights_of(column))
        except ValueError as error:
            raise ValueError(f"Column {names[column]!r} of Y cannot be fitted: {error}") from None

    # The labels and weights of one group of columns are held at a time.
    step = max(1, quiet_execution(template.n_jobs).set_aside()[0] // (12 * n_rows))
    targets = [read_target(column) for column in range(min(step, len(names)))]
    for column in range(step, len(names)):
        read_target(column)

    models = clones(template, len(names))
    with execution(template.n_jobs, template.verbose, f"{len(models)} models") as settings:
        for group, part in settings.set_aside()[1].in_steps(len(models), step):
            targets = targets or [read_target(column) for column in range(len(models))[group]]
            template._train(models[group], X, targets, options, part)
            targets = []
    return models


def clones(template: Model, count: int) -> list[Model]:
    """Copies of an estimator that has read X, with what it saw of the features.

    `clone` costs more than a small fit, and arguments that cannot change may be shared.
    """
    blank = clone(template)
    shareable = all(isinstance(value, str | int | float | None) for value in vars(blank).values())
    models = [copy.copy(blank) if shareable else clone(blank) for _ in range(count)]
    seen = {name: value for name, value in vars(template).items() if name.endswith("_in_")}
    for model in models:
        vars(model).update(seen)
    return models


def read_columns(table: Any, name: str, n_rows: int) -> tuple[Sequence[Any], Callable[[int], Any]]:
    """A table's column names, and a reader of one column that keeps that column's type."""
    is_frame = hasattr(table, "columns")
    if sparse.issparse(table):
        table = table.tocsc()
    elif not is_frame:
        table = as_labels(table)
        table = table[:, None] if table.ndim == 1 else table
    if len(table.shape) != 2 or table.shape[0] != n_rows or table.shape[1] == 0:
        raise ValueError(
            f"{name} has shape {table.shape}, but X has {n_rows} rows. "
            f"{name} needs as many rows, and a column for each model."
        )
    names = list(table.columns) if is_frame else range(table.shape[1])
    if sparse.issparse(table):
        return names, lambda column: table[:, [column]].toarray().ravel()
    by_position = getattr(table, "iloc", table)
    return names, lambda column: np.require(as_labels(by_position[:, column]), None, "C")


def _weight_columns(
    sample_weight: Any, n_rows: int, targets: Sequence[Any]
) -> Callable[[int], Any]:
    if sample_weight is None or np.ndim(sample_weight) < 2:
        shared = read_weights(sample_weight, n_rows)
        return lambda column: shared
    names, column_of = read_columns(sample_weight, "sample_weight", n_rows)
    if len(names) != len(targets):
        raise ValueError(
            f"sample_weight has {len(names)} columns, but Y has {len(targets)}. "
            "Pass one weight for each row, or the shape of Y."
        )
    both_named = isinstance(names, list) and isinstance(targets, list)
    if both_named and names != targets and set(names) == set(targets):
        raise ValueError(
            "sample_weight has the columns of Y in another order. Pass sample_weight[Y.columns]."
        )
    return lambda column: read_weights(column_of(column), n_rows)
