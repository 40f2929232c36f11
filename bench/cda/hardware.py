"""What a fit costs in plain reads of X, by type and order, and the time of short calls."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from bench.measuring import (
    best_seconds,
    duration,
    fit_and_score,
    parser_for,
    peak_megabytes,
    plain_read_seconds,
    start,
    times,
)
from bench.peers import WEIGHTINGS
from bench.racing import Fit
from bench.results import Table
from bench.threads import Threads
from centroda import CDAClassifier, LogisticCDAClassifier

NAMES = (*WEIGHTINGS, "logistic")


def our_models(threads: int) -> list[Any]:
    models = [CDAClassifier(weighting, n_jobs=threads) for weighting in WEIGHTINGS]
    return [*models, LogisticCDAClassifier(n_jobs=threads)]


def large_fits(data: tuple, threads: int, record: bool) -> None:
    X, y, X_test, y_test = data
    table = Table("hardware", "Fashion-MNIST", *NAMES, record=record)

    def measure(data: tuple, threads: int = threads) -> list[float]:
        return [fit_and_score(model, data, 1.5)[0] for model in our_models(threads)]

    usual, read = measure(data), plain_read_seconds(X, threads)
    table.row("time, in plain reads of X", *(round(seconds / read) for seconds in usual))
    memory = (peak_megabytes(partial(model.fit, X, y)) for model in our_models(threads))
    table.row("memory", *(f"{size:.0f} MB" for size in memory))

    def compare(name: str, data: tuple, threads: int = threads) -> None:
        ratios = np.divide(measure(data, threads), usual)
        table.row(f"{name}, over the usual time", *map(times, ratios))

    compare("one thread", data, 1)
    compare("Fortran order", (np.asfortranarray(X), *data[1:]))
    compare("float64", (X.astype(np.float64), *data[1:]))
    compare("float16", (X.astype(np.float16), *data[1:]))
    compare("uint8", ((X * 255).round().astype(np.uint8), y, (X_test * 255).round(), y_test))


def short_calls(data: tuple, threads: int, record: bool) -> None:
    table = Table("short-calls", "work", *NAMES, "`LogisticRegression`", record=record)
    Threads(threads, holds_scipy=True).apply()
    models = [*our_models(threads), LogisticRegression()]
    tiny = [make_classification(1200, 20, random_state=seed) for seed in range(10)]
    results = [
        np.mean([fit_and_score(m, (X[:200], y[:200], X[200:], y[200:]), 0.05) for X, y in tiny], 0)
        for m in models
    ]
    table.row("fit 200 x 20, mean of 10 synthetic sets", *(str(Fit(*fit)) for fit in results))
    X, y, X_test, _ = data
    for model in models:
        model.fit(X[:3000], y[:3000])
    for rows in (X_test[:1], X_test):
        seconds = (best_seconds(partial(model.predict, rows), 0.5) for model in models)
        table.row(f"predict {len(rows):,} of Fashion-MNIST's rows", *map(duration, seconds))


def main() -> None:
    args = parser_for(__doc__).parse_args()
    data = start(args).load("fashion_mnist")
    large_fits(data, args.threads, args.record)
    short_calls(data, args.threads, args.record)


if __name__ == "__main__":
    main()
