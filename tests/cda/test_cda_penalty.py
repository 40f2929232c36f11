"""Margin weighting where the penalty dwarfs the loss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from centroda import CDAClassifier


def two_clouds(dtype):
    y = np.arange(600) % 2
    return (np.random.default_rng(0).normal(size=(600, 40)) + 0.3 * y[:, None]).astype(dtype), y


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weight", [1e-7, 1e-12, 1e-20, 1e-200])
def test_tiny_weights_give_the_nearest_centroid(dtype, weight):
    X, y = two_clouds(dtype)
    model = CDAClassifier("margin", standardize=False).fit(X, y, np.full(len(y), weight))
    distances = [np.linalg.norm(X - X[y == label].mean(axis=0), axis=1) for label in (0, 1)]
    assert np.mean(model.predict(X) == np.argmin(distances, axis=0)) > 0.99


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_huge_alpha_gives_one_gradient_step(dtype):
    X, y = two_clouds(dtype)
    model = CDAClassifier("margin", alpha=1e13, standardize=False).fit(X, y)
    gap = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    assert_allclose(model.coef_[0], len(y) * gap / 4 / (1e13 * X.var(axis=0).sum()), rtol=1e-2)


@pytest.mark.parametrize("weighting", ["distance", "margin"])
def test_a_class_too_light_to_represent_is_refused(weighting):
    X, y = two_clouds(np.float32)
    with pytest.raises(ValueError, match="of the weight"):
        CDAClassifier(weighting).fit(X, y, np.where(y, 1e-45, 1))
