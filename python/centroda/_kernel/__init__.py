"""CDA on kernel values, exact or from landmarks."""
