"""Reach each family of inner loops once. It is quick enough to run under an emulator."""

import numpy as np
from scipy import sparse
from sklearn.datasets import load_digits

from centroda import LFDA, CDAClassifier, KernelCDAClassifier, LFDProtoClassifier

digits, y = load_digits(n_class=3, return_X_y=True)
for dtype in (np.float32, np.float64, np.uint8):
    X = digits.astype(dtype)
    for rows in (X, np.asfortranarray(X), sparse.csr_array(X)):
        for model in (CDAClassifier(max_iter=3), CDAClassifier("margin", max_iter=3)):
            assert model.fit(rows, y).score(rows, y) > 0.9, (model, dtype)
    for model in (KernelCDAClassifier(max_iter=3), LFDProtoClassifier(prototypes="local")):
        assert model.fit(X[:90], y[:90]).score(X, y) > 0.8, (model, dtype)
    assert np.isfinite(LFDA(2).fit_transform(X, y)).all()
print("Every estimator fits and predicts.")
