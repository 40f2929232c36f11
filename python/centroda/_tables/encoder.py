"""The step that turns a data frame into a model's features. Pickles name this module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from centroda._grouped.keys import find_groups
from centroda._grouped.written_keys import KeyedRows
from centroda._inputs import read_weights
from centroda._tables.encoding import TableEncoding, encode, learn_encoding, warn_of_new_values
from centroda._tables.request import Data, Request, require_arrow


class TableEncoder(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Encodes a data frame as the command line encodes a file. `centroda.load` makes it.

    Parameters
    ----------
    columns : list of str
        The columns that give features.
    categorical : list of int
        The positions in `columns` of those that give a feature for each category.
    fill_missing : bool
        Whether a missing number becomes its column's mean, and missing is a category.
    by : list of str
        The key's columns, which are passed on to a `GroupedClassifier`.
    label : str or None
        The column that the model predicts.
    has_header : bool
        Whether the training file had names. If not, columns go by position.
    accept_sparse : bool
        Whether the next step takes sparse rows, which many categories then give.

    Attributes
    ----------
    categories_ : dict
        The categories of each position in `categorical`. The empty text is that of missing cells.
    fill_ : list of float, or None
        What a missing number becomes, in each of `columns`.
    keys_ : list of list of str
        The values of each column in `by`.
    lists_ : list of str
        The columns of lists, which `columns` has as NAME[0], NAME[1] and so on.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns that a frame needs, with those of the key last. Only if `has_header`.
    n_features_in_ : int
    """

    def __init__(
        self,
        columns: Sequence[str],
        *,
        categorical: Sequence[int] = (),
        fill_missing: bool = False,
        by: Sequence[str] = (),
        label: str | None = None,
        has_header: bool = True,
        accept_sparse: bool = False,
    ) -> None:
        self.columns = columns
        self.categorical = categorical
        self.fill_missing = fill_missing
        self.by = by
        self.label = label
        self.has_header = has_header
        self.accept_sparse = accept_sparse

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> TableEncoder:
        """Learn the categories and the means anew."""
        if self._passes_on(X):
            return self._keep(TableEncoding(list(self.columns), {}, None), ())
        data = self._read(X, {}, [[] for _ in self.by])
        weights = read_weights(sample_weight, len(data.X))
        keys = find_groups(data.labels)[0].texts().T if self.by else ()
        return self._keep(learn_encoding(data, self.fill_missing, weights), keys)

    def transform(self, X: Any) -> Any:
        """The features of a pandas, Polars or Arrow frame, and beside them any key.

        If there is no category, mean or key to apply, X may also be a matrix of the features.
        """
        encoding = self._encoding()
        if self._passes_on(X):
            return X
        data = self._read(X, self.categories_, self.keys_)
        warn_of_new_values(data, encoding)
        features = encode(data, encoding, self.accept_sparse)
        return KeyedRows(features, data.labels) if self.by else features

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A column's name for its numbers, and NAME=VALUE for each of its categories."""
        return np.array(self._encoding().feature_names(), object)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if not self.has_header:
            raise AttributeError("There is no feature_names_in_, since columns go by position.")
        return np.array([*self._encoding().table_columns(), *self.by], object)

    @property
    def n_features_in_(self) -> int:
        return len(self._encoding().table_columns()) + len(self.by)

    def _passes_on(self, X: Any) -> bool:
        is_matrix = isinstance(X, np.ndarray | list | tuple) or sparse.issparse(X)
        return is_matrix and not (self.categorical or self.fill_missing or self.by)

    def _keep(self, encoding: TableEncoding, keys: Any) -> TableEncoder:
        """In built-in types, so that a pickle names no other class."""
        self.categories_, self.fill_ = encoding.categories, encoding.fill
        self.lists_ = list(encoding.lists)
        self.keys_ = [sorted(set(column)) for column in keys]
        return self

    def _encoding(self) -> TableEncoding:
        check_is_fitted(self)
        return TableEncoding(list(self.columns), self.categories_, self.fill_, self.lists_)

    def _read(self, X: Any, categories: Mapping[int, list[str]], keys: list[list[str]]) -> Data:
        require_arrow("a data frame for this model")
        from centroda._tables.frames import read_frame

        request = Request(
            "X",
            self.by,
            spare=[] if self.label is None else [self.label],
            categorical=self.categorical,
            fill_missing=self.fill_missing,
            feature_names=self.columns if self.has_header else None,
            n_features=len(self.columns),
        )
        return read_frame(X, request, categories, keys)
