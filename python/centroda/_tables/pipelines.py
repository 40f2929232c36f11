"""A model and the encoding of its table, as one pipeline and apart again."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from centroda._tables.encoder import TableEncoder
from centroda._tables.encoding import TableEncoding, takes_sparse


def of_features(model: Any) -> Any:
    """The estimator that knows a model's features. A grouped model's columns include its key."""
    return getattr(model, "pooled_", model)


def with_feature_names(model: Any, names: Sequence[str] | None) -> Any:
    """A shallow copy whose features have these names, or none."""
    model = copy.copy(model)
    if hasattr(model, "pooled_"):
        model.pooled_ = with_feature_names(model.pooled_, names)
        names = names and [*names, *model._by_names]
    vars(model).pop("feature_names_in_", None)
    if names is not None:
        model.feature_names_in_ = np.array(names, object)
    return model


def as_pipeline(model: Any, label_name: str | None, encoding: TableEncoding) -> Pipeline:
    """The encoder hands on a matrix, so it holds the features' names in place of the estimator."""
    by = getattr(model, "_by_names", [])
    encoder = TableEncoder(
        encoding.columns,
        categorical=[*encoding.categories],
        fill_missing=encoding.fill is not None,
        by=by,
        label=label_name,
        has_header=hasattr(model, "feature_names_in_"),
        accept_sparse=takes_sparse(model),
    )
    encoder._keep(copy.deepcopy(encoding), model._keys.texts().T if by else ())
    return Pipeline([("table", encoder), ("model", with_feature_names(model, None))])


def parts_of(model: Any) -> tuple[Any, str | None, TableEncoding | None]:
    """What `as_pipeline` was given. Any other model has no label's name and no encoding."""
    if type(model) is not Pipeline or len(model) != 2 or type(model[0]) is not TableEncoder:
        return model, None, None
    encoder, estimator = model[0], model[1]
    encoding = encoder._encoding()
    check_is_fitted(estimator)
    names, width = encoding.feature_names(), of_features(estimator).n_features_in_
    if len(names) != width:
        raise ValueError(
            f"The pipeline's first step gives {len(names)} features, but its estimator has "
            f"{width}. Fit them together."
        )
    named = with_feature_names(estimator, names if encoder.has_header else None)
    return named, encoder.label, encoding
