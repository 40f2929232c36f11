import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from centroda import CDAClassifier, KernelCDAClassifier, gda

random = np.random.default_rng(0)
y = (random.random(120) < 0.3).astype(int)
X = random.normal(size=(120, 4)) @ random.normal(size=(4, 4)) + y[:, None] * [1, 2, 0, -1]
DELTA = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)


def unit(vector):
    return np.ravel(vector) / np.linalg.norm(vector)


def test_cdb0_is_the_difference_of_centroids_and_where_cda_starts():
    assert_allclose(gda.cdb0(X, np.array(["a", "b"])[y]), DELTA)
    start = CDAClassifier(max_iter=0, standardize=False).fit(X, y)
    assert_allclose(unit(start.coef_), unit(DELTA))
    assert gda.decompose(start, X, y).angle == pytest.approx(0, abs=1e-9)


def test_the_corrected_cdb0_is_scikit_learns_lda():
    lda = LinearDiscriminantAnalysis(solver="lsqr", priors=[0.5, 0.5]).fit(X, y)
    assert_allclose(unit(DELTA + gda.lda_correction(X, y, ridge=0) @ DELTA), unit(lda.coef_))


def test_the_correction_of_two_features_has_its_closed_form():
    (xx, xy), (_, yy) = sum(np.cov(X[y == c, :2].T, bias=True) for c in (0, 1))
    expected = [[0, -xy / yy], [-xy / yy, xx / yy - 1]]
    assert_allclose(gda.lda_correction(X[:, :2], y, ridge=0), expected)


def test_the_correction_vanishes_where_no_direction_spreads_more():
    square = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    rows = np.vstack([square, 3 * square + 5])
    assert_allclose(gda.lda_correction(rows, [0] * 4 + [1] * 4), 0, atol=1e-12)
    assert not gda.lda_correction([[0, 1], [2, 5]], [0, 1]).any()


@pytest.mark.parametrize("extra", [np.zeros(120), X[:, 0], X[:, 1] - 0.3 * X[:, 2]])
def test_a_singular_covariance_takes_the_ridge(extra):
    wide = np.c_[extra, X]
    S = sum(np.cov(wide[y == c].T, bias=True) for c in (0, 1))
    inverse = np.linalg.inv(S + 1e-6 * S.trace() / 5 * np.eye(5))
    assert_allclose(gda.lda_correction(wide, y), inverse / inverse[0, 0] - np.eye(5), atol=1e-7)
    with pytest.raises(ValueError, match="larger ridge"):
        gda.lda_correction(wide, y, ridge=0)


@pytest.mark.parametrize("function", [gda.cdb0, gda.lda_correction])
def test_the_form_of_the_rows_changes_nothing(function):
    pixels = np.clip(10 * X + 20, 0, 255).astype(np.uint8)
    counts = np.arange(120) % 3
    expected = function(pixels.repeat(counts, axis=0).astype(float), y.repeat(counts))
    for rows in (
        pixels,
        pixels.tolist(),
        np.asfortranarray(pixels, np.float32),
        sparse.csr_matrix(pixels),
        sparse.coo_array(pixels),
        pixels + 1e6,
    ):
        labels = np.where(counts, y, 9)
        assert_allclose(function(rows, labels, sample_weight=counts), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        CDAClassifier(),
        CDAClassifier("margin", coding=[[1], [-1]]),
        KernelCDAClassifier(kernel="linear"),
        LogisticRegression(),
        RidgeClassifier(),
        LinearSVC(),
        SVC(kernel="linear"),
    ],
    ids=str,
)
def test_a_model_is_cdb0_plus_an_orthogonal_correction(model):
    model.fit(X, y)
    w = model.decision_function(np.eye(4)) - model.decision_function(np.zeros((1, 4)))
    parts = gda.decompose(model, X, y)
    assert_allclose(parts.cdb0, DELTA)
    assert_allclose(unit(parts.cdb0 + parts.correction), unit(w), atol=1e-9)
    assert parts.correction @ DELTA == pytest.approx(0, abs=1e-9)
    assert parts.angle == pytest.approx(np.degrees(np.arccos(unit(w) @ unit(DELTA))))


def test_weights_may_be_sparse_or_point_backwards():
    model = LogisticRegression().fit(X, y)
    w = model.coef_[0]
    forwards, backwards = gda.decompose(model.sparsify(), X, y), gda.decompose(-w, X, y)
    assert_allclose(forwards.scale * w, forwards.cdb0 + forwards.correction)
    assert_allclose(backwards.correction, forwards.correction)
    assert (backwards.angle, backwards.scale) == pytest.approx(
        (180 - forwards.angle, -forwards.scale)
    )


def test_a_frames_columns_must_be_the_models():
    frame = pytest.importorskip("pandas").DataFrame(X, columns=list("abcd"))
    model = LogisticRegression().fit(frame, y)
    assert_allclose(gda.decompose(model, frame, y).cdb0, DELTA)
    with pytest.raises(ValueError, match="same order"):
        gda.decompose(model, frame[list("bacd")], y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gda.cdb0(X, np.arange(120) % 3), "3 classes"),
        (lambda: gda.cdb0([[0], [np.nan]], [0, 1]), "NaN"),
        (lambda: gda.lda_correction(X, y, ridge=-1), "ridge=-1"),
        (lambda: gda.lda_correction(sparse.eye(2, 10**5), [0, 1]), "limit is 10000"),
        (lambda: gda.decompose([1, 2], X, y), "one row of 4"),
        (lambda: gda.decompose([0, 1], [[0, 0], [1, 0]], [0, 1]), "orthogonal"),
        (lambda: gda.decompose([1], [[2], [2]], [0, 1]), "same centroid"),
        (lambda: gda.decompose(LinearSVC().fit(X, y), X, y + 1), "the model has"),
    ],
)
def test_what_has_no_answer_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_model_without_weights_is_refused():
    with pytest.raises(NotFittedError):
        gda.decompose(CDAClassifier(), X, y)
    for model in (KernelCDAClassifier(), make_pipeline(LinearSVC())):
        with pytest.raises(TypeError, match="no coef_"):
            gda.decompose(model.fit(X, y), X, y)


def test_importing_the_package_brings_gda_and_metrics_but_no_extra():
    script = (
        "import sys, centroda; centroda.gda.cdb0, centroda.metrics.ac_score;"
        "assert not {'matplotlib', 'torch', 'dask'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
