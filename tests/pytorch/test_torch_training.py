import random

import numpy as np
import pytest
from sklearn.datasets import load_digits

pytest.importorskip("torch", reason="needs the torch extra")

import torch
from torch import nn
from torch.optim import lr_scheduler
from torch.testing import assert_close

from centroda.torch import EpisodeSampler, LFDHead, ProtoHead, TapNetHead, evaluate, train

X, Y = load_digits(return_X_y=True)
X = (X / 16).astype(np.float32)
VALIDATION = X[1200:], EpisodeSampler(Y[1200:], 5, 3, 5, n_episodes=40)
READS_TO_COMPARE = 2 * 64  # of the dataset with a checkpoint's


class Augmented:
    """Digits with noise from each of the three global generators; can fail after some reads."""

    def __init__(self, reads=np.inf):
        self.reads = reads

    def __len__(self):
        return 1200

    def __getitem__(self, row):
        self.reads -= 1
        if self.reads < 0:
            raise KeyboardInterrupt
        noise = torch.randn(64) + random.random() + np.random.rand()  # noqa: NPY002
        return torch.tensor(X[row]) + 0.05 * noise, Y[row]


def numpy_schedule(optimizer):
    return lr_scheduler.LambdaLR(optimizer, lambda step: np.cos(step / 20))


def numpy_milestones(optimizer):
    return lr_scheduler.MultiStepLR(optimizer, np.arange(1, 4) * 3, 0.5)


def chain_with_an_array(optimizer):
    stages = [lr_scheduler.ConstantLR(optimizer), numpy_milestones(optimizer)]
    return lr_scheduler.SequentialLR(optimizer, stages, np.array([2]))


def plateau_schedule(optimizer):
    return lr_scheduler.ReduceLROnPlateau(optimizer, patience=0, threshold=0.5)


def run(n_episodes=12, dataset=None, schedule=numpy_schedule, width=16, seed=0, **options):
    torch.manual_seed(0)
    backbone = nn.Sequential(nn.Linear(64, width), nn.BatchNorm1d(width), nn.Dropout(0.2))
    modules = nn.ModuleList([backbone, LFDHead(learn_temperature=True)])
    optimizer = torch.optim.Adam(modules.parameters(), lr=0.01)
    history = train(
        modules[1],
        dataset or Augmented(),
        EpisodeSampler(Y[:1200], 3, 2, 2, n_episodes=n_episodes, random_state=seed),
        backbone=backbone,
        optimizer=optimizer,
        scheduler=schedule(optimizer),
        validation=VALIDATION,
        validate_every=3,
        checkpoint_every=4,
        **options,
    )
    return modules.state_dict(), (history.loss, history.accuracy, history.validation)


def assert_same_run(first, second):
    assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize("autocast", [None, torch.bfloat16])
@pytest.mark.parametrize("name", ["proto", "lfd", "lfd-truncated", "tapnet"])
def test_training_through_a_head_raises_held_out_accuracy(name, autocast):
    head = {
        "proto": ProtoHead(),
        "lfd": LFDHead(learn_temperature=True),
        "lfd-truncated": LFDHead(4, learn_temperature=True),
        "tapnet": TapNetHead(8, 5),
    }[name]
    backbone = nn.Linear(64, 8)
    before, _ = evaluate(head, *VALIDATION, backbone=backbone).accuracy()
    sampler = EpisodeSampler(Y[:1200], 5, 3, 5, n_episodes=150)
    history = train(head, X[:1200], sampler, backbone=backbone, autocast=autocast)
    after, _ = evaluate(head, *VALIDATION, backbone=backbone).accuracy()
    assert after > before + 0.1
    assert np.mean(history.loss[-20:]) < np.mean(history.loss[:20])


def test_train_equals_a_plain_loop():
    sampler, head = EpisodeSampler(Y, n_episodes=5), LFDHead()
    trained, plain = nn.Linear(64, 8), nn.Linear(64, 8)
    plain.load_state_dict(trained.state_dict())
    optimizer = torch.optim.SGD(trained.parameters(), lr=0.1)
    history = train(head, X, sampler, backbone=trained, optimizer=optimizer)
    for rows, recorded in zip(sampler, history.loss, strict=True):
        support, query = sampler.split(plain(torch.tensor(X[rows])))
        logits = head(support, sampler.support_labels, query)
        loss = nn.functional.cross_entropy(logits, sampler.query_labels)
        assert recorded == pytest.approx(loss.item(), rel=1e-4)
        plain.weight.data -= 0.1 * torch.autograd.grad(loss, plain.weight)[0]
    assert_close(trained.weight, plain.weight)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"schedule": plateau_schedule},
        {"schedule": numpy_milestones},
        {"schedule": chain_with_an_array},
        {"autocast": torch.float16},
    ],
)
def test_an_interrupted_run_resumes_exactly(tmp_path, options):
    path = tmp_path / "new folder" / "run.pt"
    with pytest.raises(KeyboardInterrupt):
        run(dataset=Augmented(reads=READS_TO_COMPARE + 10 * 12), checkpoint=path, **options)
    # Four episodes' reads suffice only if the first eight are not repeated.
    resumed = run(dataset=Augmented(reads=READS_TO_COMPARE + 4 * 12), checkpoint=path, **options)
    assert_same_run(resumed, run(**options))


