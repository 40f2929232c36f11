"""Other people's tools, run on our models and compared with our own predictions."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cda_cases import blobs
from centroda import CDAClassifier, LogisticCDAClassifier, linear_model

X, y = blobs(200, 6, 4)
NAMES = np.array(["a", "b", "c", "é"])
TARGETS = {"two": y % 2, "three": y % 3, "named": NAMES[y], "table": 1 * (X[:, :3] > 0)}


@pytest.fixture(params=TARGETS)
def model(request):
    return LogisticCDAClassifier().fit(X, TARGETS[request.param])


def import_skl2onnx():
    """It may be installed, and still fail to import beside a newer scikit-learn."""
    return pytest.importorskip("skl2onnx", exc_type=ImportError)


def assert_onnx_agrees(converted, model, dtype=np.float32):
    skl2onnx, runtime = import_skl2onnx(), pytest.importorskip("onnxruntime")
    rows = X.astype(dtype)
    graph = skl2onnx.to_onnx(converted, rows[:1], options={"zipmap": False})
    session = runtime.InferenceSession(graph.SerializeToString())
    labels, probabilities = session.run(None, {"X": rows})
    assert_array_equal(labels, model.predict(rows))
    tolerance = 1e-5 if dtype == np.float32 else 1e-10
    assert_allclose(probabilities, model.predict_proba(rows), rtol=0, atol=tolerance)


def test_to_sklearn_is_equal_and_holds_nothing_of_ours(model):
    theirs = model.to_sklearn()
    assert model.multi_label_ or type(theirs) is LogisticRegression
    assert b"centroda" not in pickle.dumps(theirs)
    assert_array_equal(theirs.predict(X), model.predict(X))
    assert_allclose(theirs.decision_function(X), model.decision_function(X), atol=1e-12)
    expected = model.predict_proba(X)
    model.coef_[:] = 0
    assert_allclose(theirs.predict_proba(X), expected)


def test_to_sklearn_keeps_the_names_and_refits_to_the_same_model():
    frame = pytest.importorskip("pandas").DataFrame(X, columns=list("abcdef"))
    model = LogisticCDAClassifier(C=0.1, class_weight={0: 3}, tol=1e-10).fit(frame, y)
    theirs = model.to_sklearn()
    assert theirs.feature_names_in_.tolist() == list("abcdef")
    assert_allclose(theirs.fit(frame, y).coef_, model.coef_, atol=5e-3)


def test_shap_values_add_up_to_the_decisions(model):
    shap = pytest.importorskip("shap")
    explained = shap.Explainer(model, X[:50])(X)
    totals = explained.values.sum(axis=1) + explained.base_values
    assert_allclose(totals, model.decision_function(X), atol=1e-9)


def test_onnx_runs_the_exported_model(model):
    assert_onnx_agrees(model.to_sklearn(), model)


def test_skops_loads_the_exported_model_without_being_told_to_trust_it(model):
    skops = pytest.importorskip("skops.io")
    loaded = skops.loads(skops.dumps(model.to_sklearn()))
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_feature_selection_finds_the_features_that_matter(n_classes):
    rows = np.random.default_rng(0).normal(size=(300, 10))
    useful = [1, 4, 8][:n_classes]
    labels = rows[:, useful].argmax(axis=1)
    eliminated = RFE(LogisticCDAClassifier(), n_features_to_select=n_classes).fit(rows, labels)
    for selector in (eliminated, SelectFromModel(LogisticCDAClassifier()).fit(rows, labels)):
        assert selector.get_support(indices=True).tolist() == useful
    alone = LogisticCDAClassifier().fit(rows[:, useful], labels)
    assert_allclose(eliminated.predict_proba(rows), alone.predict_proba(rows[:, useful]), atol=1e-6)


@pytest.mark.parametrize("target", ["two", "named"])
def test_calibration_treats_it_as_logistic_regression(target):
    labels = TARGETS[target]
    ours, theirs = LogisticCDAClassifier(C=1, tol=1e-12), LogisticRegression(tol=1e-10)
    fitted = LogisticCDAClassifier().fit(X, labels)
    for pair in ((ours, theirs), map(FrozenEstimator, (fitted, fitted.to_sklearn()))):
        found, expected = (CalibratedClassifierCV(one, cv=2).fit(X, labels) for one in pair)
        assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-4)
    assert np.mean(found.predict(X) == fitted.predict(X)) > 0.85


@pytest.fixture
def _converter():
    import_skl2onnx()
    from centroda.onnx import register_converter

    register_converter()


@pytest.mark.usefixtures("_converter")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("labels", "arguments"),
    [
        (y == 0, {}),
        (y % 3, {"priors": "empirical"}),
        (NAMES[y], {"weighting": "margin"}),
        (10.0 * y, {"coding": "ovr", "priors": [1, 2, 3, 4]}),
        (y % 3 - 1, {"coding": [[1, 1, 0], [-1, 0, 1], [-1, -1, -1]]}),
    ],
)
def test_onnx_decodes_cda_s_problems(labels, arguments, dtype):
    model = CDAClassifier(**arguments).fit(X, labels)
    assert_onnx_agrees(model, model, dtype)


@pytest.mark.usefixtures("_converter")
def test_onnx_computes_whole_numbers_in_float64():
    skl2onnx, runtime = import_skl2onnx(), pytest.importorskip("onnxruntime")
    rows = np.round(5 * X).astype(np.int64) + 9_000_000
    model = CDAClassifier().fit(rows.astype(np.float64), y)
    graph = skl2onnx.to_onnx(model, rows[:1], options={"zipmap": False})
    _, probabilities = runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})
    assert probabilities.dtype == np.float32
    assert_allclose(probabilities, model.predict_proba(rows.astype(np.float64)), atol=1e-6)


@pytest.mark.usefixtures("_converter")
def test_onnx_converts_cda_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), CDAClassifier()).fit(X, y)
    assert_onnx_agrees(pipeline, pipeline)


@pytest.mark.usefixtures("_converter")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("target", TARGETS)
def test_onnx_converts_a_pipeline_that_ends_in_a_logistic_model(target, dtype):
    pipeline = make_pipeline(StandardScaler(), LogisticCDAClassifier(l1_ratio=0.5))
    pipeline.fit(X, TARGETS[target])
    assert_onnx_agrees(pipeline, pipeline, dtype)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.usefixtures("_converter")
@pytest.mark.parametrize("name", linear_model.__all__)
@pytest.mark.parametrize("target", ["two", "named"])
def test_onnx_converts_the_subclasses_of_scikit_learn(name, target):
    pipeline = make_pipeline(StandardScaler(), getattr(linear_model, name)())
    pipeline.fit(X, TARGETS[target])
    assert_onnx_agrees(pipeline, pipeline)


def test_shap_knows_the_subclass_as_linear():
    shap, model = pytest.importorskip("shap"), linear_model.LogisticRegression().fit(X, y)
    assert isinstance(shap.Explainer(model, X[:50]), shap.LinearExplainer)
