"""This centroda beside an earlier commit, which is compiled on first use. Needs git's history.

Each cell is the time of the whole call, and the balanced accuracy.
"""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from bench.builds import (
    Build,
    add_commit_argument,
    built_commit,
    paired_builds,
)
from bench.cda.batches import two_sided
from bench.data.suite import Suite
from bench.isolation import in_child
from bench.measuring import best_seconds, duration, header, parser_for, row, start, times
from bench.peers import WEIGHTINGS
from bench.racing import Fit

Work = Callable[[ModuleType], Fit]
ROUNDS = 3  # the builds take turns, so that a slow spell of the machine meets them all


def fitting(data: tuple, weighting: str, centroda: ModuleType, **arguments: str) -> Fit:
    X, y, X_test, y_test = data
    model = centroda.CDAClassifier(weighting, **arguments)
    seconds = best_seconds(partial(model.fit, X, y), 0.3, pause=0)
    return Fit(seconds, balanced_accuracy_score(y_test, model.predict(X_test)))


def predicting(data: tuple, centroda: ModuleType) -> Fit:
    X, y, X_test, y_test = data
    predict = partial(centroda.CDAClassifier("margin").fit(X, y).predict, X_test)
    return Fit(best_seconds(predict, 0.3, pause=0), balanced_accuracy_score(y_test, predict()))


def fitting_many(data: tuple, weighting: str, centroda: ModuleType) -> Fit:
    X, Y, X_test, Y_test = two_sided(data)
    runs: list[Any] = []
    fit = partial(centroda.fit_many, centroda.CDAClassifier(weighting), X, Y)
    seconds = best_seconds(lambda: runs.append(fit()), 0.3, pause=0)
    pairs = zip(runs[0], Y_test.T, strict=True)
    return Fit(seconds, np.mean([balanced_accuracy_score(t, m.predict(X_test)) for m, t in pairs]))


def large_work(suite: Suite) -> Iterator[tuple[str, Work]]:
    data = suite.load("fashion_mnist")
    by_columns = np.asfortranarray(data[0]), *data[1:]
    yield "fashion_mnist, margin", partial(fitting, data, "margin")
    yield "the same in Fortran order", partial(fitting, by_columns, "margin")
    yield "fashion_mnist, distance", partial(fitting, data, "distance")
    for weighting in WEIGHTINGS[::-1]:
        yield f"`fit_many`, 64 targets, {weighting}", partial(fitting_many, data, weighting)
    for name in suite.EMBEDDINGS:
        data = suite.load(name)
        yield f"{name}, margin", partial(fitting, data, "margin")
        yield f"{name}, `predict`", partial(predicting, data)


def race(
    work: Callable[[ModuleType], Any], builds: list[Build], n_rounds: int = ROUNDS
) -> list[Any]:
    """Each build's least result."""

    def run(build: Build) -> Any:
        return in_child(lambda: work(build.load()))

    rounds = [[run(build) for build in builds] for _ in range(n_rounds)]
    return [min(fits) for fits in zip(*rounds, strict=True)]


def main() -> None:
    parser = parser_for(__doc__, records=False)
    add_commit_argument(parser)
    parser.add_argument("--suite", action="store_true", help="every set of the suite instead")
    args = parser.parse_args()
    suite = start(args)
    if args.suite:
        return compare_suite(suite, Build(built_commit(args.commit)))
    builds = paired_builds(args.commit)
    columns = [f"commit {args.commit}", "now", "faster by"] + ["with AVX2"] * (len(builds) > 2)
    header("work", *columns)
    for name, work in large_work(suite):
        fits = race(work, builds)
        pairs = zip(fits[::2], fits[1::2], strict=True)
        row(name, *map(str, fits[:2]), *(times(a.seconds / b.seconds) for a, b in pairs))


def compare_suite(suite: Suite, earlier: Build) -> None:
    """With this version's default calibration, and with that on the training rows."""
    kinds = ("before", "now", '`"training"`')
    columns = (f"{weighting}, {kind}" for weighting in WEIGHTINGS for kind in kinds)
    header("set", *columns)
    ratios = []
    for name in suite.NAMES:
        data, fits, own = suite.load(name), [], []
        for weighting in WEIGHTINGS:
            work = partial(fitting, data, weighting)
            before, now = race(work, [earlier, Build()])
            (training,) = race(partial(work, calibration="training"), [Build()])
            fits += [str(before), str(now), duration(training.seconds)]
            own += [before.seconds / fit.seconds for fit in (before, now, training)]
        row(name, *fits)
        ratios.append(own)
    means = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    row("faster by, geometric mean", *map(times, means))


if __name__ == "__main__":
    main()
