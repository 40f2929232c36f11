"""Which entries of a model file hold each estimator."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.utils.validation import check_is_fitted

from centroda import _core
from centroda._cda import CDAClassifier
from centroda._history import STOP_REASONS, History
from centroda._kernel_cda import KernelCDAClassifier
from centroda._lfd_proto import LFDProtoClassifier
from centroda._lfda import LFDA
from centroda._model_file.values import Section, check_indices, check_offsets
from centroda._parameters import seed


def write_estimator(section: Section, model: Any) -> None:
    name = type(model).__name__
    # centroda.dask's classifier is stored as the ordinary one. Users' subclasses may hold more.
    if name not in _KINDS or not type(model).__module__.startswith("centroda."):
        raise TypeError(
            f"A {name} cannot be stored. A model file holds one of centroda's "
            f"{', '.join(_KINDS)}; save such a step on its own, or use pickle."
        )
    check_is_fitted(model)
    section.put("estimator", name)
    parameters = model.get_params(deep=False)
    if isinstance(model, KernelCDAClassifier):  # a loaded model predicts with these
        fitted = model._kernel
        parameters.update(kernel=fitted.function, degree=fitted.degree, coef0=fitted.coef0)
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
    read(section, model)
    return model


def label_text(label: Any) -> str:
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def _read_classes(section: Section, model: Any) -> int:
    names = section.array("class_names", "tx", None)
    model.classes_ = section.value("classes") if "classes" in section else names
    if not isinstance(model.classes_, np.ndarray) or model.classes_.shape != names.shape:
        raise ValueError(f"Its entry 'classes' does not hold {len(names)} labels.")
    if len(names) < 2:
        raise ValueError("Its model has fewer than two classes.")
    return len(names)


def _write_decoding(section: Section, model: Any) -> None:
    section.put("intercept", model.intercept_, np.float64)
    section.put("code.offsets", model.code_.indptr, np.int64)
    section.put("code.classes", model.code_.indices, np.int32)
    section.put("code.signs", model.code_.data, np.int8)
    section.put("temperature", model.temperature_, np.float64)
    section.put("priors", model.priors_, np.float64)
    section.put("alpha", model.alpha_, np.float64)
    if hasattr(model, "history_"):
        section.put("history.n_iter", model.n_iter_, np.int64)
        section.put("history.scores", model.history_._scores, np.float64)
        section.put("history.angles", model.history_._angles, np.float64)
        section.put("history.stop_reasons", model.history_._stop_reasons, np.int8)
        section.put("history.p_values", model.history_._p_values, np.float64)


def _read_decoding(section: Section, model: Any) -> int:
    """What linear and kernel CDA share. Returns the number of problems."""
    n_classes = _read_classes(section, model)
    model.intercept_ = section.array("intercept", "f8", None)
    n_problems = len(model.intercept_)
    offsets = section.array("code.offsets", "i8", n_problems + 1)
    classes = section.array("code.classes", "i4", None)
    signs = section.array("code.signs", "i1", len(classes))
    check_offsets("code", offsets, len(classes))
    check_indices("code.classes", classes, n_classes)
    model.code_ = sparse.csc_array((signs, classes, offsets), shape=(n_classes, n_problems))
    _core.check_model(n_classes, model.code_, 1, False)
    model.temperature_ = section.scalar("temperature", "f8")
    model.priors_ = section.array("priors", "f8", n_classes)
    model.alpha_ = section.scalar("alpha", "f8") if "alpha" in section else None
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


def _write_lfda(section: Section, model: Any) -> None:
    section.put("mean", model.mean_, np.float64)
    section.put("components", model.components_, np.float64)
    section.put("eigenvalues", model.eigenvalues_, np.float64)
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
    if "output" in section and (library := section.scalar("output", "tx")) in _FRAME_LIBRARIES:
        model.set_output(transform=library)


def _write_lfd_proto(section: Section, model: Any) -> None:
    section.put("mean", model.mean_, np.float64)
    section.put("weights", model._weights, np.float64)
    section.put("biases", model._biases, np.float64)
    if len(model._class_offsets):
        section.put("class_offsets", model._class_offsets, np.int64)
        section.put("components", model._components, np.float64)
        section.put("embedded_support", model._embedded_support, np.float64)


def _read_lfd_proto(section: Section, model: Any) -> None:
    n_classes, n_features = _read_classes(section, model), model.n_features_in_
    local = "class_offsets" in section
    model.mean_ = section.array("mean", "f8", n_features)
    model._biases = section.array("biases", "f8", None if local else n_classes)
    n_terms = len(model._biases)
    model._weights = section.array("weights", "f8", n_terms, n_features)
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


_FRAME_LIBRARIES = ("pandas", "polars")
_KINDS: dict[str, tuple[Any, Any, Any]] = {
    "CDAClassifier": (CDAClassifier, _write_cda, _read_cda),
    "KernelCDAClassifier": (KernelCDAClassifier, _write_kernel_cda, _read_kernel_cda),
    "LFDA": (LFDA, _write_lfda, _read_lfda),
    "LFDProtoClassifier": (LFDProtoClassifier, _write_lfd_proto, _read_lfd_proto),
}
