"""Users' names for classes and features, cut to a length that leaves room for the plot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any
from unicodedata import east_asian_width

import numpy as np

# In the widths of an ordinary letter. On a default figure, each leaves the axes half of it or more.
LEGEND_WIDTH = 24
TICK_WIDTH = 30
AXIS_WIDTH = 44


def short_names(names: Iterable[Any], width: int = LEGEND_WIDTH) -> list[str]:
    """Each name on one line of about `width` letters, cut so that different names stay apart."""
    whole = [str(name).replace("\n", " ") for name in names]
    short = {name: _without_middle(name, width) for name in whole}
    alike: dict[str, list[str]] = {}
    for name, text in short.items():
        alike.setdefault(text, []).append(name)
    for group in alike.values():
        if len(group) > 1:
            short.update(zip(group, _where_they_differ(group, width), strict=True))
    return [short[name] for name in whole]


def _without_middle(name: str, width: int) -> str:
    if len(_start(name, width)) == len(name):
        return name
    return f"{_start(name, width // 2)}…{_start(name[::-1], (width - 1) // 2)[::-1]}"


def _where_they_differ(names: list[str], width: int) -> list[str]:
    """A few first letters, then the first part that is not shared; failing that, a number."""
    head = _start(names[0], width // 4)
    shared = next(k for k, letters in enumerate(zip_longest(*names)) if len(set(letters)) > 1)
    skipped = max(len(head), shared - 3)
    texts = [f"{head}…{_start(name[skipped:], width - width // 4 - 2)}…" for name in names]
    counts = Counter(texts)
    return [text if counts[text] == 1 else f"{text[:-4]}… {k}" for k, text in enumerate(texts, 1)]


def _start(name: str, width: float) -> str:
    for count, letter in enumerate(name):
        width -= 2 if east_asian_width(letter) in "WF" else 1.25 if letter.isupper() else 1
        if width < 0:
            return name[:count]
    return name


def feature_labels(model: Any, given: Any, n_features: int, features: Any) -> Any:
    """The names of some features: those given, or else the model's, or else their numbers."""
    names = getattr(model, "feature_names_in_", None) if given is None else given
    if names is None:
        return [f"feature {k}" for k in features]
    if np.shape(names) != (n_features,):
        raise ValueError(
            f"feature_names has shape {np.shape(names)}. Pass one name for each of the "
            f"{n_features} features."
        )
    return np.asarray(names)[features]
