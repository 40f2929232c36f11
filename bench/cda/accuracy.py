"""Balanced accuracy and calibration on the whole suite, with no setting changed between sets.

With --peer, also class-balanced logistic regression with C cross-validated, on the same scaling.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.measuring import header, parser_for, row, start
from centroda import CDAClassifier

MODELS = {
    "CDB0": CDAClassifier(max_iter=0),
    "distance": CDAClassifier(),
    "distance, Bayes": CDAClassifier(search="bayes"),
    "margin": CDAClassifier("margin"),
    "margin, auto": CDAClassifier("margin", alpha="auto"),
}
CALIBRATED = ("distance", "margin")
LEAST_ROWS_FOR_CALIBRATION = 1500


def calibration_error(probabilities: np.ndarray, y: np.ndarray) -> float:
    """Confidence against accuracy over 10 bins, with classes weighted equally."""
    weights = 1 / np.bincount(y)[y]
    confidence, correct = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    bins = np.minimum((10 * confidence).astype(int), 9)
    return float(np.abs(np.bincount(bins, weights * (confidence - correct))).sum() / weights.sum())


def tuned_peer(X: Any) -> Any:
    variance = StandardScaler(with_mean=False).fit(X).var_
    few_features_hold_it = variance.sum() ** 2 < 30 * (variance**2).sum()
    total = np.count_nonzero(variance) if few_features_hold_it else variance.sum()
    search = GridSearchCV(
        LogisticRegression(class_weight="balanced"),
        {"C": [1 / (alpha * total) for alpha in (30, 3, 0.3, 0.03, 0.003)]},
        scoring="balanced_accuracy",
        cv=3,
    )
    scaler = StandardScaler(with_mean=not sparse.issparse(X), with_std=few_features_hold_it)
    return make_pipeline(scaler, search)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--peer", action="store_true", help="takes several minutes")
    args = parser.parse_args()
    suite = start(args)
    peer = ["tuned LogisticRegression"] if args.peer else []
    header("set", *MODELS, *peer, *(f"calibration error, {name}" for name in CALIBRATED))
    table = []
    for name in suite.NAMES:
        X, y, X_test, y_test = suite.load(name)
        models = [*MODELS.values(), *(tuned_peer(X) for _ in peer)]
        table.append([balanced_accuracy_score(y_test, m.fit(X, y).predict(X_test)) for m in models])
        enough = len(y_test) >= LEAST_ROWS_FOR_CALIBRATION
        errors = (
            calibration_error(MODELS[model].predict_proba(X_test), y_test) if enough else ""
            for model in CALIBRATED
        )
        row(name, *table[-1], *errors)
    row("**mean**", *(f"**{mean:.4f}**" for mean in np.mean(table, axis=0)), "", "")


if __name__ == "__main__":
    main()
