"""scikit-learn's own `fit`, in which the functions that solve are ours.

From version 1.6 to 1.10 that method has changed its arguments, its warnings and the layout of its
attributes, but it has always left the solving to the same three functions. So it is run as it is,
on a copy of its module's names. Nothing of scikit-learn is changed, and what is not known here goes
to its own function.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache, update_wrapper
from numbers import Integral
from types import CellType, FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import linear_model
from sklearn.utils import compute_class_weight

from centroda.linear_model._problem import NotServed, Problem

_THEIRS = inspect.unwrap(linear_model.LogisticRegression.fit).__globals__
_PATH, _SCORING_PATH, _LIBLINEAR = (
    "_logistic_regression_path",
    "_log_reg_scoring_path",
    "_fit_liblinear",
)

# Every argument that those functions have had. A new one might change the objective.
_READ = """X y classes pos_class multi_class C Cs alphas penalty l1_ratio fit_intercept coef solver
    intercept_scaling class_weight sample_weight tol max_iter estimator loss"""
_NOT_NEEDED = """dual verbose random_state check_input max_squared_sum n_threads callback_ctx
    callback_params epsilon"""
_KNOWN = frozenset(f"{_READ} {_NOT_NEEDED}".split())

# Who allows fewer iterations stops early on purpose, and wants the named solver's own steps.
_LEAST_MAX_ITER = 10

Arguments = dict[str, Any]


def with_our_solver(function: Any) -> Any:
    """A copy of one of scikit-learn's functions, with its decorators, that calls ours."""
    inner = getattr(function, "__wrapped__", None)
    names, cells = function.__globals__, function.__closure__
    if inner is None:
        names = names | {_PATH: _path, _SCORING_PATH: _scoring_path, _LIBLINEAR: _liblinear}
    elif cells:
        cells = tuple(
            CellType(with_our_solver(inner)) if cell.cell_contents is inner else cell
            for cell in cells
        )
    copy = FunctionType(function.__code__, names, function.__name__, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    return update_wrapper(copy, function)


def hand_back(name: str, *arguments: Any, **named: Any) -> Any:
    """Leave a call to scikit-learn's function of this name."""
    return _THEIRS[name](*arguments, **named)


# These three have names of their own, so that other processes can be sent them.
def _scoring_path(*arguments: Any, **named: Any) -> Any:
    return with_our_solver(_THEIRS[_SCORING_PATH])(*arguments, **named)


def _path(*arguments: Any, **named: Any) -> Any:
    return _serve(_PATH, _solve_path, arguments, named)


def _liblinear(*arguments: Any, **named: Any) -> Any:
    return _serve(_LIBLINEAR, _solve_as_liblinear, arguments, named)


@cache
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function)


def _serve(name: str, solve: Callable[[Arguments], Any], arguments: Any, named: Any) -> Any:
    call = _signature(_THEIRS[name]).bind(*arguments, **named)
    call.apply_defaults()
    try:
        # A callback is to see each iteration of scikit-learn's solver.
        if call.arguments.keys() - _KNOWN or hasattr(named.get("estimator"), "_skl_callbacks"):
            raise NotServed
        return solve(call.arguments)
    except NotServed:
        pass
    return hand_back(name, *arguments, **named)


def _solve_path(given: Arguments) -> tuple[Any, ...]:
    """The points, the penalties as each version lists them, and the iterations."""
    alphas, Cs = given.get("alphas"), given["Cs"]
    if isinstance(Cs, Integral):
        Cs = np.logspace(-4, 4, int(Cs))
    if isinstance(alphas, Integral):
        alphas = np.logspace(4, -4, int(alphas))
    problem = _problem(given, given["solver"])
    with np.errstate(divide="ignore"):
        values = 1 / np.asarray(alphas, float) if Cs is None else np.asarray(Cs, float)
    points, n_iter = problem.solve(values, given["coef"])
    points = points[:, 0] if problem.n_classes == 2 else points
    if "alphas" not in given:
        return points, np.array(Cs), n_iter
    if Cs is None:
        return points, np.asarray(alphas, points.dtype), None, n_iter
    return points, None, np.asarray(Cs, points.dtype), n_iter


def _solve_as_liblinear(given: Arguments) -> tuple[Any, ...]:
    """The coefficients, the intercept and the iterations."""
    points, n_iter = _problem(given, "liblinear").solve(np.array([given["C"]], float), None)
    (point,) = points
    return (point[:, :-1], point[:, -1], n_iter) if given["fit_intercept"] else (point, 0.0, n_iter)


def _problem(given: Arguments, solver: str) -> Problem:
    X, y, weights = given["X"], given["y"], given["sample_weight"]
    Problem.check_container(X, y, weights)
    if given["max_iter"] < _LEAST_MAX_ITER or (solver == "liblinear" and len(np.unique(y)) > 2):
        raise NotServed
    labels, factors = _read_classes(given)
    l1_ratio = {"l1": 1, "l2": 0, None: 0}.get(given.get("penalty", ""), given.get("l1_ratio"))
    return Problem(
        X,
        labels,
        weights,
        factors,
        l1_ratio=l1_ratio or 0,
        fit_intercept=bool(given["fit_intercept"]),
        intercept_scaling=given["intercept_scaling"] if solver == "liblinear" else None,
        tol=given["tol"],
        max_iter=given["max_iter"],
    )


def _read_classes(given: Arguments) -> tuple[Any, NDArray[np.float64]]:
    """Each row's place among the classes, and their weights."""
    y, class_weight = given["y"], given.get("class_weight")
    if "alphas" in given:  # from version 1.10, y holds the places
        classes = np.arange(len(given["classes"]))
    else:
        classes = given["classes"] if "classes" in given else np.unique(y)
    if given.get("multi_class") == "multinomial" and len(classes) == 2:
        raise NotServed
    if (positive := given.get("pos_class")) is not None and len(classes) > 2:  # against the rest
        if isinstance(class_weight, dict):
            raise NotServed
        classes, y = np.arange(2), (y == positive).astype(int)
    elif positive is not None and positive != classes[-1]:
        raise NotServed
    if class_weight is None:
        return np.searchsorted(classes, y), np.ones(len(classes))
    # From version 1.7, "balanced" counts the rows by their weights.
    counted = "sample_weight" in _signature(compute_class_weight).parameters
    more = {"sample_weight": given["sample_weight"]} if counted else {}
    factors = compute_class_weight(class_weight, classes=classes, y=y, **more)
    return np.searchsorted(classes, y), factors
