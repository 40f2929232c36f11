"""Rows in groups, whose rules vary about a common one."""

import numpy as np


def shops(n_groups=12, n_classes=2, n_features=4, rows=(30, 90), spread=0.6, seed=0):
    """The features, each row's group and the labels. The groups' rows are mixed."""
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(np.arange(n_groups), random.integers(*rows, n_groups)))
    shape = (n_features + 1, n_classes)
    rules = 0.5 * random.normal(size=shape) + spread * random.normal(size=(n_groups, *shape))
    X = random.normal(size=(len(groups), n_features))
    scores = np.einsum("ij,ijk->ik", np.c_[X, np.ones(len(X))], rules[groups])
    return X, groups, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def without_classes(groups, y):
    """Group 0 has only the last class, and group 1 lacks the first."""
    y = np.where(groups == 0, y.max(), y)
    return np.where((groups == 1) & (y == 0), 1, y)
