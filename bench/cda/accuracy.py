"""Balanced accuracy on the whole suite, with no setting changed between sets.

Every model weighs the classes equally. With --peer, also scikit-learn's logistic regression:
behind a StandardScaler, and on centroda's scaling with C cross-validated.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from bench.cda.hard_data import rescaled
from bench.measuring import parser_for, start
from bench.results import Table
from bench.threads import Threads
from centroda import CDAClassifier, LogisticCDAClassifier

MODELS = {
    "CDB0": CDAClassifier(max_iter=0),
    "distance": CDAClassifier(),
    "distance, Bayes": CDAClassifier(search="bayes"),
    "margin": CDAClassifier("margin"),
    "margin, auto": CDAClassifier("margin", alpha="auto"),
    "logistic": LogisticCDAClassifier(class_weight="balanced"),
}
PEER = LogisticRegression(class_weight="balanced", max_iter=1000)


def scaled_peer(X: Any, y: np.ndarray) -> Any:
    """Sparse rows are left as they are, since they hold tf-idf or logged counts."""
    scaler = "passthrough" if sparse.issparse(X) else StandardScaler()
    return make_pipeline(scaler, clone(PEER))


def tuned_peer(X: Any, y: np.ndarray) -> Any:
    scales = CDAClassifier(max_iter=0).fit(X, y).feature_scales_
    total = StandardScaler(with_mean=False).fit(X).var_ @ scales**2
    search = GridSearchCV(
        PEER,
        {"C": [1 / (alpha * total) for alpha in (30, 3, 0.3, 0.03, 0.003)]},
        scoring="balanced_accuracy",
        cv=3,
    )
    scaler = FunctionTransformer(partial(rescaled, units=scales))
    centre = StandardScaler(with_mean=not sparse.issparse(X), with_std=False)
    return make_pipeline(scaler, centre, search)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--peer", action="store_true", help="takes several minutes")
    args = parser.parse_args()
    suite = start(args)
    Threads(args.threads, holds_scipy=True).apply()
    peers = {"scikit-learn, scaled": scaled_peer, "scikit-learn, tuned": tuned_peer}
    peers = peers if args.peer else {}
    table, scores = Table("accuracy", "set", *MODELS, *peers, record=args.record), []
    for name in suite.NAMES:
        X, y, X_test, y_test = suite.load(name)
        models = [*MODELS.values(), *(make(X, y) for make in peers.values())]
        scores.append(
            [balanced_accuracy_score(y_test, m.fit(X, y).predict(X_test)) for m in models]
        )
        table.row(name, *scores[-1])
    table.row("**mean**", *(f"**{mean:.4f}**" for mean in np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
