"""When two texts are the same name, label or value."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from centroda._grouped.keys import in_utc
from centroda._warnings import warn

NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,9})?"
NO_BREAK_SPACES = "\N{NO-BREAK SPACE}\N{FIGURE SPACE}\N{NARROW NO-BREAK SPACE}"
PADDING = " \t\r\n\v\f\0\N{IDEOGRAPHIC SPACE}" + NO_BREAK_SPACES
MISSING_MARKS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "<NA>")

_NUMBER = re.compile(NUMBER)
_CODE = re.compile(r"[-+]?0[0-9]|.*\.[0-9]*[1-9][0-9]*$")  # 007 is not 7, and 1.10 is not 1.1
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].*)?")
_DIGITS = re.compile("[-+]?[0-9]+")
_ITEM = re.compile(r"(.*)\[[0-9]+\]", re.DOTALL)
_AS_SPACES = dict.fromkeys(map(ord, NO_BREAK_SPACES), " ")


def plain(text: str) -> str:
    """The text without padding or no-break spaces, and with accents joined to their letters."""
    text = text.strip(PADDING)
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_AS_SPACES))


def caseless(text: str) -> str:
    return plain(text).strip().casefold()


def list_name(feature: str) -> str | None:
    """The column whose lists would give a feature of this name."""
    match = _ITEM.fullmatch(feature)
    return match[1] if match else None


def is_number(text: str) -> bool:
    """With either mark for decimals."""
    return _NUMBER.fullmatch(text.replace(",", ".")) is not None


def value_of(text: str) -> Hashable:
    """What 1, 1.0 and TRUE have in common, or a date and its midnight. Other text is its own."""
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    if _MOMENT.fullmatch(text):
        with suppress(ValueError):
            return in_utc(datetime.fromisoformat(text.replace("Z", "+00:00")))
    return Decimal(text) if _NUMBER.fullmatch(text) else plain(text)


def value_of_label(text: str) -> Hashable:
    """As `value_of`, but leading zeros and the digits of a fraction may be part of a name."""
    return plain(text) if _CODE.match(text) and is_number(text) else value_of(text)


def positions_by(key: Callable[[str], Hashable], texts: Iterable[str]) -> dict[Hashable, list[int]]:
    positions = defaultdict(list)
    for position, text in enumerate(texts):
        positions[key(text)].append(position)
    return dict(positions)


def places_among(
    texts: list[str], known: list[str], value: Callable[[str], Hashable] = value_of
) -> NDArray[np.intp]:
    """Each text's place among the known ones, or -1. If only 1 is known, it takes 1.0."""
    keys: list[Callable[[str], Hashable]] = [str, value, lambda text: value(_narrowed(text))]
    found: list[list[int]] = [[] for _ in texts]
    for key in keys:
        if not all(found):
            positions = positions_by(key, known)
            found = [at or positions.get(key(t), []) for at, t in zip(found, texts, strict=True)]
    return np.array([places[0] if len(places) == 1 else -1 for places in found], np.intp)


def warn_of_rounded_codes(name: str, texts: list[str], known: list[str]) -> None:
    """Past 2 ** 53 a float stands for several whole numbers, so it may match the wrong code."""
    floats = (text for text in texts if _is_huge(text) and not _DIGITS.fullmatch(text))
    codes = (text for text in known if _is_huge(text) and _DIGITS.fullmatch(text))
    if (rounded := next(floats, None)) and rounded not in known and (code := next(codes, None)):
        warn(
            f"Column {name!r} holds floats such as {rounded}, which have too few digits for the "
            f"model's codes, such as {code!r}. Read the column as text."
        )


def _is_huge(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None and abs(float(text)) >= 2**53


def _narrowed(text: str) -> str:
    """The 0.1 of float32 is written 0.10000000149011612 once it has been widened."""
    if not _NUMBER.fullmatch(text) or not abs(wide := float(text)) < 2**24 or wide.is_integer():
        return text
    narrow = np.float32(wide)
    return str(narrow) if float(narrow) == wide else text
