import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

from cda_cases import blobs
from centroda import CDAClassifier, LogisticCDAClassifier, fit_path

pytestmark = pytest.mark.filterwarnings("error")

X, y = blobs(120, 30, 3, gap=3, density=0.6)
TABLE = np.column_stack([y == 0, y == 1, X[:, 0] > 0])
WEIGHTS = np.arange(120) % 3


def fitted_alone(model, *data):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The penalty has set")
        return clone(model).fit(*data)


@pytest.mark.parametrize("labels", [y % 2, y, TABLE])
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"C": 1},
        {"l1_ratio": 1, "class_weight": "balanced"},
        {"l1_ratio": 0.5, "sparsity": "features", "C": 1, "fit_intercept": False},
    ],
)
def test_each_model_is_that_of_a_separate_fit(labels, arguments):
    estimator = LogisticCDAClassifier(tol=1e-10, **arguments)
    models = fit_path(estimator, sparse.csr_array(X), labels, sample_weight=WEIGHTS)
    assert len(models) == 30
    assert not hasattr(estimator, "coef_")
    assert all((model.C is None) == ("C" not in arguments) for model in models)
    for model in models[1::9]:
        alone = fitted_alone(model, X, labels, WEIGHTS)
        assert model.objective_ == pytest.approx(alone.objective_, rel=1e-6)
        assert_allclose(model.predict_proba(X), alone.predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("labels", [y % 2, y, TABLE])
@pytest.mark.parametrize("sparsity", ["coefficients", "features"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_first_penalty_is_the_least_that_zeroes_everything(labels, sparsity, fit_intercept):
    estimator = LogisticCDAClassifier(
        l1_ratio=0.7, sparsity=sparsity, fit_intercept=fit_intercept, class_weight={0: 2}, tol=1e-8
    )
    first, *_, last = fit_path(estimator, X + 1, labels, sample_weight=WEIGHTS)
    assert not first.coef_.any()
    assert estimator.set_params(alpha=0.999 * first.alpha).fit(X + 1, labels, WEIGHTS).coef_.any()
    assert last.alpha == pytest.approx(0.7 * first.alpha / 1000)


def test_a_path_on_wide_rows_ends_sooner():
    first, *_, last = fit_path(LogisticCDAClassifier(l1_ratio=1), X[:20], y[:20])
    assert last.alpha == pytest.approx(first.alpha / 100)


def test_the_models_come_in_the_order_of_the_penalties_given():
    estimator = LogisticCDAClassifier(alpha="auto", l1_ratio=1, tol=1e-8)
    Cs = [1, 0.1, np.inf, 1]
    models = fit_path(estimator, X[:, :4], y, Cs=Cs)
    assert [model.C for model in models] == Cs
    for model in models:
        assert_allclose(
            model.coef_ - model.coef_[0],
            (c := fitted_alone(model, X[:, :4], y).coef_) - c[0],
            atol=1e-3,
        )
    assert not np.shares_memory(models[0].coef_, models[3].coef_)
    by_alpha = fit_path(clone(estimator).set_params(C=1), X, y, alphas=np.array([0.1, 1]))
    assert [(model.alpha_, model.C) for model in by_alpha] == [(0.1, None), (1, None)]


def test_a_path_takes_fewer_iterations_than_separate_fits():
    models = fit_path(LogisticCDAClassifier(l1_ratio=1), X, y)[10:]
    alone = sum(fitted_alone(model, X, y).n_iter_ for model in models)
    assert sum(model.n_iter_ for model in models) < 0.7 * alone


def test_the_models_know_the_features_and_the_classes():
    frame = pytest.importorskip("pandas").DataFrame(X[:, :3], columns=list("abc"))
    labels = np.array(["x", "y", "z"])[y]
    (model,) = fit_path(LogisticCDAClassifier(), frame, labels, alphas=[1])
    assert model.feature_names_in_.tolist() == list("abc")
    assert model.score(frame, labels) == fitted_alone(model, frame, labels).score(frame, labels)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alphas": [1], "Cs": [1]}, "both"),
        ({"alphas": []}, "one or more"),
        ({"alphas": 10}, "list"),
        ({"alphas": [1, 0]}, "alphas=0"),
        ({"Cs": [np.nan]}, "Cs=nan"),
    ],
)
def test_bad_penalties_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit_path(LogisticCDAClassifier(), X, y, **arguments)


def test_another_estimator_is_refused():
    with pytest.raises(TypeError, match="LogisticCDAClassifier"):
        fit_path(CDAClassifier(), X, y)
