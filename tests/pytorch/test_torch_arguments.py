"""The heads and the estimators take and refuse the same arguments, in the same words."""

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs PyTorch")

import torch

from centroda import LFDProtoClassifier
from centroda.torch import EpisodeSampler, LFDHead

X = np.random.default_rng(0).normal(size=(12, 4))
y = np.arange(12) % 3


def logits(**arguments):
    rows = torch.from_numpy(X)
    return LFDHead(**arguments)(rows, torch.from_numpy(y), rows).numpy()


def scores(**arguments):
    return LFDProtoClassifier(**arguments).fit(X, y).decision_function(X)


@pytest.mark.parametrize("apply", [logits, scores])
@pytest.mark.parametrize(
    "name", ["n_components", "n_neighbors", "shrinkage", "affinity", "standardize", "normalize"]
)
def test_true_and_one_are_the_same_argument(apply, name):
    np.testing.assert_array_equal(apply(**{name: True}), apply(**{name: 1}))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_neighbors", 0),
        ("n_neighbors", 1.5),
        ("standardize", "yes"),
        ("standardize", np.array([True, False])),
        ("normalize", "l2"),
        ("prototypes", None),
    ],
)
def test_a_bad_argument_gets_one_message(name, value):
    messages = set()
    for apply in (logits, scores):
        with pytest.raises(ValueError, match=f"^{name}=") as caught:
            apply(**{name: value})
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_only_integers_that_reach_the_core_are_bounded():
    assert EpisodeSampler(y, 2, 1, 1, random_state=2**40).random_state == 2**40
    with pytest.raises(ValueError, match="at most 2147483647"):
        scores(n_neighbors=2**40)
