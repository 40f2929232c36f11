"""Accuracy with columns in other units, the honesty of the probabilities, and empirical priors."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import balanced_accuracy_score

from bench.data.suite import Suite
from bench.measuring import parser_for, start
from bench.peers import WEIGHTINGS
from bench.results import Table
from centroda import CDAClassifier

LEAST_TEST_ROWS = 100
UNITS: dict[str, Callable[[np.random.Generator, int], Any]] = {
    "as the sets are": lambda random, n: np.ones(n),
    "a random fifth of the columns times 10⁴": lambda random, n: np.where(
        random.permutation(n) < n / 5, 1e4, 1
    ),
    "units drawn log-uniformly from 10⁻⁴ to 10⁴": lambda random, n: 10 ** random.uniform(-4, 4, n),
}


def rescaled(X: Any, units: np.ndarray) -> Any:
    units = units.astype(np.float32)
    return X.multiply(units).tocsr() if sparse.issparse(X) else X * units


def confidence_gap(model: CDAClassifier, X: Any, y: np.ndarray) -> float:
    """Between the mean confidence and the accuracy, with classes weighted equally."""
    excess = model.predict_proba(X).max(axis=1) - (model.predict(X) == y)
    return abs(np.average(excess, weights=1 / np.bincount(y)[y]))


def first_rows(y: np.ndarray, count: int) -> np.ndarray:
    order = np.random.default_rng(0).permutation(len(y))
    return np.concatenate([order[y[order] == label][:count] for label in np.unique(y)])


def measure(suite: Suite, weighting: str) -> dict[str, float]:
    figures: dict[str, list[float]] = {}
    gaps = []
    for name in (*suite.NAMES, *suite.EMBEDDINGS):
        X, y, X_test, y_test = suite.load(name)
        model = CDAClassifier(weighting).fit(X, y)
        if len(y_test) >= LEAST_TEST_ROWS:
            gaps.append(confidence_gap(model, X_test, y_test))
        if name in suite.EMBEDDINGS:
            few = first_rows(y, 5)
            gaps.append(confidence_gap(model.fit(X[few], y[few]), X_test, y_test))
            continue
        own = {"Plain accuracy, equal priors": model.score(X_test, y_test)}
        empirical = CDAClassifier(weighting, priors="empirical").fit(X, y)
        own['Plain accuracy, `priors="empirical"`'] = empirical.score(X_test, y_test)
        for change, draw in UNITS.items():
            units = draw(np.random.default_rng(0), X.shape[1])
            predicted = model.fit(rescaled(X, units), y).predict(rescaled(X_test, units))
            own[f"Balanced accuracy, {change}"] = balanced_accuracy_score(y_test, predicted)
        for key, value in own.items():
            figures.setdefault(key, []).append(value)
    means = {key: np.mean(values) for key, values in sorted(figures.items())}
    return means | {"Confidence gap, mean": np.mean(gaps), "Confidence gap, worst": max(gaps)}


def main() -> None:
    args = parser_for(__doc__).parse_args()
    suite = start(args)
    columns = [measure(suite, weighting) for weighting in WEIGHTINGS]
    table = Table("hard-data", "over the suite", *WEIGHTINGS, record=args.record)
    for key in columns[0]:
        table.row(key, *(column[key] for column in columns))


if __name__ == "__main__":
    main()
