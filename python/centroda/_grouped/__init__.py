"""A model for each group of rows."""
