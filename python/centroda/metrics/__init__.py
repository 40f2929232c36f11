"""Scores and diagnostics."""

from centroda.metrics._few_shot import covariance_ratio, few_shot_risk_bound
from centroda.metrics._operating_point import operating_point
from centroda.metrics._paper import (
    ac_score,
    label_aupr,
    label_auroc,
    label_f_score,
    performance_score,
)

__all__ = [
    "ac_score",
    "covariance_ratio",
    "few_shot_risk_bound",
    "label_aupr",
    "label_auroc",
    "label_f_score",
    "operating_point",
    "performance_score",
]
