"""Checks of scalar arguments."""

import math
from numbers import Integral, Real
from typing import Any


def check_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name}={value!r} is not allowed. Pass an integer of at least {least}.")
    return int(value)


def check_number(name: str, value: Any, *, allow_zero: bool = False) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or value < 0 or (value == 0 and not allow_zero):
        wanted = "of at least 0" if allow_zero else "above 0"
        raise ValueError(f"{name}={value!r} is not allowed. Pass a finite number {wanted}.")
    return float(value)


def check_normalize(value: Any) -> Any:
    if isinstance(value, str):
        check_choice("normalize", value, (False, True, "length"))
    return value


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(
            f"{name}={value!r} is not allowed. Pass one of {', '.join(map(repr, choices))}."
        )
