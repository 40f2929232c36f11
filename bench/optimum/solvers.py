"""The peers' solvers of one logistic objective, behind one interface.

A solver is given X in the type and format that it needs before the clock starts. Its own stopping
rule is turned off, so that it is judged by the objective alone.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model._linear_loss import LinearModelLoss

from bench.optimum.objective import Objective
from bench.peers import has_small_hessian
from bench.threads import Threads, blas_pools, own_pool

# From a number of iterations and of threads to coef and intercept.
Solve = Callable[[int, int], tuple[Any, Any]]
NO_TOLERANCE = 1e-15


class Solver(NamedTuple):
    prepare: Callable[[Objective], Solve]
    threads: list[Threads]
    first_iterations: int  # enough to tell the thread settings apart
    is_watched: bool = False  # whether `watching_losses` sees its progress


def solvers(objective: Objective, threads: int) -> dict[str, Solver]:
    """Those that are installed and can solve it, the likeliest to win first."""
    pools, own = blas_pools(threads), own_pool(threads)
    small = has_small_hessian(objective.X, objective.y)
    found = {
        name: Solver(partial(scikit_learn, LogisticRegression, name), pools, first, True)
        for name, first in (("newton-cg", 3), ("lbfgs", 6), *[("newton-cholesky", 1)] * small)
    }
    if find_spec("liblinear") and objective.is_binary:  # it has no multinomial loss; nor has glum
        found["liblinear-multicore"] = Solver(liblinear, own, 2)
    if find_spec("glum") and objective.is_binary:
        found["glum"] = Solver(partial(glum, "irls-ls" if small else "lbfgs"), pools, 2)
    if find_spec("cyanure"):
        for name in ("qning-miso", "catalyst-miso", "qning-ista"):
            found[f"cyanure {name}"] = Solver(partial(cyanure, name), own, 2)
    found["saga"] = Solver(partial(scikit_learn, LogisticRegression, "saga"), [Threads(1)], 1)
    if find_spec("sklearnex"):
        found["intelex lbfgs"] = Solver(intelex, own, 6)
    return found


@contextmanager
def watching_losses(n_rows: int, see: Callable[[float], None]) -> Iterator[None]:
    """Calls `see` with each value of the objective that scikit-learn's solvers compute anyway."""

    def watched(name: str) -> Any:
        method = getattr(LinearModelLoss, name)

        def call(*arguments: Any, **keywords: Any) -> Any:
            result = method(*arguments, **keywords)
            see(n_rows * float(result if name == "loss" else result[0]))
            return result

        return patch.object(LinearModelLoss, name, call)

    with watched("loss"), watched("loss_gradient"):
        yield


def scikit_learn(estimator: Any, name: str, objective: Objective) -> Solve:
    def solve(n_iterations: int, _: int) -> tuple:
        model = estimator(
            C=1 / objective.penalty,
            solver=name,
            max_iter=n_iterations,
            tol=NO_TOLERANCE,
            random_state=0,
        ).fit(objective.X, objective.y)
        return model.coef_, model.intercept_

    return solve


def intelex(objective: Objective) -> Solve:
    from sklearnex.linear_model import LogisticRegression

    return lambda n_iterations, threads: scikit_learn(
        partial(LogisticRegression, n_jobs=threads), "lbfgs", objective
    )(n_iterations, threads)


def cyanure(name: str, objective: Objective) -> Solve:
    from cyanure.estimators import Classifier

    logging.disable(logging.INFO)

    def solve(n_iterations: int, threads: int) -> tuple:
        model = Classifier(
            loss="logistic",
            lambda_1=objective.penalty / len(objective.y),
            solver=name,
            max_iter=n_iterations,
            tol=NO_TOLERANCE,
            duality_gap_interval=n_iterations + 1,
            verbose=False,
            n_threads=threads,
        ).fit(objective.X, objective.y)
        return model.coef_.T, model.intercept_

    return solve


def glum(name: str, objective: Objective) -> Solve:
    from glum import GeneralizedLinearRegressor

    X = objective.X.astype(np.float64)
    X = X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)

    def solve(n_iterations: int, _: int) -> tuple:
        model = GeneralizedLinearRegressor(
            family="binomial",
            alpha=objective.penalty / len(objective.y),
            solver=name,
            max_iter=n_iterations,
            gradient_tol=NO_TOLERANCE,
        ).fit(X, objective.y)
        return model.coef_, model.intercept_

    return solve


def liblinear(objective: Objective) -> Solve:
    """It has no limit on iterations, so k of them stands for the tolerance 1 / k²."""
    from liblinear.liblinearutil import problem, train

    X = sparse.csr_matrix(objective.X, dtype=np.float64)
    problem(objective.y[:2], X[:2])  # compiles its converter, where Numba is installed

    def solve(n_iterations: int, threads: int) -> tuple:
        options = f"-s 0 -B 1 -R -q -c {1 / objective.penalty} -e {n_iterations**-2} -m {threads}"
        model = train(objective.y, X, options)
        line = np.ctypeslib.as_array(model.w, (X.shape[1] + 1,))
        line = line * (1 if model.get_labels()[0] == 1 else -1)
        return line[:-1], line[-1]

    return solve
