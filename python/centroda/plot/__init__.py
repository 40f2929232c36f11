"""Plots. They need matplotlib: ``pip install '.[plot]'``."""

from centroda.plot._embedding import plot_embedding
from centroda.plot._evaluation import plot_evaluation
from centroda.plot._path import plot_path
from centroda.plot._projections import plot_projections
from centroda.plot._rotations import plot_rotations
from centroda.plot._scores import plot_scores
from centroda.plot._slices import plot_generalization, plot_slices
from centroda.plot._training import plot_training
from centroda.plot._weights import plot_weights

__all__ = [
    "plot_embedding",
    "plot_evaluation",
    "plot_generalization",
    "plot_path",
    "plot_projections",
    "plot_rotations",
    "plot_scores",
    "plot_slices",
    "plot_training",
    "plot_weights",
]
