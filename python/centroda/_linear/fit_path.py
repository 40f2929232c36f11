"""Logistic regression at one penalty after another."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from centroda import _core
from centroda import _parameters as parameters
from centroda._linear.fit_many import clones
from centroda._linear.label_tables import LabelTable
from centroda._linear.logistic import LogisticCDAClassifier, read_C
from centroda._linear.targets import Request


def fit_path(
    estimator: LogisticCDAClassifier,
    X: Any,
    y: Any,
    *,
    alphas: ArrayLike | None = None,
    Cs: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> list[LogisticCDAClassifier]:
    """Fit a copy of `estimator` at each penalty, starting each fit from the one before.

    That costs far less than separate fits, and gives the same models within `tol`. Each is a whole
    estimator, so the best on a validation set needs no refit.

    By default there are 30 penalties, evenly spaced in their logarithm. With an `l1_ratio` above 0
    they run from the least one that sets every coefficient to zero down to a thousandth of it, or
    to a hundredth if X has more features than rows, times `l1_ratio`. Otherwise `alpha` runs from
    30 to 0.003. They are values of `C` if the estimator has one, and else of `alpha`.

    Parameters
    ----------
    estimator : LogisticCDAClassifier
        It is left as it is. Its own penalty is replaced. That of `centroda.dask` takes Dask rows.
    X : array, data frame or sparse matrix of shape (n_rows, n_features)
    y : array of shape (n_rows,), or array or sparse matrix of shape (n_rows, n_labels)
    alphas : list of floats, optional
        Values of `alpha`, in any order. The fits go from the strongest penalty to the weakest.
    Cs : list of floats, optional
        Values of `C`, in place of `alphas`.
    sample_weight : array of shape (n_rows,), optional

    Returns
    -------
    list of LogisticCDAClassifier
        One for each penalty, in the order given. Each has that penalty as its `alpha` or `C`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from centroda import LogisticCDAClassifier, fit_path
    >>> lasso = LogisticCDAClassifier(l1_ratio=1, sparsity="features", standardize=True)
    >>> models = fit_path(lasso, *load_wine(return_X_y=True))
    >>> [int(model.coef_.any(axis=0).sum()) for model in models[:3]]
    [0, 5, 5]
    """
    if not isinstance(estimator, LogisticCDAClassifier):
        raise TypeError(f"fit_path needs a LogisticCDAClassifier, not {estimator!r}.")
    if alphas is not None and Cs is not None:
        raise ValueError("C replaces alpha, so a path cannot have both alphas and Cs. Pass one.")
    by_C = Cs is not None or (alphas is None and estimator.C is not None)
    given = _read_penalties("Cs" if by_C else "alphas", Cs if by_C else alphas)
    strongest_first = sorted(set(given), reverse=not by_C)

    template = clone(estimator)
    template.C = 1.0 if by_C else None
    if template._searches():
        template.alpha = LogisticCDAClassifier().alpha
    options = template._options()
    with template._reading(X, y, sample_weight) as (rows, task, settings):
        is_table = isinstance(task, LabelTable)
        targets = template._targets(rows, task, None)
        request = Request(options, targets, is_table=is_table, finds_path=not given)
        request = (
            request._replace(Cs=strongest_first)
            if by_C
            else request._replace(alphas=strongest_first)
        )
        results = _core.fit(rows, request, settings)

    n_steps = len(results) // len(targets)
    step_of = {penalty: step for step, penalty in enumerate(strongest_first)}
    models = clones(template, len(given) or n_steps)
    name = "C" if by_C else "alpha"
    for place, model in enumerate(models):
        own = results[step_of[given[place]] if given else place :: n_steps]
        if given and given.index(given[place]) < place:
            own = copy.deepcopy(own)
        setattr(model, name, given[place] if given else own[0][name])
        model._adopt(own, task.classes, is_table)
    models[0]._warn_of_constant_labels(results[::n_steps])
    return models


def _read_penalties(name: str, values: Any) -> list[float]:
    """None gives none."""
    if values is None:
        return []
    if np.ndim(values) != 1 or not len(values):
        raise ValueError(f"{name}={values!r} must be a list of one or more penalties, or None.")
    if name == "Cs":
        return [read_C(name, value) for value in values]
    return [parameters.number(name, value, allow_zero=False) for value in values]
