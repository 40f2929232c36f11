"""CDA and logistic regression, which share one fit in the core."""
