"""CDA on Dask arrays. Needs the `dask` extra."""

from centroda.dask._classifier import CDAClassifier

__all__ = ["CDAClassifier"]
