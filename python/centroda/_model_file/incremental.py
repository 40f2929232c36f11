"""The entries of IncrementalProtoClassifier."""

from __future__ import annotations

from typing import Any

import numpy as np

from centroda._few_shot.incremental import (
    ClassStatistics,
    FeatureMap,
    IncrementalProtoClassifier,
    Learnt,
    Prototypes,
)
from centroda._model_file.values import Section


def _write(section: Section, model: Any) -> None:
    prototypes, statistics = model._prototypes(), model._learnt.statistics
    section.put("unit_length", model._map.unit_length, np.int8)
    section.put("random_directions", model._map.random_directions, np.float64)
    section.put("class_counts", statistics.counts, np.float64)
    section.put("class_means", statistics.means, np.float64)
    section.put("scatter", statistics.scatter, np.float64)
    section.put("dropped_freedom", statistics.dropped_freedom, np.float64)
    section.put("shrinkage", model.shrinkage_, np.float64)
    for name, value in prototypes._asdict().items():
        section.put(name, value, np.float64)


def _read(section: Section, model: Any) -> None:
    names = section.array("class_names", "tx", None)  # a stream may have shown only one so far
    model.classes_, n_classes = (
        section.value("classes") if "classes" in section else names,
        len(names),
    )
    if not n_classes or np.shape(model.classes_) != names.shape:
        raise ValueError(f"Its entry 'classes' does not hold {n_classes or 'any'} labels.")
    model.classes_ = np.asarray(model.classes_)
    directions = section.array("random_directions", "f8", None, model.n_features_in_)
    model._map = FeatureMap(bool(section.scalar("unit_length", "i1")), directions)
    width = len(directions) or model.n_features_in_
    statistics = ClassStatistics(
        section.array("class_counts", "f8", n_classes),
        section.array("class_means", "f8", n_classes, width),
        section.array("scatter", "f8", width, width),
        section.scalar("dropped_freedom", "f8"),
    )
    prototypes = Prototypes(
        section.array("mean", "f8", width),
        section.array("weights", "f8", n_classes, width),
        section.array("biases", "f8", n_classes),
        section.scalar("temperature", "f8"),
    )
    shrinkage = section.scalar("shrinkage", "f8") if "shrinkage" in section else None
    model._learnt = Learnt(statistics, shrinkage, prototypes)


KINDS: dict[str, tuple[Any, Any, Any]] = {
    "IncrementalProtoClassifier": (IncrementalProtoClassifier, _write, _read)
}
