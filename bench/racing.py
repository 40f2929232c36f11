"""The fastest of the ways to fit one model, each in its own process, the slow ones cut short."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from sklearn.metrics import balanced_accuracy_score

from bench.isolation import ChildError, Report, isolated
from bench.measuring import duration, timed
from bench.threads import Threads


class Setting(NamedTuple):
    make: Callable[[], Any]  # imports its library, and returns an unfitted estimator
    threads: Threads
    solver: str = ""

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.solver, str(self.threads))))


class Fit(NamedTuple):
    seconds: float
    score: float | None = None  # None if every setting was stopped, or failed
    setting: str = ""

    def __str__(self) -> str:
        if self.score is None:
            return self.setting or f"over {duration(self.seconds)}"
        return f"{duration(self.seconds)}, {self.score:.3f}"


def balanced_accuracy(model: Any, X_test: Any, y_test: Any) -> float:
    return balanced_accuracy_score(y_test, model.predict(X_test))


def fastest(
    settings: Iterable[Setting],
    data: tuple,
    limit: float = math.inf,
    patience: float = 1.0,
    score: Callable[..., float] = balanced_accuracy,
) -> Fit:
    """The best whole call of `fit`, over settings and the runs that start within `patience`.

    A fit is stopped after `limit` seconds, or once it is clearly slower than the best setting.
    """
    X, y, X_test, y_test = data

    def run(setting: Setting, allowed: float, report: Report) -> None:
        model = setting.make()
        setting.threads.apply()
        runs = []
        while not runs or sum(runs) < patience:
            report(within=allowed + 0.5)  # a first fit also pays for fresh memory and threads
            runs.append(timed(partial(model.fit, X, y))[0])
        report()
        report(Fit(min(runs), score(model, X_test, y_test), str(setting)))

    fits, ending = [], Fit(limit)
    for setting in settings:
        allowed = min([limit, *(1.2 * fit.seconds for fit in fits)])
        try:
            fits += isolated(partial(run, setting, allowed))
        except ChildError as error:
            print(f"{setting} failed: {error}")
            ending = Fit(limit, setting="failed")
    return min(fits, default=ending)
