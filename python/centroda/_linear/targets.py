"""What the core is asked to fit: labels, weights, codes and priors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


class Target(NamedTuple):
    classes: NDArray[Any]
    labels: Any  # int32 places among the classes; None where they stay on other machines
    weights: NDArray[np.float64] | None
    coding: Any  # "ovo", "ovr" or a CSC matrix
    class_weights: Sequence[float] = ()  # logistic regression's factors on the weights
    start: Any = None  # the coef and intercept to start from
    positives: Any = None  # for a label of a table, the int32 rows that have it
    splits: Sequence[Split] = ()  # on which alpha is searched
    scorer: Callable[..., float] | None = None
    priors: Sequence[float] = ()  # CDA's, unless its options say what they are
    groups: Any = None  # an int32 for each row; the folds that CDA deals keep them whole


class Split(NamedTuple):
    """How often each row is trained on, and how often it is scored."""

    training: NDArray[np.uint32]
    test: NDArray[np.uint32]


class Request(NamedTuple):
    """The core's FitRequest, which centroda/detail/fit.hpp explains."""

    options: Any
    targets: Sequence[Target]
    alphas: Sequence[float] = ()
    is_table: bool = False
    is_kernel: bool = False
    Cs: Sequence[float] = ()
    finds_path: bool = False


def read_coding(coding: Any, n_classes: int) -> Any:
    if isinstance(coding, str) and coding in ("ovo", "ovr"):
        return coding
    if isinstance(coding, str) or np.ndim(coding) != 2:
        raise ValueError(
            f"coding={coding!r} must be 'ovo', 'ovr' or a matrix of classes by problems."
        )
    code = sparse.csc_array(coding if sparse.issparse(coding) else np.asarray(coding), copy=True)
    code.sum_duplicates()
    code.eliminate_zeros()
    if code.shape[0] != n_classes:
        raise ValueError(
            f"coding has {code.shape[0]} rows, but y has {n_classes} classes. "
            "It needs a row for each class, in sorted order."
        )
    if (strays := code.data[np.abs(code.data) != 1]).size:
        raise ValueError(f"coding holds {strays[0]}. Its entries must be +1, -1 or 0.")
    return code.astype(np.int8)


def count_outputs(n_classes: int, coding: Any) -> int:
    """The rows of a model's `coef_`. Logistic regression has no coding."""
    if sparse.issparse(coding):
        return int(coding.shape[1])
    return n_classes * (n_classes - 1) // 2 if coding == "ovo" or n_classes == 2 else n_classes


def read_priors(priors: Any, classes: NDArray[Any]) -> NDArray[np.float64] | None:
    """Priors that sum to 1; None for the classes' shares of the training weight."""
    n_classes = len(classes)
    if priors is None:
        return np.full(n_classes, 1 / n_classes)
    if isinstance(priors, str) and priors == "empirical":
        return None
    if isinstance(priors, Mapping):
        priors = by_class("priors", priors, classes)
    if hasattr(priors, "sort_index"):  # a Series by class, as value_counts gives
        priors = priors.sort_index()
    values = np.asarray(priors)
    usable = values.dtype.kind in "iuf" and values.shape == (n_classes,)
    if not (usable and values.min() > 0 and np.isfinite(values).all()):
        raise ValueError(
            f"priors={priors!r} must be None, 'empirical' or a positive number for each of the "
            f"{n_classes} classes."
        )
    values = values.astype(np.float64)
    return values / values.sum()


def by_class(name: str, values: Mapping[Any, Any], classes: NDArray[Any]) -> list[Any]:
    """A dict's values in the order of the classes. It may have more, as a fold may lack some."""
    if missing := [label for label in classes if label not in values]:
        raise ValueError(
            f"{name} has no entry for the classes {np.array(missing[:10]).tolist()}. Its keys are "
            f"{list(values)[:10]}."
        )
    return [values[label] for label in classes]
