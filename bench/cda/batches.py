"""Many models at once: fit_many, lists of small models, and small fits from Python threads."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from bench.builds import Build
from bench.headline import add_headline
from bench.isolation import in_child
from bench.measuring import best_seconds, duration, parser_for, start
from bench.optimum.curves import GOAL
from bench.optimum.objective import Objective
from bench.optimum.race import optimum_of, race
from bench.peers import WEIGHTINGS
from bench.racing import Fit
from bench.results import Table
from bench.threads import Threads, blas_pools

N_TARGETS = 64
N_IN_A_LOOP = 4  # the first targets, on which all accuracies are measured


def two_sided(data: tuple) -> tuple:
    """Each target is a random half of the ten classes against the other half."""
    X, y, X_test, y_test = data
    random = np.random.default_rng(0)
    sides = np.column_stack([random.permutation(10) < 5 for _ in range(N_TARGETS)])
    return X, sides[y].astype(int), X_test, sides[y_test].astype(int)


def reached_by_fit_many(objectives: list[Objective], Y: np.ndarray) -> list[float]:
    """The objectives of the first targets, in a batch of all."""
    centroda, first = Build().load(), objectives[0]
    models = centroda.fit_many(centroda.LogisticCDAClassifier(C=1 / first.penalty), first.X, Y)
    pairs = zip(objectives, models, strict=False)
    return [objective(model.coef_, model.intercept_) for objective, model in pairs]


def fastest_solver(X: np.ndarray, Y: np.ndarray, threads: int) -> tuple[str, Fit]:
    """The first peer within 1% of the optimum of our objective, and its mean time for a target.

    It runs on one thread, and is credited with a perfect split of the targets over the cores.
    """
    objectives = [Objective(X, column) for column in Y.T[:N_IN_A_LOOP]]
    reached, only, seconds = in_child(partial(reached_by_fit_many, objectives, Y)), None, []
    for index, objective in enumerate(objectives):
        optimum = in_child(partial(optimum_of, objective, threads))
        curves = race("one target", objective, optimum, 1, 60, only)
        arrival, peer = min((curve.seconds_to(GOAL), name) for name, curve in curves.items())
        if reached[index] > (1 + GOAL) * optimum:
            raise SystemExit(f"fit_many ends over 1% above the optimum of target {index}.")
        only = [peer]
        seconds.append(arrival)
    return f"{peer} split over the cores", Fit(np.mean(seconds) / threads)


def many_targets(data: tuple, solver: tuple[str, Fit], threads: int, record: bool) -> None:
    from centroda import CDAClassifier, LogisticCDAClassifier, fit_many

    X, Y, X_test, Y_test = data

    def measure(train: Any, count: int) -> Fit:
        runs = []
        seconds = best_seconds(lambda: runs.append(train(Y[:, :count])), 2) / count
        if isinstance(runs[0], list):
            predicted = [model.predict(X_test) for model in runs[0][:N_IN_A_LOOP]]
        else:
            predicted = runs[0].predict(X_test).T[:N_IN_A_LOOP]
        return Fit(seconds, np.mean(list(map(balanced_accuracy_score, Y_test.T, predicted))))

    def loop(model: Any) -> Fit:
        return measure(lambda Y: [clone(model).fit(X, column) for column in Y.T], N_IN_A_LOOP)

    table = Table("batches", "one target's share", "all at once", "a loop of fits", record=record)
    C = 1 / Objective(X, Y[:, 0]).penalty  # which the default alpha stands for
    models = {w: CDAClassifier(w) for w in WEIGHTINGS} | {"logistic": LogisticCDAClassifier(C=C)}
    fits = {}
    for name, model in models.items():
        fits[name] = measure(partial(fit_many, model, X), N_TARGETS)
        table.row(name, str(fits[name]), str(loop(model)))
    own = fits["logistic"]
    Threads(threads, holds_scipy=True).apply()
    peer, choice = min(
        (loop(LogisticRegression(C=C, solver=name)), name) for name in ("lbfgs", "newton-cholesky")
    )
    table.row(f"`LogisticRegression`, {choice}, the same objective", "", str(peer))
    table.row(f"{solver[0]}, to within 1% of its optimum", "", duration(solver[1].seconds))
    ridges = []
    for pools in blas_pools(threads):
        pools.apply()
        ridges.append(measure(partial(RidgeClassifier().fit, X), N_TARGETS))
    table.row("`RidgeClassifier`", str(min(ridges)), "")
    work = f"fashion_mnist, each of {N_TARGETS} targets"
    add_headline(f"{work}, logistic regression", own, *solver, record)
    add_headline(f"{work}, any linear model", own, "RidgeClassifier", min(ridges), record)


def many_small_models(record: bool) -> None:
    X = np.random.default_rng(0).standard_normal((160, 64))
    Y = np.random.default_rng(1).integers(2, size=(160, 10_000))

    def measure(name: str, *arguments: str) -> list[str]:
        centroda = Build().load()
        fit = partial(centroda.fit_many, getattr(centroda, name)(*arguments), X, Y)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "models.cda")
            calls = fit, partial(centroda.save, fit(), file), partial(centroda.load, file)
            return [duration(best_seconds(call, 4)) for call in calls]

    columns = "10,000 models of 160 x 64", "`fit_many`", "`save`", "`load`"
    table = Table("small-models", *columns, record=record)
    for label, work in {
        "margin": ("CDAClassifier", "margin"),
        "logistic": ("LogisticCDAClassifier",),
    }.items():
        table.row(label, *in_child(partial(measure, *work)))


def small_fits(threads: int, record: bool) -> None:
    from centroda import CDAClassifier

    sets = [make_classification(2000, 100, random_state=seed) for seed in range(50)]
    columns = "2,000 x 100, fits a second", "one Python thread", f"{threads} Python threads"
    table = Table("small-fits", *columns, record=record)
    models = {w: CDAClassifier(w, n_jobs=1) for w in WEIGHTINGS}
    for name, model in (models | {"LogisticRegression": LogisticRegression()}).items():

        def fit_all(count: int, model: Any = model) -> None:
            settings = model.get_params()
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(lambda data: type(model)(**settings).fit(*data), sets))

        with threadpool_limits(1):
            times = [best_seconds(lambda n=n: fit_all(n), 1) for n in (1, threads)]
        table.row(name, *(round(len(sets) / seconds) for seconds in times))


def main() -> None:
    args = parser_for(__doc__).parse_args()
    data = two_sided(start(args).load("fashion_mnist"))
    # These two fork, so they come before this process runs any threads.
    solver = fastest_solver(*data[:2], args.threads)
    many_small_models(args.record)
    small_fits(args.threads, args.record)
    many_targets(data, solver, args.threads, args.record)


if __name__ == "__main__":
    main()
