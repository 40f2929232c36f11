"""Large fits at their defaults, beside an earlier commit, which is compiled on first use.

A cell gives the time of the whole call and the log-loss on the test rows. The objective is computed
here, from each model's coefficients and feature scales.
"""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import NamedTuple

from sklearn.metrics import log_loss

from bench.builds import (
    add_commit_argument,
    paired_builds,
)
from bench.cda.commits import ROUNDS, race
from bench.data.large import thinned_cells
from bench.data.suite import Suite
from bench.measuring import best_seconds, duration, header, parser_for, row, start, times
from bench.optimum.objective import Objective, margin_objective


class Result(NamedTuple):
    seconds: float
    log_loss: float
    objective: float

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.log_loss:.4f}"


class Work(NamedTuple):
    name: str
    load: Callable[[], tuple]
    model: str = "logistic"
    rounds: int = ROUNDS


def fitting(data: tuple, kind: str, centroda: ModuleType) -> Result:
    X, y, X_test, y_test = data
    model = {
        "logistic": centroda.LogisticCDAClassifier(),
        'logistic, `alpha="auto"`': centroda.LogisticCDAClassifier(alpha="auto"),
        "margin": centroda.CDAClassifier("margin"),
    }[kind]
    seconds = best_seconds(partial(model.fit, X, y), 1, pause=0)
    if kind == "margin":
        objective = margin_objective(model, X, y)
    else:
        objective = Objective(X, y, model.alpha_, model.feature_scales_)(
            model.coef_, model.intercept_
        )
    loss = log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)
    return Result(seconds, loss, objective)


def in_two_classes(load: Callable[[], tuple]) -> tuple:
    X, y, X_test, y_test = load()
    return X, y % 2, X_test, y_test % 2


def all_work(suite: Suite) -> Iterator[Work]:
    for model in ("logistic", "margin"):
        yield Work("fashion_mnist", partial(suite.load, "fashion_mnist"), model)
    if suite.load_tall:
        yield Work("600,000 images", suite.load_tall)
        yield Work("600,000 images in two classes", partial(in_two_classes, suite.load_tall))
    for name in suite.CELLS[:1]:
        yield Work("a million cells", lambda name=name: thinned_cells(suite.load(name)), rounds=1)
    if suite.make_many_classes:
        yield Work("1,000 classes", suite.make_many_classes, rounds=1)
    for name in suite.EMBEDDINGS:
        for model in ("logistic", 'logistic, `alpha="auto"`', "margin"):
            yield Work(name, partial(suite.load, name), model)


def main() -> None:
    parser = parser_for(__doc__, records=False)
    add_commit_argument(parser)
    parser.add_argument("--only", default="", help="the rows whose names hold this text")
    args = parser.parse_args()
    suite = start(args)
    builds = paired_builds(args.commit)
    columns = [f"commit {args.commit}", "now", "objective", "faster by"]
    columns += ["now, with AVX2", "faster by, with AVX2"] * (len(builds) > 2)
    header("work", *columns)
    for work in all_work(suite):
        if args.only not in (name := f"{work.name}, {work.model}"):
            continue
        before, now, *narrow = race(partial(fitting, work.load(), work.model), builds, work.rounds)
        cells = [str(before), str(now), f"{now.objective / before.objective - 1:+.2%}"]
        cells.append(times(before.seconds / now.seconds))
        if narrow:
            cells += [str(narrow[1]), times(narrow[0].seconds / narrow[1].seconds)]
        row(name, *cells)


if __name__ == "__main__":
    main()
