"""Pickles of KernelCDAClassifier from version 0.1.0 keep their answers."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from centroda import load, save

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1" / "kernels.pickle"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 made the pickle")
@pytest.mark.parametrize("name", ["exact", "landmarks", "sparse", "precomputed"])
def test_a_released_pickle_gives_its_answers(name, tmp_path):
    model, X, labels, probabilities = pickle.loads(FIXTURE.read_bytes())[name]
    save(model, tmp_path / "model.cda")
    for opened in (model, load(tmp_path / "model.cda")):
        assert_array_equal(opened.predict(X), labels)
        assert_allclose(opened.predict_proba(X), probabilities, atol=1e-9)
