"""Kernel centroid discriminant analysis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import Tags, assert_all_finite

from centroda import _core
from centroda import _parameters as parameters
from centroda._execution import Execution
from centroda._inputs import Matrix, real_type
from centroda._kernel import functions
from centroda._kernel.basis import KernelBasis
from centroda._kernel.functions import Kernel, row_blocks, standardised
from centroda._linear.cda_base import BaseCDA
from centroda._linear.splits import with_groups
from centroda._linear.targets import Request, Target
from centroda._parameters import Options
from centroda._survey import Survey, survey

_MOST_EXACT_ROWS = 10_000
_AUTO_LANDMARKS = 2_000


class KernelCDAClassifier(BaseCDA):
    """CDA in the space of a kernel, exactly or on landmarks.

    The arguments and attributes of `CDAClassifier` apply, with those below. Rows are scaled as
    `standardize` says before the kernel sees them. The linear kernel finds the lines of a
    `CDAClassifier` with the same `alpha`, though its probabilities may differ a little.

    Parameters
    ----------
    alpha : float or "auto", default=0.003
    kernel : str or callable, default="rbf"
        A name of `sklearn.metrics.pairwise_kernels`; a function from two matrices of rows to their
        kernel matrix; or "precomputed", where X holds kernel values against the training rows.
    gamma : "scale", "median" or float, default="scale"
        "scale" is 1 / total variance. "median" is 1 / (0.2 · median squared distance).
    degree : int, default=3
    coef0 : float, default=1.0
    n_landmarks : "auto", None or int, default="auto"
        Train on Nyström features of this many sampled rows, in time linear in the rows. None is
        exact. "auto" is exact up to 10,000 rows and for a precomputed kernel, and otherwise 2,000.

    Attributes
    ----------
    dual_coef_ : array of shape (n_problems, n_landmarks)
        Weights of the kernel values against the landmarks.
    landmark_indices_ : array of shape (n_landmarks,)
        The training rows that the model keeps; in exact mode, all that have weight.
    landmarks_ : array or sparse matrix of shape (n_landmarks, n_features), or None
        Those rows, as `(X - origin_) * scale_`. None for a precomputed kernel, as are the next
        three.
    scale_ : array of shape (n_features,)
    origin_ : array of shape (n_features,) or None
        The mean, where subtracting it changes nothing but the rounding. Of sparse rows, only in
        the columns where it dwarfs the spread.
    gamma_ : float
    coef_ : array of shape (n_problems, n_features)
        Only for the linear kernel: the weights of `X - origin_`.

    Examples
    --------
    >>> from centroda import KernelCDAClassifier
    >>> X, xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> KernelCDAClassifier().fit(X, xor).predict(X).tolist()
    [0, 1, 1, 0]
    """

    dual_coef_: NDArray[Any]
    landmark_indices_: NDArray[np.intp]
    landmarks_: Any
    scale_: Any
    origin_: Any
    gamma_: Any
    _reads_narrow_rows = False
    _kernel: Kernel  # as fitted, whatever `set_params` does later

    def __init__(
        self,
        weighting: str = "distance",
        *,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_landmarks: int | str | None = "auto",
        search: str = "fibonacci",
        alpha: float | str = 0.003,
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
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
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

    @property
    def coef_(self) -> NDArray[Any]:
        if self._kernel.function != "linear":
            raise AttributeError("coef_ exists only for kernel='linear'; see dual_coef_.")
        coef = (self.dual_coef_ @ self.landmarks_) * self.scale_
        return coef.astype(self.dual_coef_.dtype)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _options(self) -> Options:
        if not callable(self.kernel):
            parameters.choice("kernel", self.kernel, functions.KERNEL_NAMES)
        if not (isinstance(self.gamma, str) and self.gamma in ("scale", "median")):
            parameters.number(
                "gamma", self.gamma, allow_zero=False, otherwise=", 'scale' or 'median'"
            )
        parameters.integer("degree", self.degree, 1)
        if not isinstance(self.coef0, int | float | np.number) or not np.isfinite(self.coef0):
            raise ValueError(f"coef0={self.coef0!r} must be a finite number.")
        if self.n_landmarks is not None and not np.array_equal(self.n_landmarks, "auto"):
            parameters.integer("n_landmarks", self.n_landmarks, 2, ", 'auto' or None")
        return super()._options()

    def _model_width(self, X: Matrix, weights: NDArray[np.float64] | None) -> int:
        precomputed = self.kernel == "precomputed"
        if precomputed and X.shape[0] != X.shape[1]:
            assert_all_finite(X, input_name="X")
            raise ValueError(
                f"A precomputed kernel must be a square matrix, but X has shape {X.shape}. "
                "Pass the kernel between the training rows and themselves."
            )
        n_rows = X.shape[0] if weights is None else int(np.count_nonzero(weights))
        if isinstance(self.n_landmarks, str) and not precomputed and n_rows > _MOST_EXACT_ROWS:
            width = min(_AUTO_LANDMARKS, functions.affordable_landmarks(n_rows, real_type(X)))
        elif self.n_landmarks is None or isinstance(self.n_landmarks, str):
            width = n_rows
        else:
            width = min(int(self.n_landmarks), n_rows)
        if not precomputed or sparse.issparse(X) or width < n_rows:  # else it is read in place
            functions.check_kernel_size(n_rows, width, real_type(X))
        return width

    def _train(
        self,
        models: Any,
        X: Matrix,
        targets: list[Target],
        options: Options,
        settings: Execution,
        groups: Any = None,
    ) -> None:
        targets = with_groups(targets, groups, X.shape[0])
        # Scaling, gamma and landmarks depend on the weights, so only equal weights share a kernel.
        step = len(targets) if all(t.weights is targets[0].weights for t in targets) else 1
        for group, part in settings.in_steps(len(targets), step):
            self._train_on_one_kernel(models[group], X, targets[group], options, part)

    def _train_on_one_kernel(
        self, models: Any, X: Matrix, targets: list[Target], options: Options, settings: Execution
    ) -> None:
        surveys = (survey(X, target, options, settings.part(0, 0)) for target in targets)
        found = next(surveys)
        if self.kernel == "precomputed":
            found = found._replace(outliers=None, weights=None, used_labels=False)
        if found.used_labels and not all(_shares_kernel(found, other) for other in surveys):
            for one, part in settings.in_steps(len(targets)):
                self._train_on_one_kernel(models[one], X, targets[one], options, part)
            return
        if found.weights is not None:
            targets = [targets[0]._replace(weights=found.weights)]
        weights = targets[0].weights
        rows = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights)
        width = self._model_width(X, weights)
        exact = width == len(rows)
        in_place = exact and self.kernel == "precomputed" and not sparse.issparse(X)
        basis = self._choose_scaling(X, rows, found, options["seed"])
        if exact:
            basis = basis.on_rows(X, np.arange(len(X)) if in_place else rows)
        else:
            drawn = np.random.RandomState(options["seed"]).choice(rows, width, replace=False)
            basis = basis.on_rows(X, drawn).whitened(X)
            options = options | {"standardize": "never", "outliers": "keep"}
        if weights is not None and not in_place:
            kept, groups = weights[rows], targets[0].groups
            groups = None if groups is None else groups[rows]
            targets = [
                t._replace(labels=t.labels[rows], weights=kept, groups=groups) for t in targets
            ]

        share = 0.4 if exact else 0.7
        values = basis.training_matrix(X, None if in_place else rows, settings.part(0, share))
        results = _core.fit(
            values, Request(options, targets, is_kernel=exact), settings.part(share, 1)
        )
        for model, target, result in zip(models, targets, results, strict=True):
            model._keep_basis(basis)
            model.dual_coef_ = basis.dual(result["coef"])
            result.update(feature_scales=basis.scale, outliers=found.outliers)
            model._adopt(result, target.classes)

    def _choose_scaling(
        self, X: Matrix, rows: NDArray[np.intp], found: Survey, seed: int
    ) -> KernelBasis:
        """A basis with its scale, origin and gamma, and no landmarks yet."""
        if self.kernel == "precomputed":
            return KernelBasis(self._kernel_with(None), None, None)
        origin, (mean, scale, total_variance) = None, found[:3]
        if self.kernel in functions.CENTRED_KERNELS:
            # A sparse column whose mean dwarfs the spread has few zeros to lose.
            centred = np.abs(mean * scale) > 32 * np.sqrt(total_variance)
            if not sparse.issparse(X):
                origin = mean.astype(real_type(X))
            elif centred.any():
                origin = (mean * centred).astype(real_type(X))
        if self.gamma == "scale":
            gamma = 1 / total_variance if total_variance > 0 else 1.0
        elif self.gamma == "median":
            sample = np.random.RandomState(seed).permutation(rows)[:1000]
            gamma = functions.median_gamma(standardised(X[sample], scale, origin))
        else:
            gamma = float(self.gamma)
        return KernelBasis(self._kernel_with(gamma), scale, origin)

    def _kernel_with(self, gamma: Any) -> Kernel:
        return Kernel(self.kernel, gamma, self.degree, self.coef0)

    def _keep_kernel(self) -> None:
        self._kernel = self._kernel_with(self.gamma_)

    def _keep_basis(self, basis: KernelBasis) -> None:
        """The public attributes are the stored state, so a pickle holds no whitening."""
        self._kernel, self.gamma_ = basis.kernel, basis.kernel.gamma
        self.scale_, self.origin_ = basis.scale, basis.origin
        self.landmark_indices_, self.landmarks_ = basis.indices, basis.landmarks

    def _apply(self, function: Callable[..., Any], X: Matrix) -> NDArray[Any]:
        _core.check_matrix(X)
        assert_all_finite(X, input_name="X")
        basis = KernelBasis(
            self._kernel, self.scale_, self.origin_, self.landmark_indices_, self.landmarks_
        )
        blocks = row_blocks(X.shape[0], basis.block_width(X))
        return np.concatenate(
            [self._apply_linear(function, basis.values(X[b]), "dual_coef_") for b in blocks]
        )


def _shares_kernel(first: Survey, other: Survey) -> bool:
    clean = first.outliers is None and other.outliers is None
    return clean and np.array_equal(first.scale, other.scale)
