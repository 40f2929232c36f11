"""Centroid-based discriminant analysis."""

from centroda import _aliases, gda, metrics
from centroda._few_shot.incremental import IncrementalProtoClassifier
from centroda._few_shot.lfda import LFDA
from centroda._few_shot.open_set import OpenSetClassifier
from centroda._few_shot.proto import LFDProtoClassifier
from centroda._grouped.classifier import GroupedClassifier
from centroda._kernel.cda import KernelCDAClassifier
from centroda._linear.cda import CDAClassifier
from centroda._linear.fit_many import fit_many
from centroda._linear.fit_path import fit_path
from centroda._linear.logistic import LogisticCDAClassifier
from centroda._model_file import load, save
from centroda._validation import cross_validate_many
from centroda._validation.result import ManyScores

__all__ = [
    "LFDA",
    "CDAClassifier",
    "GroupedClassifier",
    "IncrementalProtoClassifier",
    "KernelCDAClassifier",
    "LFDProtoClassifier",
    "LogisticCDAClassifier",
    "ManyScores",
    "OpenSetClassifier",
    "cross_validate_many",
    "fit_many",
    "fit_path",
    "gda",
    "load",
    "metrics",
    "save",
]
__version__ = "0.3.0"

_aliases.register()
