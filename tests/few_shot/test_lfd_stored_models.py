"""Files and pickles of earlier versions give the answers that they gave then."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from centroda import load, save

FIXTURES = Path(__file__).parents[1] / "fixtures"
# Each file, and its results for ROWS by method.
EXPECTED = {
    f"{folder}/{name}": results
    for folder in ("format-1", "format-2")
    for name, results in json.loads((FIXTURES / folder / "prototypes.json").read_text()).items()
}
ROWS = np.array([[0.5, 1, -1, 2], [3, 0, 1, 1], [1, 1, 3, 0], [-40, 9, 1, 1]])

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def read(name):
    path = FIXTURES / name
    if path.suffix != ".pickle":
        return load(path)
    pytest.importorskip("numpy", "2", reason="NumPy 2 made the pickles")
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_keeps_its_answers_and_can_be_saved_again(name, tmp_path):
    save(read(name), tmp_path / "again.cda")
    for model in read(name), load(tmp_path / "again.cda"):
        for method, expected in EXPECTED[name].items():
            assert_allclose(getattr(model, method)(ROWS), expected, atol=1e-9)


def test_an_old_pickle_can_be_fitted_again():
    model = read("format-1/proto.pickle")
    assert repr(clone(model)) == "LFDProtoClassifier()"
    assert model.fit(ROWS, [0, 0, 1, 1]).temperature_ != 1


def test_a_stored_stream_goes_on():
    model = read("format-2/incremental.cda").partial_fit(ROWS[3:], [7])
    assert model.class_counts_.tolist() == [10, 10, 10, 1]
    assert model.predict(ROWS[3:]).tolist() == [7]
