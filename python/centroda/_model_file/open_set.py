"""The entries of OpenSetClassifier, and where those of its estimator go."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from centroda._few_shot.batches import Batch
from centroda._few_shot.class_centres import ClassCentres, ClassMeans
from centroda._few_shot.class_totals import NO_TOTALS, ClassTotals
from centroda._few_shot.incremental import IncrementalProtoClassifier
from centroda._few_shot.kept_rows import KeptRows, Rest
from centroda._few_shot.known_classes import Known
from centroda._few_shot.novelty import DISTANCE, Gate
from centroda._few_shot.open_set import BYPASSED, OpenSetClassifier
from centroda._grouped.classifier import GroupedClassifier
from centroda._model_file.incremental import read_statistics, write_statistics
from centroda._model_file.values import Section, check_indices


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
    known = model._known
    if known.was_bypassed():
        raise ValueError(BYPASSED)
    write_estimator(section.inside("wrapped/"), known.estimator)
    # Not "threshold", so that a reader that knows only the distance refuses the model.
    section.put("novelty.threshold", known.gate.threshold, np.float64)
    section.put("novelty.weights", known.gate.weights, np.float64)
    section.put("novelty.empty_score", known.gate.empty_score, np.float64)
    section.put_value("unknown_label", _as_array(model.unknown_label_))
    for name, array in known.gate.centres._asdict().items():
        section.put(f"centres.{name}", array, np.float64)
    if known.kept is not None:
        _write_kept_rows(section.inside("kept/"), known.kept)


def read(section: Section, model: Any, read_estimator: Callable[[Section], Any]) -> None:
    if section.inside("wrapped/").scalar("estimator", "tx") == "OpenSetClassifier":
        raise ValueError("It holds an OpenSetClassifier inside another.")
    estimator = read_estimator(section.inside("wrapped/"))
    if not is_classifier(estimator):
        raise ValueError("Its OpenSetClassifier holds no classifier.")
    model.estimator, kept = clone(estimator), None
    if "kept/rows" in section and isinstance(estimator, IncrementalProtoClassifier):
        kept = _read_kept_rows(section.inside("kept/"), estimator)
    model._known = Known(estimator, _read_gate(section, estimator, model.n_features_in_), kept)
    label = section.value("unknown_label")
    if label is not None and np.shape(label) != (1,):
        raise ValueError("Its entry 'unknown_label' does not hold one label.")
    if label is not None:
        label = label[0] if label.dtype.kind in "Mm" else label.item()
    model.unknown_label_ = label
    if not section.has_value("parameters.unknown_label"):
        model.unknown_label = label


def _read_gate(section: Section, estimator: Any, n_features: int) -> Gate:
    centres = ClassCentres(
        section.array("centres.origin", "f8", n_features),
        section.array("centres.scales", "f8", n_features),
        section.array("centres.points", "f8", len(estimator.classes_), n_features),
    )
    if "novelty.threshold" not in section:  # up to format 7
        return Gate(centres, DISTANCE, None, section.scalar("threshold", "f8"))
    novelty = section.inside("novelty.")
    on_distance, on_probability = novelty.array("weights", "f8", 2).tolist()
    empty_score = novelty.scalar("empty_score", "f8") if "empty_score" in novelty else None
    return Gate(
        centres, (on_distance, on_probability), empty_score, novelty.scalar("threshold", "f8")
    )


def _write_kept_rows(section: Section, kept: KeptRows) -> None:
    """Finding the gate has settled them."""
    section.put("rows", kept.sample.X)
    section.put("places", kept.sample.places, np.int32)
    section.put("weights", kept.sample.weights, np.float64)
    section.put("keys", kept.keys, np.float64)
    section.put("n_seen", kept.n_seen, np.int64)
    section.put("other_totals", kept.others.totals, np.float64)
    section.put("other_means", kept.others.means, np.float64)
    if kept.rest is not None:
        classes, statistics, _ = kept.rest.totals
        section.put("rest.places", np.searchsorted(kept.sample.classes, classes), np.int32)
        if statistics.scatter.size:
            write_statistics(section.inside("rest."), statistics)


def _read_kept_rows(section: Section, estimator: Any) -> KeptRows:
    classes, n_features, rest = estimator.classes_, estimator.n_features_in_, None
    rows = section.array("rows", "f4 f8 u1", None, n_features)
    places, weights = (
        section.array("places", "i4", len(rows)),
        section.array("weights", "f8", len(rows)),
    )
    if not (np.array_equal(np.unique(places), np.arange(len(classes))) and (weights > 0).all()):
        raise ValueError("Its kept rows are not those of its classes.")
    others = ClassMeans(
        section.array("other_totals", "f8", len(classes)),
        section.array("other_means", "f8", len(classes), n_features),
    )
    if "rest.places" in section:
        own, totals = section.array("rest.places", "i4", None), NO_TOTALS
        check_indices("rest.places", own, len(classes))
        if "rest.scatter" in section:
            width = estimator.class_means_.shape[1]
            statistics = read_statistics(section.inside("rest."), len(own), width)
            totals = ClassTotals(classes[own], statistics)
        rest = Rest(estimator._learnt.map, totals)
    keys, n_seen = section.array("keys", "f8", len(rows)), section.scalar("n_seen", "i8")
    return KeptRows(Batch(rows, classes, places, weights), keys, others, rest, n_seen)


def _as_array(label: Any) -> Any:
    """An array of one label keeps bytes and dates, which a stored scalar cannot be."""
    return None if label is None else np.array([label])
