"""The labels, real and shuffled, and their splits, in chunks that fit the memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from centroda import _warnings
from centroda._labels import as_labels, encode_labels
from centroda._linear.fit_many import read_columns
from centroda._linear.splits import read_groups, rows_named
from centroda._validation.blocks import Indices, Views
from centroda._validation.shuffles import Shuffles

Split = tuple[Indices, Indices]

_MOST_CHUNK_BYTES = 2**27  # of two chunks, as the next is made while one is held; more is no faster
_BYTES_OF_A_SPLIT = 600  # beside its rows: Python's objects, and the core's records
_BYTES_OF_A_SCORE = 20  # with its copies on the way to a mean


class Column(NamedTuple):
    """What the estimator's arguments mean for one column of y."""

    classes: NDArray[Any]
    coding: Any  # None for logistic regression
    by_class: Sequence[float]  # CDA's priors, or none for "empirical"; or the class weights


class Rounds(NamedTuple):
    """A round is one row of `labels` with one of its splits."""

    columns: list[Column]
    labels: Indices  # places among the classes; the columns follow each other for each permutation
    splits: list[Split]  # all different
    split_of: Indices  # permutations by columns by splits

    def test_sizes(self) -> list[int]:
        """Of each round in turn."""
        return [len(self.splits[split][1]) for split in self.split_of.flat]


