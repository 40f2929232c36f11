"""Checks of arguments, with messages that name the argument and the value.

Every estimator, head and plot uses these. As in Python and scikit-learn, True counts as 1 and False
as 0. Each check returns the value in its plain form, and `otherwise` names the argument's other
forms for the message, as in ' or None'.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

Choice = TypeVar("Choice")
Options = dict[str, Any]  # checked arguments, under the names by which the core reads them

_LARGEST_INTEGER = 2**31 - 1
_STANDARDIZE_MODES = {"auto": "auto", True: "always", False: "never"}


def choice(name: str, value: Any, choices: Collection[Choice], otherwise: str = "") -> Choice:
    if not getattr(value, "ndim", 0):  # an array would be compared entry by entry
        for candidate in choices:
            if value == candidate:
                return candidate
    raise ValueError(f"{name}={value!r} must be one of {', '.join(map(repr, choices))}{otherwise}.")


def count(name: str, value: Any, least: int = 1, otherwise: str = "") -> int:
    """An integer of any size."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name}={value!r} must be an integer of at least {least}{otherwise}.")
    return int(value)


def integer(name: str, value: Any, least: int, otherwise: str = "") -> int:
    """An integer that the core can hold."""
    if count(name, value, least, otherwise) > _LARGEST_INTEGER:
        raise ValueError(f"{name}={value!r} must be at most {_LARGEST_INTEGER}.")
    return int(value)


def number(name: str, value: Any, *, allow_zero: bool, otherwise: str = "") -> float:
    if isinstance(value, Real) and (0 < float(value) < math.inf or (allow_zero and value == 0)):
        return float(value)
    kind = "a number of at least 0" if allow_zero else "a positive number"
    raise ValueError(f"{name}={value!r} must be {kind}{otherwise}.")


def share(name: str, value: Any) -> float:
    if isinstance(value, Real) and 0 <= float(value) <= 1:
        return float(value)
    raise ValueError(f"{name}={value!r} must be a number from 0 to 1.")


def level(name: str, value: Any) -> float:
    """Of significance."""
    if number(name, value, allow_zero=False) >= 1:
        raise ValueError(f"{name}={value!r} must be below 1, as in 0.05.")
    return float(value)


def normalization(value: Any) -> Any:
    """True, False or "length". Anything but text counts by its truth."""
    plain = value if isinstance(value, str) else bool(value)
    return choice("normalize", plain, (True, False, "length"))


def standardization(value: Any) -> Any:
    return choice("standardize", value, _STANDARDIZE_MODES)


def standardize_mode(value: Any) -> str:
    return _STANDARDIZE_MODES[standardization(value)]


def seed(random_state: Any) -> int:
    """None is a fixed seed, so that a fit can be repeated and threads share no random state."""
    if random_state is None:
        return 0
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_LARGEST_INTEGER))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_LARGEST_INTEGER))
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    raise ValueError(
        f"random_state={random_state!r} must be None, an integer from 0 to 2**32 - 1, "
        "or a NumPy generator."
    )
