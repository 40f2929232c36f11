"""LogisticCDAClassifier as a linear estimator of scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from cda_cases import assert_same_decisions, blobs
from centroda import LogisticCDAClassifier, fit_many


@pytest.mark.filterwarnings("ignore:.*of y, and so")
@parametrize_with_checks([LogisticCDAClassifier(), LogisticCDAClassifier(C=1.0)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("n_classes", "n_outputs"), [(2, 1), (3, 3), (21, 21)])
@pytest.mark.parametrize("as_rows", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_every_prediction_follows_from_coef_and_intercept(n_classes, n_outputs, as_rows):
    X, y = blobs(n_classes=n_classes, density=0.7)
    model = LogisticCDAClassifier().fit(as_rows(X), y + 10)
    assert (model.coef_.shape, model.intercept_.shape) == ((n_outputs, 6), (n_outputs,))
    model.coef_[:, 0] = 0  # as tools that prune a linear model do
    model.intercept_ = model.intercept_[::-1] + 0.5

    scores = X @ model.coef_.T + model.intercept_
    logits = np.hstack([0 * scores, scores]) if n_classes == 2 else scores
    assert_allclose(model.decision_function(as_rows(X)), scores.squeeze(), atol=1e-12)
    assert_allclose(model.predict_proba(as_rows(X)), softmax(logits, axis=1))
    assert_allclose(model.predict_log_proba(as_rows(X)), np.log(softmax(logits, axis=1)))
    assert_array_equal(model.predict(as_rows(X)), 10 + logits.argmax(axis=1))


def test_a_row_of_coef_names_its_own_class_s_features():
    y = np.arange(400) % 4
    X = np.random.default_rng(0).normal(size=(400, 12)) + 2 * np.eye(12)[3 * y]
    assert LogisticCDAClassifier().fit(X, y).coef_.argmax(axis=1).tolist() == [0, 3, 6, 9]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_far_rows_have_finite_log_probabilities(n_classes):
    X, y = blobs(n_classes=n_classes)
    model = LogisticCDAClassifier().fit(X, y)
    assert model.predict_proba(1e6 * X).min() == 0
    assert np.isfinite(model.predict_log_proba(1e6 * X)).all()


@pytest.mark.parametrize("alpha", [0.03, "auto"])
def test_a_memory_map_of_bytes_gives_the_model_of_its_numbers(alpha, tmp_path):
    X, y = blobs()
    X = np.clip(20 * X + 128, 0, 255).astype(np.uint8)
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    model = LogisticCDAClassifier(alpha=alpha, tol=1e-7)
    assert_same_decisions(clone(model).fit(mapped, y), model.fit(1.0 * X, y), mapped, tol=5e-3)


@pytest.mark.parametrize("arguments", [{"C": 2, "class_weight": "balanced"}, {"alpha": "auto"}])
def test_fit_many_equals_separate_fits(arguments):
    X, y = blobs()
    random = np.random.default_rng(0)
    Y = np.column_stack([y, y == 1, random.permutation(y)])
    weights = random.integers(3, size=Y.shape)
    estimator = LogisticCDAClassifier(tol=1e-10, **arguments)
    for k, model in enumerate(fit_many(estimator, X, Y, sample_weight=weights)):
        alone = clone(estimator).fit(X, Y[:, k], weights[:, k])
        assert model.alpha_ == alone.alpha_
        assert_same_decisions(model, alone, X, tol=1e-4)


BAD_ARGUMENTS = {
    "alpha": [0, -1, np.nan, "best", None, []],
    "C": [0, -1, np.nan, "1"],
    "l1_ratio": [-0.1, 1.5, np.nan, None, "1"],
    "sparsity": ["rows", None],
    "fit_intercept": ["yes", 2],
    "class_weight": ["auto", [1, 2, 3]],
    "standardize": ["yes"],
    "cv": [1, 0.5, "five"],
    "scoring": ["best", 3],
    "max_iter": [-1, 2.5],
    "tol": [-1],
    "warm_start": ["yes"],
    "n_jobs": [0],
    "random_state": [-1],
}


@pytest.mark.parametrize("name", BAD_ARGUMENTS)
def test_a_bad_argument_is_named_with_its_value(name):
    for value in BAD_ARGUMENTS[name]:
        with pytest.raises(ValueError, match=name) as refusal:
            LogisticCDAClassifier(**{name: value}).fit(*blobs())
        assert f"{name}={value!r}" in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"C": 1, "alpha": "auto"}, "replaces alpha"),
        ({"class_weight": {"0": 2}}, r"keys \['0'\], but the classes are \[0, 1, 2\]"),
        ({"class_weight": {1: 0, 2: 0}}, "fewer than two classes"),
    ],
)
def test_arguments_that_would_be_ignored_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        LogisticCDAClassifier(**arguments).fit(*blobs())


@pytest.mark.parametrize("alpha", [0.03, "auto"])
def test_only_verbose_shows_a_bar(alpha, capsys):
    LogisticCDAClassifier(alpha=alpha).fit(*blobs())
    assert capsys.readouterr() == ("", "")
    LogisticCDAClassifier(alpha=alpha, verbose=1).fit(*blobs())
    assert "LogisticCDAClassifier: 100%" in capsys.readouterr().err