class Schedule:
    """The rounds of a call: those of the real labels, and then those of each permutation."""

    def __init__(
        self,
        read_column: Callable[[NDArray[Any]], Column],
        views: Views,
        y: Any,
        cv: Any,
        groups: Any,
        n_permutations: int,
        shuffles: Shuffles,
    ) -> None:
        if y is None:
            raise ValueError("cross_validate_many needs the labels y, but y is None.")
        y = y if hasattr(y, "columns") or sparse.issparse(y) else as_labels(y)
        self._read_column, self._views = read_column, views
        self._names, self._labels_of = read_columns(y, "y", views.n_rows)
        self.has_columns, self.n_columns = len(y.shape) == 2, len(self._names)
        self.n_permutations = n_permutations
        self._groups = read_groups(groups, views.n_rows)
        self._shuffles = shuffles

        self.columns, faults = [], []
        for place, name in enumerate(self._names):  # all are checked before any is fitted
            column, labels = self._column(place)
            self.columns.append(column)
            if n_permutations and (fault := shuffles.fault(labels)):
                faults.append((name, fault))
        self._warn_of_idle_shuffles(faults)
        labels = self._column(0)[1]
        if shuffles.are_of_groups and (cv is None or isinstance(cv, Integral)):
            cv = StratifiedGroupKFold(5 if cv is None else cv)
        self._cv = check_cv(cv, labels, classifier=True)
        self.n_splits = self._cv.get_n_splits(views.X, labels, self._groups)
        if self.n_splits == 0:
            raise ValueError("cv has no splits. A generator of splits can be used only once.")

    def chunks(
        self, budget: int, n_scorers: int, kept_bytes: int
    ) -> Iterator[tuple[slice, slice | None, Rounds]]:
        """Rounds, after the columns and the permutations that they cover; None for real labels.

        A model of a real column keeps `kept_bytes`.
        """
        n_rows, n_scores = self._views.n_rows, n_scorers * int(np.prod(self._views.shape))
        round_bytes = 2 * (8 * n_rows + _BYTES_OF_A_SPLIT + _BYTES_OF_A_SCORE * n_scores)
        room = max(1, min(budget, _MOST_CHUNK_BYTES) // (self.n_splits * round_bytes))
        step = max(1, room // self.n_columns)
        yield from self._chunks_of(
            [np.arange(n_rows)], None, min(room, max(1, budget // (kept_bytes + 1)))
        )
        for first in range(0, self.n_permutations, step):
            orders = [self._shuffles.draw() for _ in range(min(step, self.n_permutations - first))]
            yield from self._chunks_of(orders, slice(first, first + step), room)

    def _chunks_of(
        self, orders: list[Any], permutations: slice | None, most_columns: int
    ) -> Iterator[tuple[slice, slice | None, Rounds]]:
        for first in range(0, self.n_columns, most_columns):
            part = slice(first, first + most_columns)
            columns, real = zip(*map(self._column, range(self.n_columns)[part]), strict=True)
            labels = np.array([own[order] for order in orders for own in real])
            splitter = _Splitter(self._cv, self._views.X, self._groups, self.n_splits)
            places = [
                splitter.places(own, columns[k % len(columns)].classes)
                for k, own in enumerate(labels)
            ]
            split_of = np.array(places, np.int32).reshape(len(orders), len(columns), -1)
            yield part, permutations, Rounds(list(columns), labels, splitter.splits, split_of)

    def _column(self, place: int) -> tuple[Column, Indices]:
        try:
            classes, labels = encode_labels(self._labels_of(place))
            return self._read_column(classes), labels
        except ValueError as error:
            if not self.has_columns:
                raise
            name = self._names[place]
            raise ValueError(f"Column {name!r} of y cannot be fitted: {error}") from None

    def _warn_of_idle_shuffles(self, faults: list[tuple[Any, str]]) -> None:
        """`faults` are by the columns' names."""
        if faults:
            name, fault = faults[0]
            more = f" and {len(faults) - 1:,} more" * (len(faults) > 1)
            _warnings.warn(fault.format(f" in column {name!r}{more}" * self.has_columns))


class _Splitter:
    """Splits one vector of labels after another, and keeps each different split once."""

    def __init__(self, cv: Any, X: Any, groups: Any, n_splits: int) -> None:
        self._cv, self._X, self._groups, self._n_splits = cv, X, groups, n_splits
        self._rows = np.arange(X.shape[0], dtype=np.int32)
        self._places: dict[tuple[bytes, bytes], int] = {}
        self._deals: dict[bytes, Indices] = {}
        self.splits: list[Split] = []

    def places(self, labels: Indices, classes: NDArray[Any]) -> list[int]:
        """Where the splits of these labels are among `splits`."""
        cv = self._cv
        if type(cv) is StratifiedKFold and (
            not cv.shuffle or isinstance(cv.random_state, Integral)
        ):
            tests = self._stratified_folds(labels) == np.arange(self._n_splits)[:, None]
            pairs = [(self._rows[~test], self._rows[test]) for test in tests]
        else:
            # scikit-learn refuses labels that are numbers held as objects.
            y = (np.array(classes.tolist()) if classes.dtype == object else classes)[labels]
            pairs = [self._checked(*pair) for pair in cv.split(self._X, y, self._groups)]
        if len(pairs) != self._n_splits:
            raise ValueError(f"cv gave {len(pairs)} splits, but stated {self._n_splits}.")
        return [self._place_of(*pair) for pair in pairs]

    def _stratified_folds(self, labels: Indices) -> Indices:
        """Each row's fold. StratifiedKFold takes far longer than five small fits.

        The fold of a class's k-th row depends only on the classes' sizes and on the order in which
        they first occur. So it is asked once for each such pattern.
        """
        by_class, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
        first_rows = by_class[np.cumsum(sizes) - sizes]
        pattern = sizes.tobytes() + np.argsort(first_rows).tobytes()
        folds = np.empty(len(labels), np.int32)
        if pattern not in self._deals:
            for fold, (_, test) in enumerate(self._cv.split(labels, labels, self._groups)):
                folds[test] = fold
            self._deals[pattern] = folds[by_class]
        folds[by_class] = self._deals[pattern]
        return folds

    def _checked(self, training: Any, test: Any) -> Split:
        training, test = rows_named(self._rows, training), rows_named(self._rows, test)
        if not (training.ndim == test.ndim == 1 and training.size and test.size):
            raise ValueError("Each split of cv needs one or more training rows and test rows.")
        return training, test

    def _place_of(self, training: Indices, test: Indices) -> int:
        key = training.tobytes(), test.tobytes()
        if (place := self._places.setdefault(key, len(self.splits))) == len(self.splits):
            self.splits.append((training, test))
        return place
