"""On random tables, the defaults keep up with plain and scaled logistic regression."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from centroda import CDAClassifier, LogisticCDAClassifier

N_TRAINING, N_ROWS = 1500, 5000
COLUMNS = (
    lambda random, decades: random.normal(size=N_ROWS) * 10 ** random.uniform(0, decades),
    lambda random, decades: random.uniform(0, 10 ** random.uniform(0, decades), N_ROWS),
    lambda random, _: random.random(N_ROWS) < random.uniform(0.05, 0.5),
    lambda random, _: random.lognormal(random.uniform(0, 5), random.uniform(0.3, 1.3), N_ROWS),
    lambda random, _: random.poisson(random.gamma(1, random.uniform(0.5, 5), N_ROWS)),
)


def random_table(random):
    """The signal is in the smallest columns, the largest or any, and perhaps in far values too."""
    width, decades = random.choice([6, 40, 120]), random.choice([0.5, 1.5, 4])
    kinds = random.choice(len(COLUMNS), width, p=random.dirichlet(np.ones(len(COLUMNS))))
    X = np.column_stack([COLUMNS[kind](random, decades) for kind in kinds]).astype(float)
    order, count = np.argsort(X.std(axis=0)), max(2, width // 8)
    used = (order[:count], order[-count:], order)[random.integers(3)]
    score = np.arcsinh((X - X.mean(axis=0)) / X.std(axis=0))[:, used] @ random.normal(
        size=len(used)
    )
    y = 2 * score / score.std() + random.logistic(size=N_ROWS) > random.choice([0, 3])
    if random.random() < 1 / 3:
        far = random.choice(np.flatnonzero(y), N_ROWS // 60, replace=False)
        X[far, used[0]] += X[:, used[0]].std() * random.uniform(100, 1000, len(far))
    return X, y


def held_out_auc(model, X, y):
    model.fit(X[:N_TRAINING], y[:N_TRAINING])
    return roc_auc_score(y[N_TRAINING:], model.decision_function(X[N_TRAINING:]))


def best_peer(X, y, class_weight):
    peer = LogisticRegression(solver="newton-cholesky", class_weight=class_weight)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return max(held_out_auc(own, X, y) for own in (peer, make_pipeline(StandardScaler(), peer)))


def test_the_defaults_keep_up_on_nearly_every_table():
    behind = {}
    for seed in range(40):
        X, y = random_table(np.random.default_rng(seed))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            ours = [
                held_out_auc(m, X, y) for m in (LogisticCDAClassifier(), CDAClassifier("margin"))
            ]
        behind[seed] = max(best_peer(X, y, None) - ours[0], best_peer(X, y, "balanced") - ours[1])
    assert sum(gap > 0.02 for gap in behind.values()) <= 1, behind
    assert max(behind.values()) < 0.05, behind
