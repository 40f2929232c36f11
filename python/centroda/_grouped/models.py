"""The groups' models as stacked arrays."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from centroda._grouped.keys import Places
from centroda._inputs import Matrix


class GroupModels(NamedTuple):
    """The first axis is the groups. Logistic regression has no values in CDA's arrays."""

    coef: NDArray[Any]
    intercept: NDArray[np.float64]
    alpha: NDArray[np.float64]  # NaN for none
    temperature: NDArray[np.float64]
    tail: NDArray[np.float64]
    priors: NDArray[np.float64]
    lean: NDArray[np.float64]

    def apply(
        self, function: Callable[..., Any], X: Matrix, places: Places, like: Any, *rest: Any
    ) -> NDArray[Any]:
        """One of the core's functions by group. `like` is a fitted estimator of the same kind."""
        return function(X, places, self, getattr(like, "code_", None), *rest)

    def estimator(self, group: int, pooled: Any) -> Any:
        """It holds no record of its training."""
        model = clone(pooled)
        for name in ("classes_", "n_features_in_", "feature_names_in_", "multi_label_", "code_"):
            if name in vars(pooled):
                setattr(model, name, copy.copy(getattr(pooled, name)))
        model.coef_, model.intercept_ = self.coef[group].copy(), self.intercept[group].copy()
        model.alpha_ = None if np.isnan(self.alpha[group]) else float(self.alpha[group])
        model.objective_ = model.gap_ = None
        if self.priors.size:
            model.temperature_, model.tail_ = (
                self.temperature[group].item(),
                self.tail[group].item(),
            )
            model.priors_, model.lean_ = self.priors[group].copy(), self.lean[group].copy()
        elif hasattr(pooled, "_feature_deviations"):
            model._feature_deviations = pooled._feature_deviations
        return model


def stacked(flat: dict[str, Any], n_groups: int, n_features: int) -> GroupModels:
    """From the core's result."""
    return GroupModels(
        flat["coef"].reshape(n_groups, -1, n_features),
        flat["intercept"].reshape(n_groups, -1),
        flat["alpha"],
        flat["temperature"],
        flat["tail"],
        flat["priors"].reshape(n_groups, -1),
        flat["lean"].reshape(n_groups, -1),
    )


def alone(model: Any) -> GroupModels:
    """An estimator as the only group."""
    flat = dict.fromkeys(GroupModels._fields, np.empty(0))
    flat.update(coef=model.coef_, intercept=model.intercept_)
    if hasattr(model, "code_"):
        flat.update(temperature=np.array([model.temperature_]), tail=np.array([model.tail_]))
        flat["priors"] = model.priors_
        flat["lean"] = np.zeros_like(model.priors_) if model.lean_ is None else model.lean_
    return stacked(flat, 1, model.n_features_in_)
