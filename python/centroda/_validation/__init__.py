"""Cross-validation and permutation tests of many models in one call."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from centroda import _parameters as parameters
from centroda._execution import Execution, execution
from centroda._linear.cda import CDAClassifier
from centroda._linear.logistic import LogisticCDAClassifier
from centroda._validation.blocks import Block, Views
from centroda._validation.flags import warn_of_fits, warn_of_undefined_scores
from centroda._validation.result import ManyScores, summarize
from centroda._validation.rounds import Rounds, Schedule
from centroda._validation.scorers import Scorer


def cross_validate_many(
    estimator: CDAClassifier | LogisticCDAClassifier,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    scoring: Any = None,
    features: Any = None,
    generalize: bool = False,
    n_permutations: int = 0,
    random_state: Any = None,
) -> ManyScores:
    """Cross-validate a model for each slice of X, subset of its features and column of y.

    Each score equals that of scikit-learn's `cross_val_score`, up to rounding, but no estimator is
    built for a fit. Working memory stays within scikit-learn's `working_memory` setting. The
    estimator's `n_jobs` sets the threads, and its `verbose` shows one progress bar for all. Within
    `joblib.parallel_config(backend="dask")`, the slices and subsets are spread over the cluster.

    Parameters
    ----------
    estimator : LogisticCDAClassifier or CDAClassifier
        It is left as it is. Its scaling and calibration see only each split's training rows.
    X : array, data frame or sparse matrix of shape (n_rows, n_features), or array of shape \
(n_rows, n_features, n_slices)
        A slice is one time point of MNE's epochs, for example, or one layer of a network.
    y : array of shape (n_rows,), or array, data frame or sparse matrix of shape (n_rows, n_columns)
        Class labels.
    cv : int, splitter or iterable of splits, default=5
        As in scikit-learn: a number gives stratified folds, without shuffling.
    groups : array of shape (n_rows,), optional
        For `cv`. Labels are also permuted only within each group.
    scoring : str or callable, optional
        A scorer of scikit-learn; None is accuracy. "accuracy", "balanced_accuracy", "roc_auc" and
        "neg_log_loss" are fast. Any other builds an estimator for each fit, and so does a
        `LogisticCDAClassifier` that searches for its `alpha`.
    features : list of arrays of column indices, or mask of shape (n_subsets, n_features), optional
        The features of each model, as a searchlight needs. A mask is sparse or boolean.
    generalize : bool, default=False
        Whether each slice's model is scored on every slice, rather than only on its own.
    n_permutations : int, default=0
        How often to repeat everything with shuffled labels. All models get the same shuffles.
    random_state : int or NumPy generator, optional
        Seeds the shuffles; an int gives those of `permutation_test_score`. None is a fixed seed.

    Returns
    -------
    ManyScores
        Its `scores` are models by splits. With permutations it also has `permutation_scores`,
        `p_values` and `corrected_p_values`. The models take one axis for each of these that the
        call has, in this order: slices, test slices, subsets, columns.

    Examples
    --------
    >>> import numpy as np
    >>> from centroda import LogisticCDAClassifier, cross_validate_many
    >>> X, y = np.random.default_rng(0).normal(size=(60, 8, 3)), np.arange(60) % 2
    >>> X[y == 1, :, 2] += 2
    >>> result = cross_validate_many(LogisticCDAClassifier(), X, y, n_permutations=99)
    >>> result.scores.shape
    (3, 5)
    >>> (result.corrected_p_values < 0.05).tolist()
    [False, False, True]
    """
    if not isinstance(estimator, CDAClassifier | LogisticCDAClassifier):
        raise TypeError(
            f"cross_validate_many needs a LogisticCDAClassifier or CDAClassifier, not "
            f"{estimator!r}. They scale each split's features themselves, so they need no pipeline."
        )
    n_permutations = parameters.integer("n_permutations", n_permutations, 0)
    scorer = Scorer(clone(estimator), scoring)
    views = Views(X, features, generalize)
    schedule = Schedule(scorer.read_column, views, y, cv, groups, n_permutations, random_state)
    with execution(estimator.n_jobs, estimator.verbose, "cross-validation") as settings:
        scores, null = _score_all(scorer, views, schedule, settings)
    axes = views.axes + ("column",) * schedule.has_columns
    return summarize(scores, null, axes, scorer.name)


def _score_all(
    scorer: Scorer, views: Views, schedule: Schedule, settings: Execution
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The scores by split, and the mean score of each permutation. Both have every model axis."""
    models = (*views.shape, schedule.n_columns)
    scores = np.empty((*models, schedule.n_splits))
    null = np.empty((*models, schedule.n_permutations))
    flags = np.zeros(scores[:, 0].shape, np.uint8)
    for (at, columns, permutations), (values, own) in _run(scorer, views, schedule, settings):
        if permutations is None:
            scores[(*at, columns)] = values[..., 0, :, :]
            flags[at[0], at[2], columns] = own[..., 0, :, :]
        else:
            null[(*at, columns, permutations)] = values.mean(axis=-1).swapaxes(-1, -2)
    warn_of_fits(flags, views.axes, schedule.has_columns, scorer.estimator)
    warn_of_undefined_scores(scores, null)
    return scores, null


def _run(
    scorer: Scorer, views: Views, schedule: Schedule, settings: Execution
) -> Iterator[tuple[Any, Any]]:
    """Where each piece of work belongs, and what `Scorer.score` made of it."""
    n_workers = effective_n_jobs(None)
    for_rounds, settings = settings.set_aside()
    for_slices, settings = settings.set_aside()
    total = float(np.prod(views.shape)) * schedule.n_columns * (1 + schedule.n_permutations)
    done = 0.0

    def pieces() -> Iterator[tuple[Any, Block, Rounds, Execution]]:
        """Each with its stretch of the progress bar."""
        nonlocal done
        for columns, permutations, rounds in schedule.chunks(for_rounds):
            for at, block in views.blocks(for_slices, n_workers):
                before, done = done, done + np.prod(block.shape) * len(rounds.labels) / total
                yield (at, columns, permutations), block, rounds, settings.part(before, done)

    if n_workers == 1:
        for place, block, rounds, part in pieces():
            yield place, scorer.score(block, rounds, part)
            _finish(part)
        return
    n_threads = 1 if scorer.estimator.n_jobs is None else settings.n_threads
    remote = Execution(n_threads, settings.memory_budget)
    with Parallel(batch_size=1) as parallel:
        waiting = pieces()
        while wave := list(itertools.islice(waiting, n_workers)):
            tasks = (delayed(scorer.score)(block, rounds, remote) for _, block, rounds, _ in wave)
            yield from zip([place for place, *_ in wave], parallel(tasks), strict=True)
            _finish(wave[-1][-1])


def _finish(part: Execution) -> None:
    if part.progress is not None:
        part.progress(1.0)
