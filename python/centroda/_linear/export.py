"""A fitted logistic regression as scikit-learn's own estimators."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import LabelBinarizer


def as_sklearn(model: Any) -> LogisticRegression | OneVsRestClassifier:
    """The result shares no array with the model."""
    coef, intercept = model._lines()
    if not model.multi_label_:
        return _fitted(model, model.classes_, coef, intercept)
    if len(coef) == 1:
        return _fitted(model, np.arange(2), coef, intercept)
    tagger = OneVsRestClassifier(_unfitted(model))
    tagger.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(
        np.eye(2, len(coef), dtype=int)
    )
    tagger.estimators_ = [
        _fitted(model, np.arange(2), coef[[k]], intercept[[k]]) for k in range(len(coef))
    ]
    tagger.classes_ = model.classes_.copy()
    _copy_inputs_seen(model, tagger)
    return tagger


def _unfitted(model: Any) -> LogisticRegression:
    """No C stands for an alpha, whose penalty follows the variance and the scales of X."""
    result = LogisticRegression(
        class_weight=copy.copy(model.class_weight), fit_intercept=model.fit_intercept
    )
    defaults = result.get_params()
    names_penalty = defaults.get("penalty") == "l2"  # before scikit-learn 1.8
    if model.C is not None:
        result.set_params(**({"alpha": 1 / model.C} if "alpha" in defaults else {"C": model.C}))
    if model.l1_ratio > 0:
        result.set_params(
            l1_ratio=model.l1_ratio, **{"penalty": "elasticnet"} if names_penalty else {}
        )
        if defaults["solver"] != "auto":
            result.set_params(solver="saga")
    return result


def _fitted(
    model: Any, classes: NDArray[Any], coef: NDArray[Any], intercept: NDArray[np.float64]
) -> LogisticRegression:
    result = _unfitted(model)
    result.classes_ = classes.copy()
    result.coef_, result.intercept_ = coef.astype(np.float64), intercept.copy()
    result.n_iter_ = np.array(getattr(model, "n_iter_", [0]))
    _copy_inputs_seen(model, result)
    return result


def _copy_inputs_seen(model: Any, result: Any) -> None:
    result.n_features_in_ = model.n_features_in_
    if hasattr(model, "feature_names_in_"):
        result.feature_names_in_ = model.feature_names_in_.copy()
