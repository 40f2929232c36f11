"""Seeded data that needs no download. It suits timing, and says little about accuracy."""

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfTransformer


def dense(n_rows: int = 25_000, n_features: int = 300, n_classes: int = 10) -> tuple:
    """Overlapping classes in correlated features, whose spectrum falls as that of images does."""
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=n_rows)
    centres = random.normal(size=(n_classes, n_features)) * 2.5 / np.sqrt(n_features)
    rotation = np.linalg.qr(random.normal(size=(n_features, n_features)))[0]
    factors = centres[y] + random.normal(size=(n_rows, n_features))
    return split(factors / np.sqrt(1 + np.arange(n_features)) @ rotation, y, n_rows * 4 // 5)


def words(n_rows: int = 12_500, n_words: int = 30_000, n_classes: int = 10) -> tuple:
    """tf-idf of documents of 100 words by Zipf's law, a few of which follow the class's topic."""
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=n_rows)
    ranks = (n_words ** random.random((n_rows, 100))).astype(int)
    on_topic = (random.random(ranks.shape) < 0.1) & (ranks > 20)
    columns = np.where(on_topic, ranks // n_classes * n_classes + y[:, None], ranks) % n_words
    rows = np.arange(n_rows).repeat(ranks.shape[1])
    counts = sparse.csr_matrix((np.ones(rows.size), (rows, columns.ravel())), (n_rows, n_words))
    return split(TfidfTransformer(sublinear_tf=True).fit_transform(counts), y, n_rows * 4 // 5)


def shops(n_shops: int = 5000, n_features: int = 12) -> tuple:
    """A last column names each row's shop. Most shops are small, and each has its own slopes."""
    random = np.random.default_rng(0)
    shares = random.gamma(0.8, size=n_shops)
    shop = random.choice(n_shops, 320 * n_shops, p=shares / shares.sum())
    X = random.normal(size=(len(shop), n_features))
    slopes = random.normal(random.normal(0, 0.4, n_features), 0.3, (n_shops, n_features))
    y = ((X * slopes[shop]).sum(axis=1) > random.logistic(size=len(X))).astype(int)
    return split(np.c_[X, shop], y, len(X) * 4 // 5)


def tiny() -> tuple:
    return split(*make_classification(1200, 20, random_state=0), 200)


def split(X: np.ndarray, y: np.ndarray, n_training: int) -> tuple:
    X = X.astype(np.float32)
    return X[:n_training], y[:n_training], X[n_training:], y[n_training:]
