"""Centroid-based discriminant analysis."""

from centroda._lfd_proto import LFDProtoClassifier
from centroda._lfda import LFDA

__all__ = ["LFDA", "LFDProtoClassifier"]
__version__ = "0.1.0"
