"""The entries of IncrementalProtoClassifier."""

from __future__ import annotations

from typing import Any

import numpy as np

from centroda._execution import quiet_execution
from centroda._few_shot.class_totals import ClassStatistics, ClassTotals, FeatureMap
from centroda._few_shot.incremental import IncrementalProtoClassifier, Learnt, Prototypes
from centroda._model_file.values import Section


def write_statistics(section: Section, statistics: ClassStatistics) -> None:
    section.put("class_counts", statistics.counts, np.float64)
    section.put("class_means", statistics.means, np.float64)
    section.put("scatter", statistics.scatter, np.float64)
    section.put("dropped_freedom", statistics.dropped_freedom, np.float64)


def read_statistics(section: Section, n_classes: int, width: int) -> ClassStatistics:
    return ClassStatistics(
        section.array("class_counts", "f8", n_classes),
        section.array("class_means", "f8", n_classes, width),
        section.array("scatter", "f8", width, width),
        section.scalar("dropped_freedom", "f8"),
    )


def _write(section: Section, model: Any) -> None:
    learnt = model._learnt
    prototypes = learnt.solve(quiet_execution(model.n_jobs))
    section.put("unit_length", learnt.map.unit_length, np.int8)
    section.put("random_directions", learnt.map.random_directions, np.float64)
    write_statistics(section, learnt.settle().statistics)
    section.put("shrinkage", model.shrinkage_, np.float64)
    for name, value in prototypes._asdict().items():
        section.put(name, value, np.float64)


def _read(section: Section, model: Any) -> None:
    names = section.array("class_names", "tx", None)  # a stream may have shown only one so far
    classes, n_classes = section.value("classes") if "classes" in section else names, len(names)
    if not n_classes or np.shape(classes) != names.shape:
        raise ValueError(f"Its entry 'classes' does not hold {n_classes or 'any'} labels.")
    directions = section.array("random_directions", "f8", None, model.n_features_in_)
    feature_map = FeatureMap(bool(section.scalar("unit_length", "i1")), directions)
    width = len(directions) or model.n_features_in_
    totals = ClassTotals(np.asarray(classes), read_statistics(section, n_classes, width))
    prototypes = Prototypes(
        section.array("mean", "f8", width),
        section.array("weights", "f8", n_classes, width),
        section.array("biases", "f8", n_classes),
        section.scalar("temperature", "f8"),
    )
    shrinkage = section.scalar("shrinkage", "f8") if "shrinkage" in section else None
    model._learnt = Learnt(feature_map, totals, shrinkage, prototypes)


KINDS: dict[str, tuple[Any, Any, Any]] = {
    "IncrementalProtoClassifier": (IncrementalProtoClassifier, _write, _read)
}
