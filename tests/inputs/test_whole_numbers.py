"""Whole numbers give the answers of the same values in float64, in every container."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.model_selection import cross_val_score

import centroda
from centroda import CDAClassifier, KernelCDAClassifier, LogisticCDAClassifier

pytestmark = pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")


def readings(offset):
    """A meter that stands near `offset`, whose last digits decide the class, and two counts."""
    random = np.random.default_rng(5)
    steps = random.integers(12, size=(240, 3))
    y = random.random(240) < expit((steps - 5.5) @ [0.8, 0.3, -0.3])
    return steps + np.array([offset, 0, 0]), y


def mixed(library, X):
    types = {"meter": np.int32, "share": np.float32, "count": np.uint8}
    return library.DataFrame({n: X[:, j].astype(t) for j, (n, t) in enumerate(types.items())})


FORMS = {
    "int32": np.int32,
    "swapped": lambda X: X.astype(">i8"),
    "list": np.ndarray.tolist,
    "csr": sparse.csr_array,
    "coo": lambda X: sparse.coo_matrix(X.astype(np.int32)),
    "pandas": pd.DataFrame,
    "mixed pandas": lambda X: mixed(pd, X),
    "nullable": lambda X: mixed(pd, X).astype({"meter": "Int32", "share": "Float32"}),
    "sparse pandas": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(np.int32, 0)),
    "polars": pl.DataFrame,
    "mixed polars": lambda X: mixed(pl, X),
    "arrow": lambda X: pytest.importorskip("pyarrow").table(mixed(pd, X)),
    "tensor": lambda X: pytest.importorskip("torch").tensor(X),
    "sparse tensor": lambda X: pytest.importorskip("torch").tensor(X).to_sparse(),
}


@pytest.mark.parametrize("offset", [70_000, -9_000_000])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_scores_are_the_products_in_float64(form, offset):
    X, y = readings(offset)
    model = LogisticCDAClassifier().fit(form(X), y)
    assert model.coef_.dtype == np.float64
    expected = X.astype(np.float64) @ model.coef_[0] + model.intercept_[0]
    assert_allclose(model.decision_function(form(X)), expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (CDAClassifier, "predict_proba"),
        (KernelCDAClassifier, "predict_proba"),
        (centroda.LFDA, "transform"),
        (centroda.LFDProtoClassifier, "predict_proba"),
        (centroda.IncrementalProtoClassifier, "predict_proba"),
        (lambda: centroda.OpenSetClassifier(CDAClassifier()), "score_samples"),
    ],
)
def test_every_estimator_answers_as_on_floats(make, method):
    X, y = readings(4_000_000)
    found, expected = (getattr(make().fit(rows, y), method)(rows) for rows in (X, X * 1.0))
    assert_allclose(found, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("generalize", [False, True])
def test_each_slice_is_cross_validated_in_the_precision_that_it_needs(generalize):
    (small, y), (large, _) = readings(0), readings(12_000_000)
    model, arguments = LogisticCDAClassifier(tol=1e-8), {"cv": 3, "scoring": "neg_log_loss"}
    X = np.dstack([small, large]).astype(np.int32)
    scores = centroda.cross_validate_many(model, X, y, generalize=generalize, **arguments).scores
    expected = cross_val_score(model, large * 1.0, y, **arguments)
    own = scores[[0, 1], [0, 1]] if generalize else scores
    assert_allclose(own, [expected, expected], rtol=1e-4)


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.uint64])
def test_numbers_of_16_bits_stay_in_float32_and_keep_their_steps_apart(dtype):
    X, y = readings(2**16 - 12)
    model = LogisticCDAClassifier().fit(X.astype(dtype), y)
    assert model.coef_.dtype == np.float32
    expected = X.astype(np.float64) @ model.coef_[0].astype(np.float64) + model.intercept_[0]
    error = np.abs(model.decision_function(X.astype(dtype)) - expected).max()
    assert error <= X.shape[1] * abs(model.coef_[0, 0]) / 256  # a rounding for each term
