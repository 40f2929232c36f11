"""Margin weighting ends near its optimum, or says that it did not."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from cda_cases import blobs, each_estimator
from centroda import CDAClassifier, fit_many


def under_common_factors(seed):
    """The labels follow weak directions, beneath a few factors that are far stronger."""
    random = np.random.default_rng(seed)
    n_rows, n_features = random.integers(2000, 20_000), random.integers(10, 50)
    n_factors = random.integers(1, 7)
    loadings = random.normal(size=(n_factors, n_features)) * random.uniform(0.3, 1, (n_factors, 1))
    factors, own = random.normal(size=(n_rows, n_factors)), random.normal(size=(n_rows, n_features))
    weak = np.linalg.svd(loadings)[2][-1]
    y = 3 * own @ weak + factors[:, 0] + random.logistic(size=n_rows) > 0
    return factors @ loadings + 10 ** random.uniform(-2, -1) * own, y


@pytest.mark.filterwarnings("error", "ignore:'C' was deprecated")  # in the oracle, from 1.10
@pytest.mark.parametrize("form", [np.float32, np.float64, sparse.csr_array])
@pytest.mark.parametrize("seed", range(8))
def test_ill_conditioned_data_ends_near_the_optimum(seed, form):
    X, y = under_common_factors(seed)
    model = CDAClassifier("margin", standardize=False).fit(form(X), y)
    penalty = model.alpha * X.var(axis=0).sum()
    best = LogisticRegression(
        C=1 / penalty, class_weight="balanced", solver="newton-cholesky", tol=1e-9
    ).fit(X, y)

    def objective(fitted):
        losses = np.logaddexp(0, (1 - 2 * y) * (X @ fitted.coef_[0] + fitted.intercept_[0]))
        balanced = (losses[y].mean() + losses[~y].mean()) / 2
        return balanced + penalty * np.sum(fitted.coef_**2) / 2 / len(y)

    assert objective(model) <= 1.1 * objective(best)
    assert model.score(X, y) > best.score(X, y) - 0.02


@each_estimator
def test_running_out_of_rotations_warns_at_the_callers_line(estimator):
    X, y = blobs(300, 20)
    with pytest.warns(ConvergenceWarning, match="3 of 3 problems.*max_iter=1 ") as caught:
        estimator("margin", max_iter=1).fit(X, y)
    assert caught[0].filename == __file__
    with pytest.warns(ConvergenceWarning):
        fit_many(estimator("margin", max_iter=1), X, y)


@pytest.mark.filterwarnings("error")
@each_estimator
def test_cdb0_and_distance_weighting_have_no_optimum_to_miss(estimator):
    X, y = blobs(300, 20)
    assert set(estimator("margin", max_iter=0).fit(X, y).n_iter_) == {1}
    assert set(estimator("distance", max_iter=1).fit(X, y).n_iter_) == {2}
