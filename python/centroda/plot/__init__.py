"""Plots. They need matplotlib: ``pip install 'centroda[plot]'``."""

from centroda.plot._embedding import plot_embedding

__all__ = ["plot_embedding"]
