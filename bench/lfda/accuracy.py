"""Nearest-neighbour balanced accuracy after LFDA, LDA and PCA, on the suite's dense sets.

LFDA and PCA keep 30 components, or every feature if there are fewer; LDA keeps all that it has,
one fewer than the classes. PCA is standardised where LFDA's default does so. Nothing is tuned.
"""

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.measuring import parser_for, start
from bench.results import Table
from centroda import LFDA


def projections(X: np.ndarray) -> dict:
    count, variances = min(30, X.shape[1]), X.var(axis=0, dtype=np.float64)
    mixed_units = variances.sum() ** 2 < 30 * np.square(variances).sum()
    return {
        "LFDA": LFDA(count),
        "LFDA, weighted": LFDA(count, embedding="weighted"),
        "LDA": LinearDiscriminantAnalysis(),
        "PCA": make_pipeline(StandardScaler(with_std=mixed_units), PCA(count, random_state=0)),
    }


def main() -> None:
    args = parser_for(__doc__).parse_args()
    suite, rows = start(args), []
    for name in (name for name in suite.NAMES if name not in suite.CELLS + suite.TEXT):
        X, y, X_test, y_test = suite.load(name)
        if sparse.issparse(X):
            continue
        scores = {}
        for method, projection in projections(X).items():
            model = make_pipeline(projection, KNeighborsClassifier(1, algorithm="brute")).fit(X, y)
            scores[method] = 100 * balanced_accuracy_score(y_test, model.predict(X_test))
        if not rows:
            table = Table("lfda-accuracy", "set", "rows x features", *scores, record=args.record)
        rows.append(list(scores.values()))
        table.row(name, f"{len(X):,} x {X.shape[1]:,}", *(f"{score:.1f}" for score in rows[-1]))
    table.row("mean", "", *(f"{score:.1f}" for score in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
