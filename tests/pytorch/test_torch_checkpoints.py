import json
import shutil
from contextlib import nullcontext
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the torch extra")

import torch
from torch import nn
from torch.utils.data import TensorDataset

import checkpoint_case
from centroda.torch import EpisodeSampler, ProtoHead, train

FIXTURES = Path(__file__).parents[1] / "fixtures"
X, Y = np.random.default_rng(0).normal(size=(300, 5)), np.arange(300) % 3
pytestmark = pytest.mark.filterwarnings("ignore:On PyTorch")


@pytest.fixture
def run(tmp_path):
    def run(dataset=X, validation=X, n_episodes=2, validation_seed=0, **options):
        sampler = EpisodeSampler(Y, 2, 2, 2, n_episodes=3, random_state=validation_seed)
        return train(
            ProtoHead(),
            dataset,
            EpisodeSampler(Y, 2, 2, 2, n_episodes=n_episodes),
            validation=None if validation is None else (validation, sampler),
            validate_every=2,
            checkpoint=tmp_path / "run.pt",
            **{"backbone": nn.Linear(5, 3), **options},
        )

    return run


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("n_episodes", [checkpoint_case.SAVED_AT, checkpoint_case.EXTENDED_TO])
def test_a_checkpoint_of_each_format_resumes_as_it_did(tmp_path, version, n_episodes):
    stored = FIXTURES / f"format-{version}" / "checkpoint.pt"
    expected = json.loads(stored.with_suffix(".json").read_text())[str(n_episodes)]
    with pytest.warns(UserWarning, match="format 1") if version == 1 else nullcontext():
        # Under another seed, only the file can give these weights.
        results = checkpoint_case.run(shutil.copy(stored, tmp_path), n_episodes, seed=1)
    for name, values in expected.items():
        np.testing.assert_allclose(results[name], values, rtol=1e-9)


def with_one_value_changed(rows):
    rows = rows.copy()
    rows[101, 2] += 0.01
    return rows


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("another dataset", {"dataset": with_one_value_changed(X)}),
        ("another dataset", {"dataset": TensorDataset(torch.tensor(with_one_value_changed(X)))}),
        ("another dataset", {"dataset": X[:, ::-1]}),
        ("another dataset", {"dataset": list(2 * X)}),
        ("another validation dataset", {"validation": -X}),
        ("another validation sampler", {"validation_seed": 1}),
        ("the same `validation`", {"validation": None, "n_episodes": 4}),
    ],
)
def test_other_data_is_refused_and_the_file_is_kept(run, tmp_path, message, options):
    run()
    before = (tmp_path / "run.pt").read_bytes()
    with pytest.raises(ValueError, match=message):
        run(**options)
    assert (tmp_path / "run.pt").read_bytes() == before


@pytest.mark.filterwarnings("error:The dataset")
@pytest.mark.parametrize("same", [X.astype(np.float32), torch.tensor(X), [{"x": x} for x in X]])
def test_the_same_data_in_another_form_resumes(run, same):
    assert run().loss == run(same, validation=None).loss


def test_validation_can_be_added_to_a_run(run):
    run(validation=None)
    assert list(run(n_episodes=4).validation) == [4]


def test_data_that_cannot_be_compared_resumes_with_a_warning(run):
    class Flipping(list):
        generator = np.random.default_rng(0)

        def __getitem__(self, row):
            return super().__getitem__(row) * self.generator.choice([-1, 1])

    run(Flipping(X))
    with pytest.warns(UserWarning, match="cannot be compared"):
        assert len(run(Flipping(X), n_episodes=4).loss) == 4


def test_a_state_that_could_not_be_resumed_is_named_at_the_start(run):
    backbone = nn.Linear(5, 3)
    optimizer = torch.optim.SGD(backbone.parameters())
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2, Fraction(1, 2))
    with pytest.warns(UserWarning, match="scheduler's state_dict"):
        run(backbone=backbone, optimizer=optimizer, scheduler=scheduler)


@pytest.mark.parametrize(
    ("version", "is_unsafe"), [("2.4.0", True), ("2.9.1+cu128", True), ("2.10.0+cpu", False)]
)
def test_resuming_warns_where_a_file_could_run_code(run, monkeypatch, recwarn, version, is_unsafe):
    run()
    monkeypatch.setattr(torch, "__version__", version)
    run()
    assert any("can run code" in str(warning.message) for warning in recwarn) == is_unsafe
