"""Linear centroid discriminant analysis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from centroda import _core
from centroda._execution import Execution
from centroda._inputs import Matrix
from centroda._linear.cda_base import BaseCDA
from centroda._linear.splits import with_groups
from centroda._linear.targets import Request, Target
from centroda._parameters import Options


class CDAClassifier(BaseCDA):
    """A linear classifier that rotates the line between two class centroids.

    float32, float64 and uint8 rows, dense or CSR, are read in place. Classes count equally,
    whatever their sizes, unless `priors` says otherwise.

    Parameters
    ----------
    weighting : {"distance", "margin"}, default="distance"
        "distance" is the paper's method. "margin" is class-balanced logistic regression by the
        same two passes, and is usually the more accurate.
    search : {"fibonacci", "bayes"}, default="fibonacci"
        How distance weighting finds each angle.
    alpha : float or "auto", default=0.03
        The penalty of margin weighting, relative to the total variance. "auto" cross-validates it.
    max_iter : int, default=50
        Most rotations. 0 keeps the line between the centroids: the centroid discriminant basis,
        or CDB0.
    tol : float, default=1e-3
        Distance weighting stops when its last ten scores vary by less than this share. Margin
        weighting stops when a rotation gains less than this share of the objective, and a bound
        shows that the optimum is within 100 times it.
    n_folds : int, default=1
        Distance weighting averages the operating point over this many folds.
    n_null : int, default=0
        Distance weighting checks its best angle against this many random ones.
    standardize : "auto" or bool, default="auto"
        True divides each feature by its standard deviation. "auto" evens out mixed units, as far
        as the labels do not show that they are information.
    outliers : {"auto", "keep"}, default="auto"
        "auto" leaves out a few rows that lie far beyond all the others, with a warning, unless
        they are evidence. "keep" trains on every row, and does not warn.
    coding : {"ovo", "ovr"} or matrix of shape (n_classes, n_problems), default="ovo"
        The binary problems. A matrix holds +1, -1 and 0 (left out), in the order of `classes_`.
    priors : None, "empirical", dict by class or array of shape (n_classes,), default=None
        None is equal priors, which suits balanced accuracy. "empirical" is the classes' shares,
        which suits plain accuracy.
    calibration : {"held-out", "training"}, default="held-out"
        The rows that calibrate the probabilities. Where rows are few, "held-out" trains up to five
        more models to get them. "training" never does, so it is faster, but too sure of itself.
    n_jobs : int, optional
        Threads. None uses the cores that the process may use. The model does not depend on it.
    random_state : int or NumPy generator, optional
        Seeds folds and random angles. None is a fixed seed.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (n_problems, n_features)
        In the units of X; float64 for float64 X or large whole numbers, and otherwise float32.
    intercept_ : array of shape (n_problems,)
    code_ : sparse int8 array of shape (n_classes, n_problems)
    n_iter_ : array of shape (n_problems,)
        Lines tried, counting CDB0 as 1.
    history_ : sequence of length n_problems
        Each item has `scores` and `angles` (degrees) by rotation, `stop_reason` and `p_value`.
    alpha_ : float or None
        The penalty used; None for distance weighting.
    objective_, gap_ : float or None
        The sum of the problems' penalised objectives at the end of the fit, and an upper bound on
        how far that is above its least value. None for distance weighting.
    feature_scales_ : array of shape (n_features,)
        What `standardize` multiplied each feature by. `coef_` already includes it.
    outlier_rows_ : array of shape (n_outliers,)
        The places of the rows that were left out, rising.
    temperature_, tail_ : float
        The calibration from the classes' losses to their probabilities.
    lean_ : array of shape (n_classes,) or None
        The log odds that the problems already give each class, which priors do not add again.
    priors_ : array of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : array of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from centroda import CDAClassifier
    >>> model = CDAClassifier().fit([[0, 0], [1, 0], [3, 1], [4, 2]], ["a", "a", "b", "b"])
    >>> model.predict([[0.5, 0], [4, 1]]).tolist()
    ['a', 'b']
    """

    coef_: NDArray[Any]

    def __init__(
        self,
        weighting: str = "distance",
        *,
        search: str = "fibonacci",
        alpha: float | str = 0.03,
        max_iter: int = 50,
        tol: float = 1e-3,
        n_folds: int = 1,
        n_null: int = 0,
        standardize: bool | str = "auto",
        outliers: str = "auto",
        coding: Any = "ovo",
        priors: Any = None,
        calibration: str = "held-out",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.weighting = weighting
        self.search = search
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.n_folds = n_folds
        self.n_null = n_null
        self.standardize = standardize
        self.outliers = outliers
        self.coding = coding
        self.priors = priors
        self.calibration = calibration
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _train(
        self,
        models: Any,
        X: Any,
        targets: list[Target],
        options: Options,
        settings: Execution,
        groups: Any = None,
    ) -> None:
        targets = with_groups(targets, groups, X.shape[0])
        results = _core.fit(X, Request(options, targets), settings)
        for model, target, result in zip(models, targets, results, strict=True):
            model.coef_ = result["coef"]
            model._adopt(result, target.classes)

    def _apply(self, function: Callable[..., Any], X: Matrix) -> NDArray[Any]:
        return self._apply_linear(function, X, "coef_")
