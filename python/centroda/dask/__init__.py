"""CDA and logistic regression on Dask arrays. Needs the `dask` extra."""

from centroda.dask._classifier import CDAClassifier
from centroda.dask._logistic import LogisticCDAClassifier

__all__ = ["CDAClassifier", "LogisticCDAClassifier"]
