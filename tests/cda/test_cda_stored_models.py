"""Linear CDA models that earlier versions stored give the answers that they gave then."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from centroda import load, save

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 made the pickles")
@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_pickles_give_their_answers(version, tmp_path):
    for model, X, labels, shares in pickle.loads(
        (FIXTURES / version / "linear.pickle").read_bytes()
    ):
        save(model, tmp_path / "model.cda")
        for opened in (model, load(tmp_path / "model.cda")):
            assert_array_equal(opened.predict(X), labels)
            assert_allclose(opened.predict_proba(X), shares, atol=1e-9)


def test_a_file_of_format_2_keeps_its_link():
    expected = json.loads((FIXTURES / "format-2" / "cda.json").read_text())
    model = load(FIXTURES / "format-2" / "cda.cda")
    assert model.tail_ > 0
    assert model.lean_ is not None
    assert_allclose(model.predict_proba(expected["X"]), expected["probabilities"], atol=1e-9)
