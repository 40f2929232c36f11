"""The entries of GroupedClassifier, and where those of its pooled model go."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone

from centroda._grouped.keys import Keys
from centroda._grouped.models import GroupModels
from centroda._model_file.values import Section, check_indices

_OF_CDA = ("temperature", "tail", "priors", "lean")


def storable_parameters(model: Any) -> dict[str, Any]:
    """A list may mix names and positions, and an entry cannot."""
    by = model.by if isinstance(model.by, str) or not np.iterable(model.by) else list(model.by)
    if isinstance(by, list) and len({isinstance(one, str) for one in by}) > 1:
        by = model._by_names
    return {"by": by, "pooling": model.pooling}


def write(section: Section, model: Any, write_estimator: Callable[[Section, Any], None]) -> None:
    write_estimator(section.inside("pooled/"), model.pooled_)
    section.put("by_names", model._by_names, object)
    section.put("by_places", model._by_places, np.int64)
    section.put("key_names", model._keys.texts())
    for place, column in enumerate(model._keys.columns):
        if column.dtype != object:
            section.put_value(f"keys.{place}", column)
    for name, array in model._models._asdict().items():
        if array.size:
            section.put(f"groups.{name}", array)
    section.put("groups.sizes", model.group_sizes_, np.int64)
    section.put("pooling", model.pooling_, np.float64)
    section.put("poolings", getattr(model, "poolings_", None), np.float64)
    section.put("cv_scores", getattr(model, "cv_scores_", None), np.float64)


def read(section: Section, model: Any, read_estimator: Callable[[Section], Any]) -> None:
    inside = section.inside("pooled/")
    kind = inside.scalar("estimator", "tx")
    if kind not in ("CDAClassifier", "LogisticCDAClassifier") or "multi_label" in inside:
        raise ValueError(f"Its GroupedClassifier holds a {kind!r} that it cannot apply.")
    model.pooled_ = pooled = read_estimator(inside)
    model.estimator, model.classes_ = clone(pooled), pooled.classes_

    n_parts = model.n_features_in_ - pooled.n_features_in_
    places = section.array("by_places", "i8", n_parts)
    check_indices("by_places", places, model.n_features_in_)
    model._by_places = places.tolist()
    model._by_names = section.array("by_names", "tx", n_parts).tolist()
    model._keys = _read_keys(section, n_parts)
    model._models = _read_models(section, len(model._keys), pooled)
    model.group_sizes_ = section.array("groups.sizes", "i8", len(model._keys))
    model.pooling_ = section.scalar("pooling", "f8")
    if "poolings" in section:
        model.poolings_ = section.array("poolings", "f8", None)
        model.cv_scores_ = section.array("cv_scores", "f8", len(model.poolings_))


def _read_keys(section: Section, n_parts: int) -> Keys:
    names = section.array("key_names", "tx", None, n_parts)
    columns = [
        section.value(f"keys.{place}") if f"keys.{place}" in section else names[:, place]
        for place in range(n_parts)
    ]
    if not names.size or any(np.shape(column) != (len(names),) for column in columns):
        raise ValueError("Its entries 'keys.*' do not hold a key for each group.")
    return Keys([np.asarray(column) for column in columns])


def _read_models(section: Section, n_groups: int, pooled: Any) -> GroupModels:
    by_class = (n_groups, len(pooled.classes_))
    shapes = dict(zip(_OF_CDA, [(n_groups,), (n_groups,), by_class, by_class], strict=True))
    of_cda = {
        name: section.array(f"groups.{name}", "f8", *shape)
        if hasattr(pooled, "code_")
        else np.empty(0)
        for name, shape in shapes.items()
    }
    return GroupModels(
        section.array("groups.coef", "f4 f8", n_groups, *pooled.coef_.shape),
        section.array("groups.intercept", "f8", n_groups, len(pooled.coef_)),
        section.array("groups.alpha", "f8", n_groups),
        **of_cda,
    )
