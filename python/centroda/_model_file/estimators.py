"""The entries that every estimator has in a model file."""

from __future__ import annotations

import copy
import inspect
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from centroda._few_shot.open_set import OpenSetClassifier
from centroda._grouped.classifier import GroupedClassifier
from centroda._kernel.cda import KernelCDAClassifier
from centroda._linear.logistic import LogisticCDAClassifier
from centroda._model_file import cda, grouped, incremental, lfda, open_set
from centroda._model_file.classes import label_text
from centroda._model_file.values import Section
from centroda._parameters import seed


def _of_wrapper(blank: Any, entries: Any) -> tuple[Any, Any, Any]:
    """The kind of an estimator that holds another."""
    return (
        blank,
        lambda section, model: entries.write(section, model, write_estimator),
        lambda section, model: entries.read(section, model, read_estimator),
    )


# By the name of a class: the class, and the writer and the reader of its own entries.
_KINDS = cda.KINDS | lfda.KINDS | incremental.KINDS
_KINDS["OpenSetClassifier"] = _of_wrapper(partial(OpenSetClassifier, None), open_set)
_KINDS["GroupedClassifier"] = _of_wrapper(partial(GroupedClassifier, None, None), grouped)


@cache
def _parameter_names(kind: Any) -> list[str]:
    """`get_params` inspects a signature for each model, which costs more than writing it."""
    return sorted(inspect.signature(kind).parameters)


def write_estimator(section: Section, model: Any) -> None:
    name = type(model).__name__
    # centroda.dask's classifier is stored as the ordinary one. Users' subclasses may hold more.
    if name not in _KINDS or not type(model).__module__.startswith("centroda."):
        raise TypeError(
            f"A {name} cannot be stored. A model file holds one of centroda's "
            f"{', '.join(_KINDS)}; save such a step on its own, or use pickle."
        )
    if not hasattr(model, "intercept_"):  # which is far quicker to see
        check_is_fitted(model)
        model = copy.copy(model)  # another thread may add a class meanwhile
    section.put("estimator", name)
    parameters = {name: getattr(model, name) for name in _parameter_names(model.__class__)}
    if isinstance(model, KernelCDAClassifier):  # a loaded model predicts with these
        fitted = model._kernel
        parameters.update(kernel=fitted.function, degree=fitted.degree, coef0=fitted.coef0)
    if isinstance(model, LogisticCDAClassifier):
        parameters = cda.storable_logistic_parameters(model)
    if isinstance(model, OpenSetClassifier):
        parameters = open_set.storable_parameters(model)
    if isinstance(model, GroupedClassifier):
        parameters = grouped.storable_parameters(model)
    for parameter, value in parameters.items():
        if callable(value):
            raise TypeError(
                f"{parameter}={value!r} is a callable, which cannot be stored: a model file holds "
                "no code. Use a kernel's name or 'precomputed', or use pickle."
            )
        if isinstance(value, np.random.RandomState | np.random.Generator):
            value = seed(copy.deepcopy(value))  # what the next fit would draw
        section.put_value(f"parameters.{parameter}", value)
    section.put("n_features", model.n_features_in_, np.int64)
    section.put("feature_names", getattr(model, "feature_names_in_", None))
    section.put("outlier_rows", getattr(model, "outlier_rows_", None), np.int64)
    if hasattr(model, "classes_"):
        section.put_value("classes", model.classes_)
        section.put("class_names", [label_text(label) for label in model.classes_], object)
    _KINDS[name][1](section, model)


def read_estimator(section: Section) -> Any:
    name = section.scalar("estimator", "tx")
    if name not in _KINDS:
        raise ValueError(f"It holds a {name!r}, which this version lacks. Upgrade centroda.")
    estimator, _, read = _KINDS[name]
    model = estimator()
    for parameter in list(vars(model)):
        if section.has_value(f"parameters.{parameter}"):
            setattr(model, parameter, section.value(f"parameters.{parameter}"))
    model.n_features_in_ = section.scalar("n_features", "i8")
    if model.n_features_in_ < 1:
        raise ValueError("Its model has no features.")
    if "feature_names" in section:
        model.feature_names_in_ = section.array("feature_names", "tx", model.n_features_in_)
    if "outlier_rows" in section:
        model.outlier_rows_ = section.array("outlier_rows", "i8", None)
    read(section, model)
    return model
