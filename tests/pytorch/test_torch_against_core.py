import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

pytest.importorskip("torch", reason="needs the torch extra")

import torch

from centroda import LFDProtoClassifier
from centroda.torch import LFDHead

WINE = load_wine(return_X_y=True)


@pytest.mark.parametrize(
    ("shots", "n_features"), [((1, 1, 1), 8), ((5, 1, 12), 200), ((30, 20, 11), 6)], ids=str
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_neighbors": 2, "shrinkage": 0.05},
        {"affinity": "uniform"},
        {"affinity": 0.1},
        {"n_components": 2},
        {"prototypes": "local"},
        {"prototypes": "local", "n_components": 2},
        {"standardize": True},
        {"shrinkage": "auto"},
        {"normalize": True},
        {"normalize": True, "standardize": True},
        {"normalize": "length", "standardize": True},
        {"normalize": "length", "shrinkage": "auto"},
        {"normalize": "length", "shrinkage": "auto", "prototypes": "local"},
    ],
    ids=str,
)
def test_lfd_head_agrees_with_the_compiled_classifier(options, shots, n_features):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([2, 5, 11], shots))
    rows = rng.normal(size=(len(labels) + 9, n_features)) * rng.uniform(0.1, 0.5, n_features) + 1
    support, query = rows[9:], rows[:9]
    classifier = LFDProtoClassifier(**options).fit(support, labels)
    expected = classifier.decision_function(query)
    logits = LFDHead(**options)(torch.tensor(support), labels, torch.tensor(query))
    np.testing.assert_allclose(logits - logits[:, :1], expected - expected[:, :1], atol=1e-8)
    probabilities = (logits / classifier.temperature_).softmax(1)
    np.testing.assert_allclose(probabilities, classifier.predict_proba(query), atol=1e-6)


def test_a_series_of_labels_is_read_by_position():
    rows, y = torch.tensor(WINE[0]), WINE[1]
    shuffled = pd.Series(y, index=np.random.default_rng(0).permutation(len(y)))
    assert torch.equal(LFDHead()(rows, shuffled, rows), LFDHead()(rows, y, rows))
    with pytest.raises(TypeError, match="Pass integer labels"):
        LFDHead()(rows, y.astype(str), rows)
