"""Many models at once: fit_many, alpha="auto", and small fits from Python threads."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from bench.measuring import best_seconds, duration, fit_and_score, header, parser_for, row, start
from bench.peers import WEIGHTINGS
from centroda import CDAClassifier, fit_many

N_TARGETS = 64


def many_targets(data: tuple) -> None:
    """Each target is a random half of the ten classes against the other half."""
    X, y, X_test, y_test = data
    random = np.random.default_rng(0)
    sides = np.column_stack([random.permutation(10) < 5 for _ in range(N_TARGETS)])
    Y, Y_test = sides[y], sides[y_test]

    def measure(train: Any, patience: float) -> tuple[float, float]:
        runs = []
        seconds = best_seconds(lambda: runs.append(train()), patience)
        pairs = zip(runs[0], Y_test.T, strict=True)
        return seconds, np.mean([balanced_accuracy_score(t, m.predict(X_test)) for m, t in pairs])

    def loop(model: Any) -> tuple[float, float]:
        return measure(lambda: [clone(model).fit(X, column) for column in Y.T], 1e-9)

    peer = loop(LogisticRegression())
    header(
        f"{N_TARGETS} binary targets",
        "time",
        "mean accuracy",
        "a loop of our fits",
        "a loop of LogisticRegression",
    )
    for weighting in WEIGHTINGS:
        model = CDAClassifier(weighting)
        seconds, accuracy = measure(lambda model=model: fit_many(model, X, Y), 4)
        others = (f"{duration(s)} ({s / seconds:.1f}x), {a:.3f}" for s, a in (loop(model), peer))
        row(f"fit_many, {weighting}", duration(seconds), accuracy, *others)


def automatic_alpha(data: tuple) -> None:
    header("margin weighting", "fit", "accuracy", "single fits")
    single = fit_and_score(CDAClassifier("margin"), data)
    searched = fit_and_score(CDAClassifier("margin", alpha="auto"), data, 4)
    for name, (seconds, accuracy) in (("alpha=0.03", single), ('alpha="auto"', searched)):
        row(name, duration(seconds), accuracy, f"{seconds / single[0]:.1f}")


def small_fits(threads: int) -> None:
    sets = [make_classification(2000, 100, random_state=seed) for seed in range(50)]
    header("2,000 x 100, fits a second", "one Python thread", f"{threads} Python threads")
    models = {w: CDAClassifier(w, n_jobs=1) for w in WEIGHTINGS}
    for name, model in (models | {"LogisticRegression": LogisticRegression()}).items():

        def fit_all(count: int, model: Any = model) -> None:
            settings = model.get_params()
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(lambda data: type(model)(**settings).fit(*data), sets))

        with threadpool_limits(1):
            times = [best_seconds(lambda n=n: fit_all(n), 1) for n in (1, threads)]
        row(name, *(round(len(sets) / seconds) for seconds in times))


def main() -> None:
    args = parser_for(__doc__).parse_args()
    data = start(args).load("fashion_mnist")
    automatic_alpha(data)
    small_fits(args.threads)
    many_targets(data)


if __name__ == "__main__":
    main()
