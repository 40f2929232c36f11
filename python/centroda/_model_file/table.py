"""How the columns of a table became a model's features, in a model file."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np

from centroda._model_file.values import Section
from centroda._tables.encoding import TableEncoding


def write_encoding(section: Section, encoding: TableEncoding) -> None:
    """A plain one has no 'table.columns', so a reader that knows no tables can apply the model."""
    if encoding.lists or encoding.is_plain:
        section.put("table.lists", encoding.lists, object)
    if encoding.is_plain:
        return
    lists = [encoding.categories.get(column, []) for column in range(len(encoding.columns))]
    section.put("table.columns", encoding.columns, object)
    section.put("table.n_categories", [len(categories) for categories in lists], np.int64)
    section.put("table.categories", [one for categories in lists for one in categories], object)
    section.put("table.fill", encoding.fill, np.float64)


def read_encoding(section: Section, model: Any) -> TableEncoding | None:
    """`model` is the estimator that takes the features."""
    n_features, has_lists = model.n_features_in_, "table.lists" in section
    lists = section.array("table.lists", "tx", None).tolist() if has_lists else []
    if "table.columns" not in section:
        names = getattr(model, "feature_names_in_", range(n_features))
        return TableEncoding([*map(str, names)], {}, None, lists) if has_lists else None
    columns = section.array("table.columns", "tx", None).tolist()
    counts = section.array("table.n_categories", "i8", len(columns)).tolist()
    if sum(max(count, 1) for count in counts) != n_features or min(counts) < 0:
        raise ValueError(f"Its entry 'table.n_categories' does not give {n_features} features.")
    texts = iter(section.array("table.categories", "tx", sum(counts)).tolist())
    fill = section.array("table.fill", "f8", len(columns)) if "table.fill" in section else None
    if fill is not None and not np.isfinite(fill).all():
        raise ValueError("Its entry 'table.fill' is not finite.")
    categories = {column: [*islice(texts, count)] for column, count in enumerate(counts) if count}
    return TableEncoding(columns, categories, None if fill is None else fill.tolist(), lists)
