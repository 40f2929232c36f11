"""The data, estimators and comparisons that the tests of CDA share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import centroda
from centroda import CDAClassifier, KernelCDAClassifier

each_weighting = pytest.mark.parametrize("weighting", ["distance", "margin"])
each_estimator = pytest.mark.parametrize("estimator", [CDAClassifier, KernelCDAClassifier])
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and caps memory")


def blobs(n_rows=150, n_features=6, n_classes=3, *, gap=1.5, density=1.0, seed=0):
    """Shuffled, overlapping classes with correlated features; `gap` parts their centroids."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n_rows) % n_classes)
    centroids = random.normal(size=(n_classes, n_features)) * gap / np.sqrt(n_features)
    X = random.normal(size=(n_rows, n_features)) + centroids[y]
    X += 0.7 * random.normal(size=(n_rows, 2)) @ random.normal(size=(2, n_features))
    return X * (random.random(X.shape) < density), y


def assert_same_decisions(model, expected, X, X_expected=None, tol=1e-6):
    """Equal up to rounding, relative to the typical decision."""
    wanted = expected.decision_function(X if X_expected is None else X_expected)
    assert_allclose(model.decision_function(X), wanted, rtol=0, atol=tol * np.abs(wanted).max())


def assert_identical(model, expected):
    """Equal bit for bit."""
    coef = "dual_coef_" if isinstance(model, KernelCDAClassifier) else "coef_"
    for name in (coef, "intercept_", "temperature_", "tail_", "n_iter_", "alpha_", "classes_"):
        assert_array_equal(getattr(model, name), getattr(expected, name), err_msg=name)


def run_python(code, *arguments, succeeds=True, **environment):
    """Run code in a fresh interpreter that can import centroda and the modules in this folder."""
    paths = [Path(centroda.__file__).parents[1], Path(__file__).parent]
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths)), **environment},
        capture_output=True,
        text=True,
        timeout=1800,
        check=False,
    )
    assert (result.returncode == 0) == succeeds, f"exit {result.returncode}\n{result.stderr}"
    return result
