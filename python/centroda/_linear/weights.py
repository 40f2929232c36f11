"""The weights of any linear model."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted


def linear_weights(model: Any) -> NDArray[Any]:
    """A fitted model's `coef_`, or weights given as an array, as dense rows."""
    if hasattr(model, "fit") and not hasattr(model, "coef_"):
        check_is_fitted(model)
        raise TypeError(
            f"This {type(model).__name__} has no coef_. Pass a linear model: of a pipeline its "
            "last step, whose features are the transformed ones, and of a search best_estimator_."
        )
    coef = getattr(model, "coef_", model)
    coef = coef.toarray() if sparse.issparse(coef) else coef
    return check_array(np.atleast_2d(coef), input_name="coef_")
