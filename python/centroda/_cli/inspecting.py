"""centroda inspect"""

from __future__ import annotations

import json
import math
from argparse import Namespace
from collections import Counter
from typing import Any

from scipy import sparse

from centroda import GroupedClassifier, LogisticCDAClassifier
from centroda._model_file import read_contents
from centroda._model_file.classes import label_text
from centroda._tables.encoding import TableEncoding
from centroda._tables.request import listing


def inspect(arguments: Namespace) -> None:
    contents = read_contents(arguments.model)
    pairs = zip(contents.models, contents.label_names, strict=True)
    reports = [_describe(model, name, contents.encoding) for model, name in pairs]
    if arguments.json:
        print(json.dumps(reports, indent=2, ensure_ascii=False, default=_as_lists))
    else:
        print("\n\n".join("\n".join(map(_line, report.items())) for report in reports))


def _describe(model: Any, label_name: str | None, encoding: TableEncoding | None) -> dict[str, Any]:
    report: dict[str, Any] = {"estimator": type(model).__name__, "label": label_name}
    if isinstance(model, GroupedClassifier):
        own = {"by": model._by_names, "n_groups": len(model.groups_), "pooling": model.pooling_}
        pooled = _describe(model.pooled_, label_name, encoding)
        return pooled | {"estimator": f"GroupedClassifier of {pooled['estimator']}"} | own
    if hasattr(model, "classes_"):
        report["classes"] = [label_text(label) for label in model.classes_]
    report["n_features"] = model.n_features_in_
    if hasattr(model, "feature_names_in_"):
        report["features"] = model.feature_names_in_.tolist()
    if encoding is not None:
        report["columns"] = encoding.table_columns()
        report["categorical"] = [encoding.columns[k] for k in encoding.categories] or None
        if encoding.fill is not None:
            fills = enumerate(zip(encoding.columns, encoding.fill, strict=True))
            report["fill"] = {
                name: mean for k, (name, mean) in fills if k not in encoding.categories
            }
    if isinstance(model, LogisticCDAClassifier):
        report["multi_label"] = model.multi_label_ or None
        report["alpha"] = model.alpha_
        if model.l1_ratio > 0:
            report["n_features_used"] = int(model.coef_.any(axis=0).sum())
        report["rotations"] = int(model.n_iter_[0]) - 1 if hasattr(model, "n_iter_") else None
    elif hasattr(model, "intercept_"):
        report["n_problems"] = len(model.intercept_)
    for name, attribute in (
        ("n_landmarks", "landmark_indices_"),
        ("n_components", "components_"),
    ):
        if hasattr(model, attribute):
            report[name] = len(getattr(model, attribute))
    if hasattr(model, "history_"):
        report["mean_rotations"] = round(float(model.n_iter_.mean()) - 1, 1)
        report["stop_reasons"] = Counter(problem.stop_reason for problem in model.history_)
    report["parameters"] = model.get_params()
    if report["parameters"].get("C") == math.inf:  # which JSON cannot hold
        report["parameters"]["C"] = "inf"
    return {name: value for name, value in report.items() if value is not None}


def _as_lists(array: Any) -> Any:
    return (array.toarray() if sparse.issparse(array) else array).tolist()


def _line(item: tuple[str, Any]) -> str:
    name, value = item
    if isinstance(value, list):
        value = listing(value, 20)
    elif isinstance(value, dict):
        value = ", ".join(f"{key}={' '.join(repr(one).split())}" for key, one in value.items())
    return f"{name}: {value}"
