"""Centroid-based discriminant analysis."""

from centroda import gda, metrics
from centroda._cda import CDAClassifier
from centroda._cross_validation import cross_validate_many
from centroda._cross_validation.result import ManyScores
from centroda._fit_many import fit_many
from centroda._incremental import IncrementalProtoClassifier
from centroda._kernel_cda import KernelCDAClassifier
from centroda._lfd_proto import LFDProtoClassifier
from centroda._lfda import LFDA
from centroda._logistic import LogisticCDAClassifier
from centroda._model_file import load, save
from centroda._open_set import OpenSetClassifier

__all__ = [
    "LFDA",
    "CDAClassifier",
    "IncrementalProtoClassifier",
    "KernelCDAClassifier",
    "LFDProtoClassifier",
    "LogisticCDAClassifier",
    "ManyScores",
    "OpenSetClassifier",
    "cross_validate_many",
    "fit_many",
    "gda",
    "load",
    "metrics",
    "save",
]
__version__ = "0.2.0"
