"""Categories and missing values as features: learning an encoding, and applying it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import get_tags

from centroda._execution import quiet_execution
from centroda._linear.targets import Target
from centroda._survey import survey
from centroda._tables.request import Data, listing
from centroda._tables.spelling import list_name, places_among, warn_of_rounded_codes
from centroda._warnings import warn

_MOST_DENSE_CATEGORIES = 256


class TableEncoding(NamedTuple):
    """A column of numbers is one feature, and a categorical one a feature for each category."""

    columns: list[str]
    categories: dict[int, list[str]]  # by position in `columns`; "" is the category of missing
    fill: list[float] | None  # for the missing numbers of each column; None refuses them
    lists: Sequence[str] = ()  # the columns of lists, which `columns` has as NAME[0], NAME[1], ...

    @property
    def is_plain(self) -> bool:
        """Whether the features are the table's own numbers, so that any matrix can give them."""
        return not self.categories and self.fill is None

    def table_columns(self) -> list[str]:
        """With each column of lists once, under its own name."""
        pairs = zip(self.columns, map(list_name, self.columns), strict=True)
        return [*dict.fromkeys(of if of and of in self.lists else name for name, of in pairs)]

    def feature_names(self) -> list[str]:
        return [
            feature
            for column, name in enumerate(self.columns)
            for feature in [f"{name}={one}" for one in self.categories.get(column, ())] or [name]
        ]


def takes_sparse(estimator: Any) -> bool:
    return get_tags(estimator).input_tags.sparse


def learn_encoding(
    data: Data, fill_missing: bool, weights: NDArray[np.float64] | None
) -> TableEncoding:
    """A missing number becomes its column's mean, which moves no row away from the centroid."""
    n_rows, width = data.X.shape
    weights = np.ones(n_rows) if weights is None else weights
    categories = {
        column: [texts[int(place)] for place in np.unique(data.X[weights > 0, column])]
        for column, texts in data.categories.items()
    }
    fill = None
    if fill_missing:
        fill = [0.0 if k in categories else _mean(data.X[:, k], weights) for k in range(width)]
    columns = data.feature_names or [*map(str, range(width))]
    return TableEncoding(columns, categories, fill, [*data.lists])


def _mean(values: NDArray[Any], weights: NDArray[np.float64]) -> float:
    """Without the column's outliers, such as a code of -9999, or every filled cell would be far."""
    is_there = ~np.isnan(values) & (weights > 0)
    if not is_there.any():
        return 0.0
    values, shares = values[is_there].astype(np.float64), weights[is_there]
    one_class = Target(np.zeros(1), np.zeros(len(values), np.int32), shares, "ovr")
    if outliers := survey(values[:, None], one_class, {}, quiet_execution(1)).outliers:
        values, shares = (np.delete(each, outliers["rows"]) for each in (values, shares))
    return float(values @ (shares / shares.sum()))


def encode(data: Data, encoding: TableEncoding, may_be_sparse: bool) -> Any:
    """The features. Missing numbers are filled in `data` itself."""
    X = data.X
    if encoding.fill is not None:
        np.copyto(X, encoding.fill, where=np.isnan(X))
    if not encoding.categories:
        return X
    widths = [len(encoding.categories.get(column, ())) or 1 for column in range(X.shape[1])]
    # Each cell gives one value of its row's features, so the table has the shape of CSR's arrays.
    values, features = np.array(X, order="C"), np.tile(np.cumsum([0, *widths[:-1]]), (len(X), 1))
    for column, known in encoding.categories.items():
        places = places_among(data.categories[column], known)[X[:, column].astype(np.intp)]
        values[:, column] = places >= 0
        features[:, column] += np.maximum(places, 0)
    offsets = np.arange(len(X) + 1) * X.shape[1]
    matrix = sparse.csr_array((values.ravel(), features.ravel(), offsets), (len(X), sum(widths)))
    is_sparse = may_be_sparse and sum(widths) - X.shape[1] > _MOST_DENSE_CATEGORIES
    return matrix if is_sparse else matrix.toarray()


def warn_of_new_values(data: Data, encoding: TableEncoding) -> None:
    for column, known in encoding.categories.items():
        texts = data.categories[column]
        warn_of_rounded_codes(encoding.columns[column], texts, known)
        if (new := np.flatnonzero(places_among(texts, known) < 0)).size:
            warn(
                f"In {np.isin(data.X[:, column], new).sum()} row(s), column "
                f"{encoding.columns[column]!r} holds {listing([texts[k] for k in new])}, which "
                "training did not see. They count as none of its categories."
            )
    if empty := [encoding.columns[k] for k in np.flatnonzero(np.isnan(data.X).all(axis=0))]:
        warn(f"No row has a value for {listing(empty)}, so it is filled in.")
