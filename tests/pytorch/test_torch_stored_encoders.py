"""Pickles and checkpoints go on with the encoder's settings that they began with."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

pytest.importorskip("torch", reason="needs the torch extra")
pytest.importorskip("huggingface_hub", reason="needs transformers")

import torch

from pytorch import encoder_case

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-8"
pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning",
    "ignore:On PyTorch",
    "ignore::sklearn.exceptions.InconsistentVersionWarning",
)


@pytest.fixture(autouse=True)
def _settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encoder_case.write_settings(truncate_dim=2)


def test_a_stored_extractor_keeps_its_features():
    extractor = pickle.loads((FIXTURES / "extractor.pickle").read_bytes())
    expected = json.loads((FIXTURES / "extractor.json").read_text())
    assert_allclose(extractor.transform(encoder_case.TOKENS), expected)
    assert len(expected[0]) == 2


def test_a_stored_checkpoint_resumes_as_it_did():
    results = encoder_case.run(shutil.copy(FIXTURES / "checkpoint.pt", "run.pt"), 3)
    assert_allclose(results, json.loads((FIXTURES / "checkpoint.json").read_text()))


def test_a_run_of_format_2_goes_on_without_truncation_however_often_it_is_resumed():
    encoder_case.write_settings(truncate_dim=None)
    expected = encoder_case.run(None, 3)
    encoder_case.run("run.pt", 1)
    torch.save({**torch.load("run.pt"), "format": "centroda.torch checkpoint 2"}, "run.pt")
    encoder_case.write_settings(truncate_dim=2)
    encoder_case.run("run.pt", 2)
    assert encoder_case.run("run.pt", 3) == expected != encoder_case.run(None, 3)