def test_a_finished_run_can_be_loaded_and_extended(tmp_path):
    path = tmp_path / "run.pt"
    first = run(7, checkpoint=path)
    assert_same_run(first, run(7, Augmented(reads=READS_TO_COMPARE), checkpoint=path))
    assert_same_run(run(12, checkpoint=path), run(12))


def test_workers_change_nothing():
    assert_same_run(run(4, num_workers=2), run(4))


def test_the_callers_generators_are_left_alone():
    def states():
        return torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[2]  # noqa: NPY002

    backbone = nn.Sequential(nn.Linear(64, 8), nn.Dropout())
    before = states()
    train(ProtoHead(), Augmented(), EpisodeSampler(Y[:1200], n_episodes=2), backbone=backbone)
    assert states() == before


def test_the_best_validated_weights_are_kept():
    backbone = nn.Linear(64, 8)
    history = train(
        ProtoHead(),
        X,
        EpisodeSampler(Y, n_episodes=10),
        backbone=backbone,
        optimizer=torch.optim.Adam(backbone.parameters(), lr=0.01, maximize=True),
        validation=VALIDATION,
        validate_every=4,
    )
    assert list(history.validation) == [4, 8, 10]
    assert history.best_episode == max(history.validation, key=history.validation.get) != 10
    kept, _ = evaluate(ProtoHead(), *VALIDATION, backbone=backbone).accuracy()
    assert kept == history.validation[history.best_episode]


def test_a_failed_save_leaves_the_old_checkpoint(tmp_path, monkeypatch):
    def fail(state, file):
        file.write(b"half")
        raise OSError("disk full")

    path = tmp_path / "run.pt"
    run(4, checkpoint=path)
    before = path.read_bytes()
    monkeypatch.setattr(torch, "save", fail)
    with pytest.raises(OSError, match="disk full"):
        run(8, checkpoint=path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_checkpoint_of_another_run_is_refused(tmp_path):
    path = tmp_path / "run.pt"
    run(4, checkpoint=path)
    for options, message in [
        ({"seed": 1}, "another sampler"),
        ({"width": 8}, "another backbone"),
        ({"schedule": plateau_schedule}, "another scheduler"),
        ({"n_episodes": 3}, "trained for 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            run(checkpoint=path, **options)
    whole = path.read_bytes()
    torch.save(nn.Linear(2, 2), path)
    for content in path.read_bytes(), whole[: len(whole) // 2], b"", b"some text":
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a checkpoint"):
            run(checkpoint=path)


def test_a_bad_run_is_explained(tmp_path):
    sampler, head, backbone = EpisodeSampler(Y, n_episodes=2), ProtoHead(), nn.Linear(64, 8)
    optimizer = torch.optim.Adam(backbone.parameters())
    plateau = {"optimizer": optimizer, "scheduler": plateau_schedule(optimizer)}
    for message, dataset, options in [
        ("parameter to train", X, {"backbone": nn.Identity()}),
        ("100 rows", X[:100], {}),
        ("another optimizer", X, {"scheduler": numpy_schedule(optimizer)}),
        ("Pass `validation`", X, plateau),
        ("episode 1 is nan", X * np.nan, {"checkpoint": tmp_path / "run.pt"}),
    ]:
        with pytest.raises(ValueError, match=message):
            train(head, dataset, sampler, **{"backbone": backbone, **options})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("autocast", [None, torch.float16])
def test_a_run_on_cuda_resumes(tmp_path, cuda, autocast):
    options = {"device": cuda, "autocast": autocast}
    run(6, checkpoint=tmp_path / "run.pt", **options)
    resumed = run(checkpoint=tmp_path / "run.pt", **options)
    assert all(tensor.device == cuda for tensor in resumed[0].values())
    assert_close(resumed, run(**options), rtol=1e-3, atol=1e-4)
