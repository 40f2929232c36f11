"""LFDA and its classifier as their definitions read, with no regard for cost."""

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from scipy.special import softmax


def blobs(sizes, n_features, seed=0):
    """Shuffled Gaussian classes of these sizes, away from the origin."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    noise = rng.normal(size=(len(y), n_features)) * rng.uniform(0.5, 1.5, n_features)
    return noise + rng.normal(size=(len(sizes), n_features))[y] + 2, y


def epsilon(X):
    return 1e-6 * np.square(X - X.mean(0)).sum(1).mean() or 1.0


def pair_weights(X, y, affinity, n_neighbors):
    distances, same = cdist(X, X, "sqeuclidean"), y[:, None] == y
    if affinity == "local":
        nearest = [np.sort(row[mates]) for row, mates in zip(distances, same, strict=True)]
        scales = np.sqrt([epsilon(X) + row[min(n_neighbors, len(row) - 1)] for row in nearest])
        A = np.exp(-distances / np.outer(scales, scales))
    else:
        A = np.exp(-(0 if affinity == "uniform" else affinity) * distances)
    sizes = same.sum(1, keepdims=True)
    return np.where(same, A / sizes, 0), np.where(same, A * (1 / len(X) - 1 / sizes), 1 / len(X))


def double_sum(X, weights):
    """½ Σ W_ij (x_i − x_j)(x_i − x_j)ᵀ."""
    return sum((X - x).T * w @ (X - x) for x, w in zip(X, weights, strict=True)) / 2


def pencil(X, y, affinity="local", n_neighbors=7, shrinkage=0.5):
    """S_b and B."""
    within, between = (double_sum(X, W) for W in pair_weights(X, y, affinity, n_neighbors))
    rho = shrinkage * np.trace(within) / max(len(X) - len(set(y)), 1) + epsilon(X)
    return between, np.eye(X.shape[1]) + within / rho


def prototype_scores(X, y, queries, n_components=None, prototypes="mean", **options):
    """Minus the squared distances after projecting on the eigenvectors."""
    vectors = eigh(*pencil(X, y, **options))[1][:, ::-1][:, :n_components]
    pairs = (y[:, None] == y) & ~np.eye(len(X), dtype=bool)
    typical = cdist(X, X, "sqeuclidean")[pairs].mean() if pairs.any() else 0
    bandwidth = 0.5 * max(typical, 0.05 * np.square(X - X.mean(0)).sum(1).mean())
    scores = []
    for label in np.unique(y):
        rows = X[y == label]
        closeness = -cdist(queries, rows, "sqeuclidean") / bandwidth
        centres = softmax(closeness, axis=1) @ rows if prototypes == "local" else rows.mean(0)
        scores.append(-np.square((queries - centres) @ vectors).sum(1))
    return np.transpose(scores)
