"""A linear model's attributes as the core reads them, whether a fit or its user set them."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


class Decoding(NamedTuple):
    """All that turns the problems' scores into the classes'."""

    intercept: NDArray[np.float64]
    code: Any
    temperature: float
    tail: float
    priors: NDArray[np.float64]
    lean: NDArray[np.float64] | None


class Odds(NamedTuple):
    """The same for logistic regression."""

    intercept: NDArray[np.float64]
    multi_label: bool


def decoding_of(model: Any) -> Decoding:
    """Models of format 1 have no tail and no lean."""
    n_classes, n_problems = model.code_.shape
    lean = getattr(model, "lean_", None)
    return Decoding(
        read_attribute("intercept_", model.intercept_, (n_problems,), np.float64),
        model.code_,
        model.temperature_,
        getattr(model, "tail_", 0.0),
        read_attribute("priors_", model.priors_, (n_classes,), np.float64),
        None if lean is None else read_attribute("lean_", lean, (n_classes,), np.float64),
    )


def read_attribute(
    name: str, value: Any, shape: tuple[int, ...], dtype: Any = None
) -> NDArray[Any]:
    """A contiguous array of `dtype`, or else of float32 or float64."""
    array = value.toarray() if sparse.issparse(value) else np.asarray(value)
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} has shape {array.shape} and type {array.dtype}, but this model needs numbers "
            f"of shape {shape}."
        )
    dtype = dtype or (np.float32 if array.dtype == np.float32 else np.float64)
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return np.array(array, dtype, order="C")


def code_matrix(parts: tuple[Any, Any, Any], n_classes: int) -> Any:
    """The CSC array of sound parts. SciPy's constructor would cost more than a small fit."""
    signs, classes, offsets = parts
    code = object.__new__(sparse.csc_array)
    vars(code).update(vars(_empty_code(n_classes, len(offsets) - 1)))
    code.data, code.indices, code.indptr = signs, classes.astype(offsets.dtype), offsets
    return code


@lru_cache(maxsize=8)
def _empty_code(n_classes: int, n_problems: int) -> Any:
    return sparse.csc_array((n_classes, n_problems), dtype=np.int8)


def scales_or_ones(scales: NDArray[np.float64] | None, n_features: int) -> NDArray[np.float64]:
    """Ones take no memory, since thousands of wide models may each have them."""
    return np.broadcast_to(1.0, n_features) if scales is None else scales
