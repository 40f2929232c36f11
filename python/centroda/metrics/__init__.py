"""Scores and diagnostics."""

from centroda.metrics._few_shot import covariance_ratio, few_shot_risk_bound

__all__ = ["covariance_ratio", "few_shot_risk_bound"]
