"""How close a fit comes to the hardware: the memory floor, threads, tiny fits and prediction."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from bench.measuring import (
    best_seconds,
    duration,
    fit_and_score,
    header,
    parser_for,
    peak_megabytes,
    row,
    start,
)
from bench.peers import WEIGHTINGS
from centroda import CDAClassifier


def bandwidth(X: np.ndarray, threads: int) -> float:
    """Bytes a second of a plain threaded read: the faster of two vectorised reductions."""
    parts = np.array_split(X.ravel(), threads)
    with ThreadPoolExecutor(threads) as pool:
        reads = (np.max, lambda part: np.bitwise_or.reduce(part.view(np.uint32)))
        return X.nbytes / min(best_seconds(lambda f=f: list(pool.map(f, parts)), 1) for f in reads)


def bytes_to_read(model: CDAClassifier, X: np.ndarray, y: np.ndarray) -> int:
    """X once for its moments, then a class twice for each rotation of its longest problem."""
    rotations = (np.abs(model.code_.toarray()) * model.n_iter_).max(axis=1)
    return int(X.nbytes + 2 * (rotations @ np.bincount(y)) * X[0].nbytes)


def large_fits(data: tuple, threads: int) -> None:
    X, y, X_test, y_test = data
    as_bytes = ((X * 255).round().astype(np.uint8), y, (X_test * 255).round(), y_test)
    rates = {count: bandwidth(X, count) for count in (1, threads)}
    print(
        *(f"plain read, {count} thread(s): {rate / 1e9:.0f} GB/s" for count, rate in rates.items()),
        sep="\n",
    )
    columns = []
    for weighting in WEIGHTINGS:
        model = CDAClassifier(weighting, n_jobs=threads)
        memory = peak_megabytes(partial(model.fit, X, y))
        seconds, accuracy = fit_and_score(model, data)
        floor = bytes_to_read(model, X, y) / rates[threads]
        variants = {
            "one thread": fit_and_score(CDAClassifier(weighting, n_jobs=1), data),
            "uint8": fit_and_score(model, as_bytes),
            "float64": fit_and_score(model, (X.astype(np.float64), *data[1:])),
            "Fortran order": fit_and_score(model, (np.asfortranarray(X), *data[1:])),
        }
        columns.append(
            {
                "float32": f"{duration(seconds)}, {accuracy:.3f}",
                "peak memory above the data": f"{memory:.0f} MB",
                "the floor": f"{duration(floor)}; the fit is {seconds / floor:.2f}x that",
            }
            | {
                name: f"{duration(time)}, {score:.3f}; {max(time / seconds, seconds / time):.2f}x "
                + ("slower" if time > seconds else "faster")
                for name, (time, score) in variants.items()
            }
        )
    header("Fashion-MNIST: time, accuracy", *WEIGHTINGS)
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


def short_calls(data: tuple) -> None:
    def three() -> list[Any]:
        return [*map(CDAClassifier, WEIGHTINGS), LogisticRegression()]

    header("work", *WEIGHTINGS, "LogisticRegression")
    tiny = [make_classification(1200, 20, random_state=seed) for seed in range(20)]
    results = [
        np.mean([fit_and_score(m, (X[:200], y[:200], X[200:], y[200:]), 0.05) for X, y in tiny], 0)
        for m in three()
    ]
    row("fit 200 x 20, mean of 20 sets", *(f"{duration(s)}, {a:.3f}" for s, a in results))
    X, y, X_test, _ = data
    models = [model.fit(X[:3000], y[:3000]) for model in three()]
    for rows in (X_test[:1], X_test):
        times = (best_seconds(partial(model.predict, rows), 0.5) for model in models)
        row(f"predict {len(rows):,} of Fashion-MNIST's rows", *map(duration, times))


def main() -> None:
    args = parser_for(__doc__).parse_args()
    data = start(args).load("fashion_mnist")
    large_fits(data, args.threads)
    short_calls(data)


if __name__ == "__main__":
    main()
