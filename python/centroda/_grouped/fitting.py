"""Fitting all groups: in one call to the core, or in one for each of joblib's tasks."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray

from centroda import _core
from centroda._execution import Execution, spread
from centroda._grouped.keys import Places
from centroda._grouped.models import GroupModels, stacked
from centroda._inputs import Matrix
from centroda._linear.splits import make_splits, read_cv
from centroda._linear.targets import Request, Split, Target

# Splits that hold out whole groups can judge only the few that their edges cut.
_LEAST_JUDGED = 0.25


class Centre(NamedTuple):
    """The core's Pooling, which centroda/detail/groups.hpp explains."""

    coef: NDArray[Any]
    intercept: NDArray[np.float64]
    scales: NDArray[np.float64]
    strength: float


class GroupFits(NamedTuple):
    models: GroupModels
    flags: NDArray[np.uint8]
    outlier_rows: NDArray[np.int64]


def splits_within_groups(
    pooled: Any, X: Matrix, target: Target, places: Places, searched: str
) -> list[Split]:
    """Those of the estimator's `cv`. A group's model is judged only where it has training rows."""
    splits = make_splits(pooled.cv, X, target, None, pooled.random_state, searched)
    if isinstance(read_cv(pooled.cv), Integral):
        return splits
    n_tested = n_judged = 0
    for split in splits:
        trained, tested = (np.bincount(places + 1, counts)[1:] for counts in split)
        n_tested, n_judged = n_tested + tested.sum(), n_judged + tested[trained > 0].sum()
    if n_judged < _LEAST_JUDGED * n_tested:
        raise ValueError(
            f"The estimator's cv mostly tests groups that it does not train on, so {searched} "
            "cannot be chosen. Sort the rows by time and not by group, or pass cv=None."
        )
    return splits


def fit_groups(
    pooled: Any,
    X: Matrix,
    target: Target,
    places: Places,
    centre: Centre | None,
    settings: Execution,
) -> GroupFits:
    """With the pooled model's arguments. Each group from 0 to the largest of `places` has a row.

    No centre gives separate fits, which search for alpha on the target's splits if it has any.
    """
    request = Request(pooled._options(), [target], pooled._alphas() if target.splits else ())
    count = int(places.max()) + 1
    if effective_n_jobs(None) == 1:
        flat = _core.fit_groups(X, request, places, count, centre, settings)
    else:
        flat = _fit_in_pieces(X, request, places, centre, settings, pooled.n_jobs)
    return GroupFits(stacked(flat, count, X.shape[1]), flat["flags"], np.sort(flat["outliers"]))


def _fit_in_pieces(
    X: Matrix,
    request: Request,
    places: Places,
    centre: Centre | None,
    settings: Execution,
    n_jobs: int | None,
) -> dict[str, Any]:
    """A piece is some whole groups. Each worker holds one, and gets only its rows."""
    n_workers, (room, settings) = effective_n_jobs(None), settings.set_aside()
    by_group = np.argsort(places, kind="stable")[np.count_nonzero(places < 0) :]
    starts = np.append(0, np.cumsum(np.bincount(places[by_group])))
    stored = X.nbytes if isinstance(X, np.ndarray) else X.data.nbytes + X.indices.nbytes
    step = max(
        1, min(-(-len(by_group) // n_workers), room * X.shape[0] // (stored + 1) // n_workers)
    )
    firsts = np.flatnonzero(np.diff(starts[:-1] // step, prepend=-1))

    def pieces() -> Iterator[tuple[Any, tuple[Any, ...], Execution]]:
        for first, end in pairwise([*firsts.tolist(), len(starts) - 1]):
            rows = by_group[starts[first] : starts[end]]
            own = X[rows], _on_rows(request, rows), places[rows] - first, end - first, centre
            yield rows, own, settings.part(starts[first] / starts[-1], starts[end] / starts[-1])

    results = []
    for rows, result in spread(_fit_piece, pieces(), n_jobs):
        results.append(result | {"outliers": rows[result["outliers"]]})
    return {name: np.concatenate([own.pop(name) for own in results]) for name in list(results[0])}


def _fit_piece(*arguments: Any) -> dict[str, Any]:
    """The core's own functions cannot be pickled."""
    return _core.fit_groups(*arguments)


def _on_rows(request: Request, rows: NDArray[np.intp]) -> Request:
    target = request.targets[0]
    own = target._replace(
        labels=target.labels[rows],
        weights=None if target.weights is None else target.weights[rows],
        splits=[Split(split.training[rows], split.test[rows]) for split in target.splits],
    )
    return request._replace(targets=[own])
