"""Cross-validation and permutation tests of many models in one call."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import clone

from centroda import _parameters as parameters
from centroda._execution import execution
from centroda._linear.cda import CDAClassifier
from centroda._linear.logistic import LogisticCDAClassifier
from centroda._validation.blocks import Views
from centroda._validation.kept import read_keep
from centroda._validation.result import in_axes, summarize
from centroda._validation.rounds import Schedule
from centroda._validation.scorers import Scorer
from centroda._validation.shuffles import Shuffles
from centroda._validation.study import Study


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
    permute: str = "rows",
    cluster_level: float = 0.05,
    keep: Any = None,
) -> Any:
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
(n_rows, n_features, n_slices, ...)
        A slice is one time point of MNE's epochs, for example, or one layer of a network. Slices
        may have several axes, such as frequency and time.
    y : array of shape (n_rows,), or array, data frame or sparse matrix of shape (n_rows, n_columns)
        Class labels.
    cv : int, splitter or iterable of splits, default=5
        As in scikit-learn: a number gives stratified folds, without shuffling. With
        `permute="groups"` they also keep the groups whole.
    groups : array of shape (n_rows,), optional
        For `cv`, for the estimator's own search for `alpha`, and for `permute`.
    scoring : str, callable, list of str or dict of scorers, optional
        A scorer of scikit-learn, or several; None is accuracy. "accuracy", "balanced_accuracy",
        "neg_log_loss" and those that start with "roc_auc" are fast. Any other builds an estimator
        for each fit, and so does a `LogisticCDAClassifier` that searches for its `alpha`.
    features : list of arrays of column indices, or mask of shape (n_subsets, n_features), optional
        The features of each model, as a searchlight needs. A mask is sparse or boolean.
    generalize : bool, default=False
        Whether each slice's model is scored on every slice, rather than only on its own.
    n_permutations : int, default=0
        How often to repeat everything with shuffled labels. All models get the same shuffles.
    random_state : int or NumPy generator, optional
        Seeds the shuffles; an int gives those of `permutation_test_score`. None is a fixed seed.
    permute : {"rows", "groups"}, default="rows"
        "rows" shuffles the rows' labels, within each group if there are groups. "groups" shuffles
        the labels of whole groups, each of which has one, as patients and controls do.
    cluster_level : float, default=0.05
        The p-value up to which a slice joins a cluster.
    keep : list of "probabilities", "coefficients" and "patterns", optional
        What to return beside the scores, for the real labels.

    Returns
    -------
    ManyScores, or for several scorers a dict of them by name
        Its `scores` are models by splits, and NaN where a split cannot be fitted. It also has what
        `keep` names, and with permutations the p-values. The models take an axis for each of these
        that the call has, in this order: slices, test slices, subsets, columns.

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
    cluster_level = parameters.level("cluster_level", cluster_level)
    scorer = Scorer(clone(estimator), scoring, groups)
    views = Views(X, features, generalize)
    shuffles = Shuffles(permute, groups, views.n_rows, random_state)
    schedule = Schedule(scorer.read_column, views, y, cv, groups, n_permutations, shuffles)
    study = Study(scorer, views, schedule, read_keep(keep, views, schedule.columns))
    with execution(estimator.n_jobs, estimator.verbose, "cross-validation") as settings:
        study.run(settings)
    classes = [column.classes for column in schedule.columns]
    kept = in_axes(study.outputs, study.axes)
    kept["classes"] = classes if schedule.has_columns else classes[0]
    results = {
        name: summarize(scores, null, study.axes, name, cluster_level, kept)
        for name, scores, null in zip(scorer.names, study.scores, study.null, strict=True)
    }
    return results if scorer.is_several else results[scorer.names[0]]
