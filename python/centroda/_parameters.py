"""Checks of constructor arguments, with messages that name the argument and the value."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from centroda import _core

_LARGEST_INTEGER = 2**31 - 1


def choice(name: str, value: Any, choices: Collection[str], otherwise: str = "") -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(
            f"{name}={value!r} must be one of {', '.join(map(repr, choices))}{otherwise}."
        )
    return value


def integer(name: str, value: Any, least: int, otherwise: str = "") -> int:
    """`otherwise` names the argument's other forms, as in ' or None'."""
    if not isinstance(value, Integral) or not least <= int(value) <= _LARGEST_INTEGER:
        raise ValueError(
            f"{name}={value!r} must be an integer from {least} to {_LARGEST_INTEGER}{otherwise}."
        )
    return int(value)


def number(name: str, value: Any, *, allow_zero: bool, otherwise: str = "") -> float:
    if isinstance(value, Real) and (0 < float(value) < math.inf or (allow_zero and value == 0)):
        return float(value)
    kind = "a number of at least 0" if allow_zero else "a positive number"
    raise ValueError(f"{name}={value!r} must be {kind}{otherwise}.")


def standardize_mode(value: Any) -> _core.Standardize:
    if isinstance(value, bool | np.bool_):
        return _core.Standardize.always if value else _core.Standardize.never
    if isinstance(value, str) and value == "auto":
        return _core.Standardize.automatic
    raise ValueError(f"standardize={value!r} must be 'auto', True or False.")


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
