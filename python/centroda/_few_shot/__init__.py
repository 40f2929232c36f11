"""LFDA and the classifiers that learn from few rows."""
