"""The linear classifiers that centroda is compared with, and the settings that each may win by.

Penalties and tolerances are each library's defaults. bench/requirements.txt lists the libraries;
one that is not installed is left out.
"""

import importlib
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import make_pipeline

from bench.builds import Build
from bench.racing import Setting
from bench.threads import Threads, blas_pools, own_pool

WEIGHTINGS = ("distance", "margin")
LINEAR = "sklearn.linear_model"
# Newton's method with a dense Hessian is out of the running above this many coefficients.
MOST_FOR_HESSIAN = 4000


def estimator(module: str, name: str, **arguments: Any) -> Callable[[], Any]:
    """Makes the estimator when called, so that only the process that times it imports it."""
    return lambda: getattr(importlib.import_module(module), name)(**arguments)


def centroda_setting(build: Build, name: str, threads: int, **arguments: Any) -> Setting:
    return Setting(
        lambda: getattr(build.load(), name)(n_jobs=threads, **arguments), Threads(threads)
    )


def has_small_hessian(X: Any, y: np.ndarray) -> bool:
    n_classes = len(np.unique(y))
    return X.shape[1] * (1 if n_classes == 2 else n_classes) <= MOST_FOR_HESSIAN


def logistic_solvers(X: Any, y: np.ndarray) -> list[str]:
    return ["lbfgs", "newton-cg"] + ["newton-cholesky"] * has_small_hessian(X, y)


def class_weight_for(y: np.ndarray) -> str | None:
    """Balanced accuracy wants balanced classes, but weights slow some peers for nothing."""
    sizes = np.bincount(y)
    return "balanced" if sizes.max() > 2 * sizes.min() else None


def peers(X: Any, y: np.ndarray, threads: int) -> dict[str, list[Setting]]:
    """Each peer's settings, the likeliest to win first."""
    weights, is_sparse = class_weight_for(y), sparse.issparse(X)

    def solvers(name: str, *choices: str) -> list[Setting]:
        return [
            Setting(estimator(LINEAR, name, solver=solver, class_weight=weights), pools, solver)
            for pools in blas_pools(threads)
            for solver in choices
        ]

    def with_own_pool(module: str, name: str, **arguments: Any) -> list[Setting]:
        arguments["class_weight"] = weights
        return [
            Setting(estimator(module, name, n_jobs=pool.count, **arguments), pool)
            for pool in own_pool(threads)
        ]

    models = {
        "LogisticRegression": solvers("LogisticRegression", *logistic_solvers(X, y)),
        "LinearSVC": linear_svc(weights),
        "RidgeClassifier": solvers("RidgeClassifier", "auto", "lsqr"),
        "SGDClassifier": with_own_pool(LINEAR, "SGDClassifier", random_state=0),
    }
    if not is_sparse:
        # In float32 the Cholesky factor can fail, and Ridge then takes a far slower SVD.
        models["RidgeClassifier"] += [
            Setting(partial(ridge_in_float64, weights), pools, "auto, float64")
            for pools in blas_pools(threads)
        ]
        priors = weights and np.full(y.max() + 1, 1 / (y.max() + 1))
        lda = partial(estimator, "sklearn.discriminant_analysis", "LinearDiscriminantAnalysis")
        models["LDA"] = [
            Setting(lda(solver="lsqr", priors=priors), pools, "lsqr")
            for pools in blas_pools(threads)
        ]
    if find_spec("sklearnex"):
        models["intelex LogisticRegression"] = with_own_pool(
            "sklearnex.linear_model", "LogisticRegression"
        )
    if find_spec("snapml"):
        models["Snap ML LogisticRegression"] = with_own_pool(
            "snapml", "LogisticRegression", fit_intercept=True, random_state=0
        )
    return models


def ridge_in_float64(class_weight: str | None) -> Any:
    widened = estimator("sklearn.preprocessing", "FunctionTransformer", func=np.float64)
    ridge = estimator(LINEAR, "RidgeClassifier", class_weight=class_weight, copy_X=False)
    return make_pipeline(widened(), ridge())


def linear_svc(class_weight: str | None) -> list[Setting]:
    make = partial(estimator, "sklearn.svm", "LinearSVC", class_weight=class_weight, random_state=0)
    return [
        Setting(make(dual=dual), Threads(1), "dual" if dual else "primal") for dual in (True, False)
    ]
