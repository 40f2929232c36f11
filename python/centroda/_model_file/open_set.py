"""The entries of OpenSetClassifier, and where those of its estimator go."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from centroda._few_shot.class_centres import ClassCentres
from centroda._few_shot.open_set import OpenSetClassifier
from centroda._grouped.classifier import GroupedClassifier
from centroda._model_file.values import Section


def storable_parameters(model: Any) -> dict[str, Any]:
    parameters: dict[str, Any] = model.get_params(deep=False)
    del parameters["estimator"]
    if not isinstance(model.cv, Integral):  # splits belong to the training rows
        del parameters["cv"]
    if not (isinstance(model.unknown_label, str) and model.unknown_label == "auto"):
        del parameters["unknown_label"]  # it is `unknown_label_`
    return parameters


def write(section: Section, model: Any, write_estimator: Callable[[Section, Any], None]) -> None:
    if isinstance(model.estimator_, OpenSetClassifier):
        raise TypeError("An OpenSetClassifier inside another cannot be stored. Use pickle.")
    if isinstance(model.estimator_, GroupedClassifier):
        raise TypeError("A GroupedClassifier inside another model cannot be stored. Use pickle.")
    write_estimator(section.inside("wrapped/"), model.estimator_)
    section.put("threshold", model.threshold_, np.float64)
    section.put_value("unknown_label", _as_array(model.unknown_label_))
    for name, array in model._centres._asdict().items():
        section.put(f"centres.{name}", array, np.float64)


def read(section: Section, model: Any, read_estimator: Callable[[Section], Any]) -> None:
    if section.inside("wrapped/").scalar("estimator", "tx") == "OpenSetClassifier":
        raise ValueError("It holds an OpenSetClassifier inside another.")
    model.estimator_, n_features = read_estimator(section.inside("wrapped/")), model.n_features_in_
    if not is_classifier(model.estimator_):
        raise ValueError("Its OpenSetClassifier holds no classifier.")
    model.estimator, model.classes_ = clone(model.estimator_), model.estimator_.classes_
    model.threshold_ = section.scalar("threshold", "f8")
    label = section.value("unknown_label")
    if label is not None and np.shape(label) != (1,):
        raise ValueError("Its entry 'unknown_label' does not hold one label.")
    if label is not None:
        label = label[0] if label.dtype.kind in "Mm" else label.item()
    model.unknown_label_ = label
    if not section.has_value("parameters.unknown_label"):
        model.unknown_label = label
    model._centres = ClassCentres(
        section.array("centres.origin", "f8", n_features),
        section.array("centres.scales", "f8", n_features),
        section.array("centres.points", "f8", len(model.classes_), n_features),
    )


def _as_array(label: Any) -> Any:
    """An array of one label keeps bytes and dates, which a stored scalar cannot be."""
    return None if label is None else np.array([label])
