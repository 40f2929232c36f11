"""GroupedClassifier against a loop over the groups of a data frame.

The data is the `make_shops` of the suite in --data, or else a stand-in: 5,000 shops with text keys,
1.3 million training rows of 12 features, and a rule for each shop that varies about a common one.
Times are for fitting and for predicting the test rows. The loop gets the fastest of scikit-learn's
solvers, with the BLAS on one thread.
"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

import centroda
from bench.measuring import best_seconds, duration, parser_for, peak_megabytes, start, timed, times
from bench.results import Table
from centroda import CDAClassifier, GroupedClassifier, LogisticCDAClassifier

SOLVERS = ("lbfgs", "liblinear", "newton-cholesky")


def as_frame(X: np.ndarray) -> pd.DataFrame:
    frame = pd.DataFrame(X[:, :-1]).add_prefix("x")
    names = np.char.add("shop ", np.arange(X[:, -1].max() + 1, dtype=int).astype(str))
    return frame.assign(shop=names[X[:, -1].astype(int)])


def fit_and_predict(solver: str, X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> tuple:
    model = LogisticRegression(solver=solver) if np.ptp(y) else DummyClassifier()
    model.fit(X, y)
    return model, model.predict_proba(X_test) @ model.classes_ if len(X_test) else []


def by_loop(solver: str, n_jobs: int, frame: Any, y: np.ndarray, test: Any) -> tuple:
    """Each shop's model, and the probabilities. The loop is on arrays, which is the faster way."""
    X, X_test = (np.ascontiguousarray(own.drop(columns="shop")) for own in (frame, test))
    trained, tested = (own.groupby("shop").indices for own in (frame, test))
    rows = {shop: tested.get(shop, np.arange(0)) for shop in trained}
    results = joblib.Parallel(n_jobs)(
        joblib.delayed(fit_and_predict)(solver, X[own], y[own], X_test[rows[shop]])
        for shop, own in trained.items()
    )
    chances = np.full(len(test), y.mean())
    for own, (_, found) in zip(rows.values(), results, strict=True):
        chances[own] = found
    return {shop: model for shop, (model, _) in zip(trained, results, strict=True)}, chances


def by_groupby(solver: str, frame: Any, y: np.ndarray, test: Any) -> tuple:
    """The same, as it is usually written."""
    models, chances = {}, pd.Series(y.mean(), test.index)
    for shop, own in frame.groupby("shop"):
        labels = y[own.index]
        model = LogisticRegression(solver=solver) if np.ptp(labels) else DummyClassifier()
        models[shop] = model.fit(own.drop(columns="shop"), labels)
    for shop, own in test.groupby("shop"):
        if model := models.get(shop):
            chances[own.index] = model.predict_proba(own.drop(columns="shop")) @ model.classes_
    return models, chances.to_numpy()


def race(data: tuple, threads: int, record: bool) -> tuple[Any, Any]:
    frame, y, test, y_test = data
    columns = "fit and predict", "over the first row", "test log-loss", "extra memory"
    table = Table("groups", f"{frame['shop'].nunique():,} shops", *columns, record=record)
    first = None
    for name, estimator, pooling in (
        ("`GroupedClassifier`, `pooling=0`", LogisticCDAClassifier(), 0),
        ("The same with CDA's margin weighting", CDAClassifier("margin", priors="empirical"), 0),
        ("`GroupedClassifier`, the default", LogisticCDAClassifier(), "auto"),
    ):
        model = GroupedClassifier(estimator.set_params(n_jobs=threads), "shop", pooling=pooling)
        seconds = best_seconds(work := lambda m=model: m.fit(frame, y).predict_proba(test))
        first, memory = first or seconds, f"{peak_megabytes(work):.0f} MB"
        table.row(name, duration(seconds), times(seconds / first), log_loss(y_test, work()), memory)
    pooled = model.pooled_.predict_proba(test.drop(columns="shop"))
    table.row("Its pooled model alone", "", "", log_loss(y_test, pooled), "")

    few = frame["shop"].isin(frame["shop"].unique()[:200]).to_numpy()
    with threadpool_limits(1):
        sample = frame[few], y[few], test[:1000]
        by_loop(SOLVERS[0], threads, *sample)  # starts its processes
        solver = min(SOLVERS, key=lambda one: best_seconds(partial(by_loop, one, 1, *sample), 1))
        for name, loop in (
            (f"`groupby` over `LogisticRegression`, {solver}", partial(by_groupby, solver)),
            (f"The same on arrays, in {threads} processes", partial(by_loop, solver, threads)),
        ):
            seconds, (models, chances) = timed(partial(loop, frame, y, test))
            loss = log_loss(y_test, chances)
            table.row(name, duration(seconds), times(seconds / first), loss, "")
    return model, models


def files(ours: Any, theirs: Any, record: bool) -> None:
    columns = "save", "load", "both, over the first row", "size"
    table, first = Table("groups-files", "the same models", *columns, record=record), None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        for name, model, save, load in (
            ("`centroda.save`", ours, centroda.save, centroda.load),
            ("joblib, a dict of `LogisticRegression`", theirs, joblib.dump, joblib.load),
        ):
            both = best_seconds(partial(save, model, path)), best_seconds(partial(load, path))
            first, size = first or sum(both), f"{path.stat().st_size / 1e6:.1f} MB"
            table.row(name, *map(duration, both), times(sum(both) / first), size)


def main() -> None:
    args = parser_for(__doc__).parse_args()
    X, y, X_test, y_test = start(args).make_shops()
    files(*race((as_frame(X), y, as_frame(X_test), y_test), args.threads, args.record), args.record)


if __name__ == "__main__":
    main()
