"""The entries of the CDA estimators."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from centroda import _core
from centroda._kernel.cda import KernelCDAClassifier
from centroda._linear.cda import CDAClassifier
from centroda._linear.decoding import code_matrix, scales_or_ones
from centroda._linear.history import STOP_REASONS, History
from centroda._linear.logistic import LogisticCDAClassifier
from centroda._model_file.classes import read_classes
from centroda._model_file.values import Section, check_indices, check_offsets


def _write_ending(section: Section, model: Any) -> None:
    """Distance weighting has no objective, and older models lack some of these.

    Scales that are all 1 are stored as no values.
    """
    for name in ("alpha", "objective", "gap"):
        section.put(name, getattr(model, f"{name}_", None), np.float64)
    if (scales := getattr(model, "feature_scales_", None)) is not None:
        section.put("feature_scales", scales[:0] if (scales == 1).all() else scales, np.float64)


def _read_ending(section: Section, model: Any) -> None:
    for name in ("alpha", "objective", "gap"):
        setattr(model, f"{name}_", section.scalar(name, "f8") if name in section else None)
    if "feature_scales" in section:
        scales, n_features = None, model.n_features_in_
        if section.array("feature_scales", "f8", None).size:
            scales = section.array("feature_scales", "f8", n_features)
        model.feature_scales_ = scales_or_ones(scales, n_features)


def _write_decoding(section: Section, model: Any) -> None:
    section.put("intercept", model.intercept_, np.float64)
    section.put("code.offsets", model.code_.indptr, np.int64)
    section.put("code.classes", model.code_.indices, np.int32)
    section.put("code.signs", model.code_.data, np.int8)
    section.put("temperature", model.temperature_, np.float64)
    section.put("priors", model.priors_, np.float64)
    section.put("tail", getattr(model, "tail_", None), np.float64)
    section.put("lean", getattr(model, "lean_", None), np.float64)
    _write_ending(section, model)
    if hasattr(model, "history_"):
        section.put("history.n_iter", model.n_iter_, np.int64)
        section.put("history.scores", model.history_._scores, np.float64)
        section.put("history.angles", model.history_._angles, np.float64)
        section.put("history.stop_reasons", model.history_._stop_reasons, np.int8)
        section.put("history.p_values", model.history_._p_values, np.float64)


def _read_decoding(section: Section, model: Any) -> int:
    """What linear and kernel CDA share. Returns the number of problems."""
    n_classes = read_classes(section, model)
    model.intercept_ = section.array("intercept", "f8", None)
    n_problems = len(model.intercept_)
    offsets = section.array("code.offsets", "i8", n_problems + 1)
    classes = section.array("code.classes", "i4", None)
    signs = section.array("code.signs", "i1", len(classes))
    check_offsets("code", offsets, len(classes))
    check_indices("code.classes", classes, n_classes)
    model.code_ = code_matrix((signs, classes, offsets), n_classes)
    _core.check_model(n_classes, model.code_, 1, False)
    model.temperature_ = section.scalar("temperature", "f8")
    model.priors_ = section.array("priors", "f8", n_classes)
    model.tail_ = section.scalar("tail", "f8") if "tail" in section else 0.0
    model.lean_ = section.array("lean", "f8", n_classes) if "lean" in section else None
    _read_ending(section, model)
    if "history.n_iter" in section:
        model.n_iter_ = section.array("history.n_iter", "i8", n_problems)
        scores = section.array("history.scores", "f8", None)
        angles = section.array("history.angles", "f8", len(scores))
        reasons = section.array("history.stop_reasons", "i1", n_problems)
        p_values = section.array("history.p_values", "f8", n_problems)
        check_offsets("history", np.append(0, np.cumsum(model.n_iter_)), len(scores))
        check_indices("history.stop_reasons", reasons, len(STOP_REASONS))
        model.history_ = History(model.n_iter_, scores, angles, reasons, p_values)
    return n_problems


def _write_cda(section: Section, model: Any) -> None:
    _write_decoding(section, model)
    section.put("coef", model.coef_)


def _read_cda(section: Section, model: Any) -> None:
    n_problems = _read_decoding(section, model)
    model.coef_ = section.array("coef", "f4 f8", n_problems, model.n_features_in_)


def _write_kernel_cda(section: Section, model: Any) -> None:
    _write_decoding(section, model)
    section.put("dual_coef", model.dual_coef_)
    section.put("landmark_indices", model.landmark_indices_, np.int64)
    if sparse.issparse(model.landmarks_):
        section.put_sparse("landmarks", model.landmarks_)
    else:
        section.put("landmarks", model.landmarks_)
    section.put("scale", model.scale_, np.float64)
    section.put("origin", model.origin_)
    section.put("gamma", model.gamma_, np.float64)


def _read_kernel_cda(section: Section, model: Any) -> None:
    n_features = model.n_features_in_
    model.dual_coef_ = section.array("dual_coef", "f4 f8", _read_decoding(section, model), None)
    n_landmarks = model.dual_coef_.shape[1]
    model.landmark_indices_ = section.array("landmark_indices", "i8", n_landmarks)
    model.landmarks_ = model.scale_ = model.origin_ = model.gamma_ = None
    if not isinstance(model.kernel, str):
        raise ValueError("Its kernel is not a name.")
    if model.kernel == "precomputed":
        check_indices("landmark_indices", model.landmark_indices_, n_features)
    else:
        _read_landmarks(section, model, n_landmarks)
    model._keep_kernel()


def _read_landmarks(section: Section, model: Any, n_landmarks: int) -> None:
    n_features = model.n_features_in_
    if "landmarks.shape" in section:
        model.landmarks_ = section.sparse("landmarks")
        if model.landmarks_.shape != (n_landmarks, n_features):
            raise ValueError("The shape of its landmarks does not fit the rest of the model.")
    else:
        model.landmarks_ = section.array("landmarks", "f4 f8", n_landmarks, n_features)
    model.scale_ = section.array("scale", "f8", n_features)
    model.gamma_ = section.scalar("gamma", "f8")
    if "origin" in section:
        model.origin_ = section.array("origin", "f4 f8", n_features)


def storable_logistic_parameters(model: Any) -> dict[str, Any]:
    """Splits belong to the training rows, and a scorer is code. Predicting needs neither."""
    parameters: dict[str, Any] = model.get_params(deep=False)
    if not isinstance(model.cv, Integral):
        del parameters["cv"]
    if callable(model.scoring):
        del parameters["scoring"]
    return parameters


def _write_logistic(section: Section, model: Any) -> None:
    coef, intercept = model._lines()
    section.put("coef", coef)
    section.put("intercept", intercept)
    section.put("multi_label", 1 if model.multi_label_ else None, np.int64)
    _write_ending(section, model)
    section.put("feature_deviations", getattr(model, "_feature_deviations", None), np.float64)
    section.put("n_iter", getattr(model, "n_iter_", None), np.int64)
    section.put("alphas", getattr(model, "alphas_", None), np.float64)
    section.put("cv_scores", getattr(model, "cv_scores_", None), np.float64)
    if curves := getattr(model, "training_scores_", None):
        section.put("training_scores.offsets", np.cumsum([0, *map(len, curves)]), np.int64)
        section.put("training_scores", np.concatenate(curves), np.float64)


def _read_logistic(section: Section, model: Any) -> None:
    model.multi_label_ = "multi_label" in section
    n_classes = read_classes(section, model, least=1 if model.multi_label_ else 2)
    n_outputs = 1 if n_classes == 2 and not model.multi_label_ else n_classes
    model.coef_ = section.array("coef", "f4 f8", n_outputs, model.n_features_in_)
    model.intercept_ = section.array("intercept", "f8", n_outputs)
    _read_ending(section, model)
    if "feature_deviations" in section:
        model._feature_deviations = section.array("feature_deviations", "f8", model.n_features_in_)
    if "n_iter" in section:
        model.n_iter_ = section.array("n_iter", "i8", 1)
    if "alphas" in section:
        model.alphas_ = section.array("alphas", "f8", None)
        model.cv_scores_ = section.array("cv_scores", "f8", len(model.alphas_), None)
    if "training_scores" in section:
        scores = section.array("training_scores", "f8", None)
        n_curves = n_classes if model.multi_label_ else 1
        offsets = section.array("training_scores.offsets", "i8", n_curves + 1)
        check_offsets("training_scores", offsets, len(scores))
        model.training_scores_ = np.split(scores, offsets[1:-1])


KINDS: dict[str, tuple[Any, Any, Any]] = {
    "CDAClassifier": (CDAClassifier, _write_cda, _read_cda),
    "KernelCDAClassifier": (KernelCDAClassifier, _write_kernel_cda, _read_kernel_cda),
    "LogisticCDAClassifier": (LogisticCDAClassifier, _write_logistic, _read_logistic),
}
