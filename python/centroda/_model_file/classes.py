"""A classifier's labels in a model file."""

from __future__ import annotations

from typing import Any

import numpy as np

from centroda._model_file.values import Section


def label_text(label: Any) -> str:
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def read_classes(section: Section, model: Any, least: int = 2) -> int:
    names = section.array("class_names", "tx", None)
    model.classes_ = section.value("classes") if "classes" in section else names
    if not isinstance(model.classes_, np.ndarray) or model.classes_.shape != names.shape:
        raise ValueError(f"Its entry 'classes' does not hold {len(names)} labels.")
    if len(names) < least:
        raise ValueError("Its model has fewer than two classes.")
    return len(names)
