import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier

pytest.importorskip("torch", reason="needs the torch extra")

import torch

from centroda import CDAClassifier, KernelCDAClassifier, LogisticCDAClassifier
from centroda.torch import linear_from_cda, network_from_cda

DIGITS = load_digits(return_X_y=True)
WINE = load_wine(return_X_y=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (DIGITS, {}),
        (DIGITS, {"coding": "ovr", "weighting": "margin"}),
        (WINE, {"priors": [0.7, 0.1, 0.2]}),
        ((DIGITS[0], np.where(DIGITS[1] == 8, "eight", "other")), {"priors": "empirical"}),
    ],
)
def test_the_network_starts_with_the_classifiers_predictions(data, options, dtype):
    X, y = data[0].astype(dtype), data[1]
    classifier = CDAClassifier(**options).fit(X, y)
    logits = network_from_cda(classifier)(torch.tensor(X)).detach()
    np.testing.assert_array_equal(classifier.classes_[logits.argmax(1)], classifier.predict(X))
    tolerance = 1e-3 if dtype == np.float32 else 1e-9
    np.testing.assert_allclose(logits.softmax(1), classifier.predict_proba(X), atol=tolerance)


def test_the_layer_gives_each_problems_score():
    X, classifier = WINE[0], CDAClassifier().fit(*WINE)
    scores = linear_from_cda(classifier, dtype=torch.float32)(torch.tensor(X).float()).detach()
    np.testing.assert_allclose(scores, X @ classifier.coef_.T + classifier.intercept_, atol=1e-4)


def test_training_the_network_lowers_its_loss_and_leaves_the_classifier():
    classifier = CDAClassifier().fit(*DIGITS)
    weights, network = classifier.coef_.copy(), network_from_cda(classifier)
    X, y = map(torch.tensor, DIGITS)
    optimizer, losses = torch.optim.Adam(network.parameters(), lr=1e-4), []
    for _ in range(10):
        optimizer.zero_grad()
        losses.append(torch.nn.functional.cross_entropy(network(X), y))
        losses[-1].backward()
        optimizer.step()
    linear_from_cda(classifier).weight.data.zero_()
    assert losses[-1] < losses[0]
    np.testing.assert_array_equal(classifier.coef_, weights)


@pytest.mark.parametrize("convert", [linear_from_cda, network_from_cda])
def test_only_a_fitted_linear_cda_is_converted(convert):
    with pytest.raises(NotFittedError):
        convert(CDAClassifier())
    with pytest.raises(TypeError, match="RidgeClassifier"):
        convert(RidgeClassifier().fit(*WINE))


def test_an_enormous_network_is_refused():
    classifier, n_problems = CDAClassifier().fit(*WINE), 1000 * 999 // 2
    classifier.classes_ = np.arange(1000)
    classifier.coef_ = np.broadcast_to(np.float32(0), (n_problems, 768))
    classifier.code_ = sparse.csr_array((1000, n_problems), dtype=np.int8)
    with pytest.raises(MemoryError, match="ovr"):
        network_from_cda(classifier)


def test_the_network_can_be_built_on_cuda(cuda):
    classifier = CDAClassifier().fit(*WINE)
    logits = network_from_cda(classifier, device=cuda)(torch.tensor(WINE[0], device=cuda))
    assert logits.argmax(1).tolist() == classifier.predict(WINE[0]).tolist()


def test_a_network_from_a_linear_kernel_has_its_probabilities():
    X, y = WINE
    classifier = KernelCDAClassifier("margin", kernel="linear").fit(X, y)
    logits = network_from_cda(classifier)(torch.tensor(X)).detach()
    np.testing.assert_allclose(logits.softmax(1), classifier.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("kind", ["two", "three", "table"])
def test_a_logistic_model_is_one_layer(kind):
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = {"two": X[:, 0] > 0, "three": X.argmax(axis=1), "table": X[:, :2] > 0}[kind]
    model = LogisticCDAClassifier().fit(X, y)
    with torch.no_grad():
        scores = linear_from_cda(model)(torch.tensor(X))
        logits = network_from_cda(model)(torch.tensor(X))
    np.testing.assert_allclose(scores.squeeze(1).numpy(), model.decision_function(X))
    probabilities = logits.sigmoid() if kind == "table" else logits.softmax(1)
    np.testing.assert_allclose(probabilities.numpy(), model.predict_proba(X))
