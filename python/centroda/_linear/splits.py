"""The splits on which logistic regression's penalty is chosen."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import model_selection

from centroda._linear.label_tables import LabelTable, Task
from centroda._linear.targets import Split, Target
from centroda._parameters import integer, seed

_DEFAULT_FOLDS = 5
# StratifiedGroupKFold weighs every fold for each group, which soon takes longer than the fits. More
# groups than these come out about as even if they are only dealt.
_MOST_GROUPS_PLACED_SINGLY = 500


def read_cv(cv: Any) -> Any:
    """A number of folds, a splitter or an iterable of splits."""
    if cv is None:
        return _DEFAULT_FOLDS
    if not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__")):
        return cv
    return integer("cv", cv, 2, ", None, a splitter or a list of splits")


def make_splits(
    cv: Any, X: Any, task: Task, groups: Any, random_state: Any, searched: str = "alpha"
) -> list[Split]:
    """Without the rows of weight 0. A class that a split would not train on joins its training."""
    n_rows = X.shape[0]
    groups, rows = read_groups(groups, n_rows), np.arange(n_rows)
    used = np.ones(n_rows, bool) if task.weights is None else task.weights > 0
    if isinstance(cv := read_cv(cv), Integral):
        pairs = _shuffled_folds(int(cv), task, groups, rows[used], random_state)
    else:
        y = task.indicator.tocsr() if isinstance(task, LabelTable) else task.classes[task.labels]
        pairs = model_selection.check_cv(cv).split(X, y, groups)

    splits = []
    for pair in pairs:
        train, test = (part[used[part]] for part in (rows_named(rows, p) for p in pair))
        if not isinstance(task, LabelTable) and len(train):
            untrained = np.bincount(task.labels[train], minlength=len(task.classes)) == 0
            train = np.concatenate([train, rows[used & untrained[task.labels]]])
            test = test[~untrained[task.labels[test]]]
        if len(train) and len(test):
            splits.append(
                Split(*(np.bincount(part, minlength=n_rows).astype("u4") for part in (train, test)))
            )
    if not splits:
        raise ValueError(
            f"No split of cv has rows both to train and to test on. Pass a number for {searched}."
        )
    return splits


def read_groups(groups: Any, n_rows: int) -> Any:
    if groups is not None and np.shape(groups) != (n_rows,):
        raise ValueError(
            f"groups has shape {np.shape(groups)}, but X has {n_rows} rows. "
            "Pass one group for each row."
        )
    return groups if groups is None else np.asarray(groups)


def group_numbers(groups: Any, n_rows: int) -> NDArray[np.int32] | None:
    if groups is None:
        return None
    return np.unique(read_groups(groups, n_rows), return_inverse=True)[1].astype(np.int32)


def with_groups(targets: list[Target], groups: Any, n_rows: int) -> list[Target]:
    """For CDA, whose folds the core deals."""
    if (numbers := group_numbers(groups, n_rows)) is None:
        return targets
    return [target._replace(groups=numbers) for target in targets]


def rows_named(rows: NDArray[Any], part: Any) -> NDArray[Any]:
    """`part` holds numbers of rows, or is a mask."""
    try:
        return rows[np.asarray(part)] if len(part) else rows[:0]
    except IndexError as error:
        raise ValueError(f"A split of cv does not fit the {len(rows)} rows of X: {error}") from None


def _shuffled_folds(
    n_folds: int, task: Task, groups: Any, rows: NDArray[np.intp], random_state: Any
) -> list[Any]:
    """They are stratified and keep groups whole. Small data gets fewer."""
    labels = np.zeros(len(rows), int) if isinstance(task, LabelTable) else task.labels[rows]
    n_folds = min(n_folds, np.bincount(labels).max())
    kind = model_selection.StratifiedKFold
    if groups is not None:
        groups, kind = groups[rows], model_selection.StratifiedGroupKFold
        names, places = np.unique(groups, return_inverse=True)
        n_folds = min(n_folds, len(names))
    if n_folds < 2:
        return []
    if groups is not None and len(names) > _MOST_GROUPS_PLACED_SINGLY:
        folds = _dealt_groups(n_folds, labels, places, seed(random_state))[places]
        return [(rows[folds != fold], rows[folds == fold]) for fold in range(n_folds)]
    with warnings.catch_warnings():
        # Rare classes are dealt with above, and the labels are known to be classes.
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        splitter = kind(n_folds, shuffle=True, random_state=seed(random_state))
        return [(rows[train], rows[test]) for train, test in splitter.split(labels, labels, groups)]


def _dealt_groups(
    n_folds: int, labels: NDArray[Any], places: NDArray[np.intp], random_seed: int
) -> NDArray[np.intp]:
    """Each group's fold. They are dealt in turn, by their rarest class and then by its rows."""
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))[labels]
    rarest = np.full(places.max() + 1, rarity.max())
    np.minimum.at(rarest, places, rarity)
    sizes = np.bincount(places, rarity == rarest[places])
    ties = np.random.default_rng(random_seed).random(len(sizes))
    return np.argsort(np.lexsort((ties, -sizes, rarest))) % n_folds
