"""Local Fisher discriminant analysis as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from centroda import _core
from centroda._execution import quiet_execution
from centroda._few_shot.fitting import fit_in_core
from centroda._inputs import read_matrix, unchanged_on_failure
from centroda._parameters import choice, number
from centroda._survey import SurveyMixin


class LFDA(SurveyMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Local Fisher discriminant analysis: a supervised linear embedding.

    It keeps near classmates together and other classes apart (Sugiyama, 2007). Unlike LDA, it
    lets a class have several clusters and gives more than ``n_classes - 1`` components. They
    solve ``S_b v = λ B v``, where ``B = I + S_w / ρ`` and S_b and S_w are the local between-class
    and within-class scatter matrices.

    Parameters
    ----------
    n_components : int, optional
        At most the number of features. By default, ``min(n_features, n_rows - 1)``.
    n_neighbors : int, default=7
        The classmate whose distance is a row's local scale; in a smaller class, the farthest.
    affinity : {"local", "uniform"} or float, default="local"
        The weight of two classmates at distance d. ``"local"`` is exp(−d² / (s s′)), with s and
        s′ their local scales. ``"uniform"`` is 1, which is Fisher's analysis. A number γ gives
        exp(−γ d²), with d measured after any standardising.
    shrinkage : float, default=0.5
        ρ, as a multiple of ``tr(S_w) / (n_rows - n_classes)``. 0 gives the classical directions,
        which overfit when there are few rows for each feature.
    embedding : {"plain", "weighted", "orthonormal"}, default="plain"
        Keep the eigenvectors, with vᵀBv = 1; multiply each by √λ; or orthonormalise them, in
        the units of any standardising.
    standardize : bool or "auto", default="auto"
        Divide each feature by its standard deviation; ``"auto"`` evens out mixed units, as far as
        the labels do not show that they are information.
    outliers : {"auto", "keep"}, default="auto"
        "auto" leaves out a few rows that lie far beyond all the others, with a warning, unless
        they are evidence. "keep" trains on every row, and does not warn.
    n_jobs : int, optional
        Threads; by default, every core that the process may use. It does not change the result.
        The eigensolver runs on the threads of SciPy's LAPACK, which threadpoolctl limits.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The directions, in the units of X. The largest entry of each is positive.
    eigenvalues_ : ndarray of shape (n_components,)
        λ for each direction, largest first.
    mean_ : ndarray of shape (n_features,)
        The embedding is ``(X - mean_) @ components_.T``.
    feature_scales_ : ndarray of shape (n_features,)
        What standardising multiplied each feature by; 1 where it did nothing.
    outlier_rows_ : ndarray of shape (n_outliers,)
        The places of the rows that were left out, rising.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from centroda import LFDA
    >>> X, y = load_digits(return_X_y=True)
    >>> LFDA(12).fit_transform(X, y).shape
    (1797, 12)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 7,
        affinity: str | float = "local",
        shrinkage: float = 0.5,
        embedding: str = "plain",
        standardize: bool | str = "auto",
        outliers: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.affinity = affinity
        self.shrinkage = shrinkage
        self.embedding = embedding
        self.standardize = standardize
        self.outliers = outliers
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> LFDA:
        """Find the components.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Dense rows. float32, float64 and uint8 arrays are read in place.
        y : array-like of shape (n_rows,)
            The class of each row.

        Returns
        -------
        self
        """
        options = {
            "embedding": choice("embedding", self.embedding, ("plain", "weighted", "orthonormal")),
            "shrinkage": number("shrinkage", self.shrinkage, allow_zero=True),
        }
        with unchanged_on_failure(self):
            _, summary, arrays = fit_in_core(self, _core.fit_lfda, options, X, y)
            self.mean_, self.components_, self.eigenvalues_ = arrays
            self.feature_scales_ = summary["feature_scales"]
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.floating[Any]]:
        """Embed rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            float32 for float32 X and for whole numbers within ±65,536; otherwise float64.
        """
        check_is_fitted(self, "components_")
        X = read_matrix(self, X, reset=False, accept_sparse=False)
        arrays = self.mean_, self.components_
        mean, components = (np.require(array, np.float64, ["C", "A"]) for array in arrays)
        return _core.lfda_transform(X, mean, components, quiet_execution(self.n_jobs))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
