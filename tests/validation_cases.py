"""What the tests of cross_validate_many share."""

import numpy as np
from numpy.testing import assert_allclose


def data(*shape, n_classes=2, seed=0):
    """Unequal classes that overlap, and features in unequal units."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(shape[0]) % (n_classes + 1) % n_classes)
    X = random.normal(size=shape) + 0.5 * random.normal(size=(n_classes, *shape[1:]))[y]
    return (X.swapaxes(1, -1) * np.geomspace(1, 30, shape[1])).swapaxes(1, -1).copy(), y


def assert_same(found, expected):
    assert np.shape(found) == np.shape(expected)
    assert_allclose(found, expected, rtol=1e-7)
