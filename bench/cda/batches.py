"""Many models at once: fit_many, lists of small models, and small fits from Python threads."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from bench.builds import Build, add_commit_argument, built_commit
from bench.headline import add_headline
from bench.isolation import in_child
from bench.measuring import best_seconds, duration, parser_for, start
from bench.peers import WEIGHTINGS
from bench.racing import Fit
from bench.results import Table
from bench.threads import Threads

N_TARGETS = 64
N_IN_A_LOOP = 4  # the first targets, on which all accuracies are measured


def many_targets(data: tuple, threads: int, record: bool) -> None:
    """Each target is a random half of the ten classes against the other half."""
    from centroda import CDAClassifier, LogisticCDAClassifier, fit_many

    X, y, X_test, y_test = data
    random = np.random.default_rng(0)
    sides = np.column_stack([random.permutation(10) < 5 for _ in range(N_TARGETS)])
    Y, Y_test = sides[y], sides[y_test]

    def measure(train: Any, count: int) -> Fit:
        runs = []
        seconds = best_seconds(lambda: runs.append(train(Y[:, :count])), 2) / count
        pairs = zip(runs[0], Y_test.T[:N_IN_A_LOOP], strict=False)
        return Fit(
            seconds, np.mean([balanced_accuracy_score(t, m.predict(X_test)) for m, t in pairs])
        )

    def loop(model: Any) -> Fit:
        return measure(lambda Y: [clone(model).fit(X, column) for column in Y.T], N_IN_A_LOOP)

    table = Table("batches", "one target's share", "`fit_many`", "a loop of fits", record=record)
    models = {w: CDAClassifier(w) for w in WEIGHTINGS} | {"logistic": LogisticCDAClassifier()}
    for name, model in models.items():
        own = measure(partial(fit_many, model, X), N_TARGETS)
        table.row(name, str(own), str(loop(model)))
    fits = []
    Threads(threads, holds_scipy=True).apply()
    for solver in ("lbfgs", "newton-cholesky"):
        fits.append((loop(LogisticRegression(solver=solver)), solver))
    peer, solver = min(fits)
    table.row(f"`LogisticRegression`, {solver}", "", str(peer))
    cells = f"logistic, each: {own}", f"LogisticRegression: {peer}", peer.seconds / own.seconds
    add_headline(f"fashion_mnist, {N_TARGETS} targets by `fit_many`", *cells, record)


def many_small_models(commit: str, record: bool) -> None:
    X = np.random.default_rng(0).standard_normal((160, 64))
    Y = np.random.default_rng(1).integers(2, size=(160, 10_000))

    def measure(build: Build, name: str, *arguments: str) -> list[str]:
        centroda = build.load()
        fit = partial(centroda.fit_many, getattr(centroda, name)(*arguments), X, Y)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "models.cda")
            calls = fit, partial(centroda.save, fit(), file), partial(centroda.load, file)
            return [duration(best_seconds(call, 4)) for call in calls]

    columns = "10,000 models of 160 x 64", "`fit_many`", "`save`", "`load`"
    table = Table("small-models", *columns, record=record)
    for label, work in {
        f"margin, commit {commit}": (Build(built_commit(commit)), "CDAClassifier", "margin"),
        "margin": (Build(), "CDAClassifier", "margin"),
        "logistic": (Build(), "LogisticCDAClassifier"),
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
    parser = parser_for(__doc__)
    add_commit_argument(parser, "4ae5bef")
    args = parser.parse_args()
    data = start(args).load("fashion_mnist")
    many_small_models(args.commit, args.record)  # first, while no centroda has been imported
    small_fits(args.threads, args.record)
    many_targets(data, args.threads, args.record)


if __name__ == "__main__":
    main()
