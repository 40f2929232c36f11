"""The entries of LFDA and of the prototype classifiers."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from sklearn import config_context

from centroda._few_shot.lfda import LFDA
from centroda._few_shot.proto import LFDProtoClassifier
from centroda._model_file.classes import read_classes
from centroda._model_file.values import Section, check_offsets

_FRAME_LIBRARIES = ("pandas", "polars")


def _write_lfda(section: Section, model: Any) -> None:
    section.put("mean", model.mean_, np.float64)
    section.put("components", model.components_, np.float64)
    section.put("eigenvalues", model.eigenvalues_, np.float64)
    section.put("feature_scales", getattr(model, "feature_scales_", None), np.float64)
    section.put("output", _frame_library(model))


def _frame_library(model: Any) -> str | None:
    """What `set_output` chose. scikit-learn has no public getter, so transform one row."""
    probe = copy.copy(model)
    vars(probe).pop("feature_names_in_", None)
    with config_context(transform_output="default"):
        library = type(probe.transform(model.mean_[None])).__module__.partition(".")[0]
    return library if library in _FRAME_LIBRARIES else None


def _read_lfda(section: Section, model: Any) -> None:
    model.mean_ = section.array("mean", "f8", model.n_features_in_)
    model.components_ = section.array("components", "f8", None, model.n_features_in_)
    model.eigenvalues_ = section.array("eigenvalues", "f8", len(model.components_))
    _read_feature_scales(section, model)
    if "output" in section and (library := section.scalar("output", "tx")) in _FRAME_LIBRARIES:
        model.set_output(transform=library)


def _read_feature_scales(section: Section, model: Any) -> None:
    if "feature_scales" in section:
        model.feature_scales_ = section.array("feature_scales", "f8", model.n_features_in_)


def _write_lfd_proto(section: Section, model: Any) -> None:
    section.put("mean", model.mean_, np.float64)
    section.put("weights", model._weights, np.float64)
    section.put("biases", model._biases, np.float64)
    section.put("temperature", model.temperature_, np.float64)
    section.put("shrinkage", getattr(model, "shrinkage_", None), np.float64)
    section.put("feature_scales", getattr(model, "feature_scales_", None), np.float64)
    if len(model._origin):
        section.put("origin", model._origin, np.float64)
        section.put("scales", model._scales, np.float64)
    if len(model._class_offsets):
        section.put("class_offsets", model._class_offsets, np.int64)
        section.put("components", model._components, np.float64)
        section.put("embedded_support", model._embedded_support, np.float64)


def _read_lfd_proto(section: Section, model: Any) -> None:
    n_classes, n_features = read_classes(section, model), model.n_features_in_
    local = "class_offsets" in section
    model.mean_ = section.array("mean", "f8", n_features)
    model._biases = section.array("biases", "f8", None if local else n_classes)
    n_terms = len(model._biases)
    model._weights = section.array("weights", "f8", n_terms, n_features)
    model.temperature_ = section.scalar("temperature", "f8") if "temperature" in section else 1.0
    if "shrinkage" in section:
        model.shrinkage_ = section.scalar("shrinkage", "f8")
    _read_feature_scales(section, model)
    model._origin, model._scales = (
        section.array(name, "f8", n_features) if "origin" in section else np.empty(0)
        for name in ("origin", "scales")
    )
    model._class_offsets = np.empty(0, np.int64)
    model._components, model._embedded_support = np.empty((0, n_features)), np.empty((0, 0))
    if local:
        model._class_offsets = section.array("class_offsets", "i8", n_classes + 1)
        check_offsets("class_offsets", model._class_offsets, n_terms)
        model._components = section.array("components", "f8", None, n_features)
        if not len(model._components):
            raise ValueError("Its local prototypes have no components.")
        model._embedded_support = section.array(
            "embedded_support", "f8", n_terms, len(model._components)
        )


KINDS: dict[str, tuple[Any, Any, Any]] = {
    "LFDA": (LFDA, _write_lfda, _read_lfda),
    "LFDProtoClassifier": (LFDProtoClassifier, _write_lfd_proto, _read_lfd_proto),
}
