"""A table of 0 and 1 as y."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.multiclass import OneVsRestClassifier

from cda_cases import blobs
from centroda import LogisticCDAClassifier

X, _ = blobs(density=0.7)
Y = (X[:, :4] + np.random.default_rng(1).normal(size=(150, 4)) > [0, 1, 2, -1]).astype(int)


@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("as_table", [np.float32, np.ndarray.tolist, sparse.coo_matrix])
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 5}])
def test_it_equals_one_against_the_rest(as_rows, as_table, class_weight):
    arguments = {"C": 2, "class_weight": class_weight, "tol": 1e-13}
    model = LogisticCDAClassifier(**arguments).fit(as_rows(X), as_table(Y))
    expected = OneVsRestClassifier(LogisticRegression(solver="newton-cholesky", **arguments))
    expected.fit(X, Y)
    assert_allclose(model.predict_proba(as_rows(X)), expected.predict_proba(X), atol=1e-5)
    assert_array_equal(model.predict(as_rows(X)), expected.predict(X))
    assert model.score(X, as_table(Y)) == accuracy_score(Y, expected.predict(X))


@pytest.mark.parametrize("n_labels", [1, 2, 4])
def test_it_predicts_with_one_matrix_product(n_labels):
    model = LogisticCDAClassifier().fit(X, sparse.csr_array(Y[:, :n_labels]))
    assert model.multi_label_
    assert model.coef_.shape == (n_labels, 6)
    scores = X @ model.coef_.T + model.intercept_
    assert_allclose(model.decision_function(X), scores, atol=1e-12)
    assert_allclose(model.predict_log_proba(X), np.log(expit(scores)), atol=1e-12)
    assert_array_equal(model.predict(X), scores > 0)


@pytest.mark.parametrize("alpha", [0.03, "auto"])
@pytest.mark.parametrize(("value", "words"), [(0, "no row.*never"), (1, "every row.*always")])
def test_a_constant_label_warns_and_is_predicted_so(alpha, value, words):
    table = np.insert(Y, 1, value, axis=1)
    table[0, 1] = 1 - value  # in a row without weight
    model = LogisticCDAClassifier(alpha=alpha, class_weight="balanced")
    with pytest.warns(UserWarning, match=f"1 label is in {words} predicted. Columns: 1."):
        model.fit(X, table, np.arange(150) > 0)
    assert (model.predict(1e6 * X)[:, 1] == value).all()
    assert np.isfinite(model.predict_log_proba(X)).all()


def test_a_label_of_one_row_does_not_stop_a_search():
    table = np.column_stack([Y, np.arange(150) == 7])
    assert np.isfinite(LogisticCDAClassifier(alpha="auto").fit(X, table).cv_scores_).all()


def test_labels_in_small_groups_and_from_a_warm_start_give_the_same_model():
    model = LogisticCDAClassifier(tol=1e-12, warm_start=True).fit(X, Y)
    coef, n_iter = model.coef_, model.n_iter_
    with config_context(working_memory=0.004):
        model.fit(X, Y)
    assert_allclose(model.coef_, coef, atol=1e-4)
    assert model.n_iter_ < n_iter


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (2 * Y, "holds 2. Use fit_many"),
        (2 * Y - 1, "holds -1"),
        (np.where(Y, 1, np.nan), "holds nan"),
        (np.ma.masked_equal(Y, 0), "holds nan"),
        (np.where(Y, "yes", "no"), "only 0 and 1"),
        (Y[1:], "150 rows, but y has shape"),
    ],
)
def test_other_tables_are_refused(table, message):
    with pytest.raises(ValueError, match=message):
        LogisticCDAClassifier().fit(X, table)
