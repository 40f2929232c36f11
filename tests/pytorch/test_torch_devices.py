"""Placement and precision. The meta device stands in for a GPU: it has no values to read."""

import contextlib
import copy
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import load_digits

pytest.importorskip("torch", reason="needs the torch extra")

import torch
from sklearn.neighbors import KNeighborsClassifier
from torch import nn
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from centroda import CDAClassifier
from centroda.torch import (
    EpisodeSampler,
    FeatureExtractor,
    LFDHead,
    ProtoHead,
    TapNetHead,
    _linalg,
    evaluate,
    network_from_cda,
    train,
)
from centroda.torch._devices import moved
from centroda.torch._seeding import seeded

X, Y = load_digits(return_X_y=True)
X, Y = (X[:400] / 16).astype(np.float32), Y[:400]
SAMPLER = EpisodeSampler(Y, 3, 3, 3, n_episodes=2)
CALLS = {
    "extract": lambda head, backbone, **how: FeatureExtractor(backbone, **how).transform(X),
    "evaluate": lambda head, backbone, **how: evaluate(head, X, SAMPLER, backbone=backbone, **how),
    "train": lambda head, backbone, **how: train(head, X, SAMPLER, backbone=backbone, **how),
}
aten = torch.ops.aten


class Spread(nn.Module):
    """Computes on the host, and has a second part on another device."""

    def __init__(self):
        super().__init__()
        self.here, self.elsewhere = nn.Linear(64, 8), nn.Linear(8, 8, device="meta")

    def forward(self, rows):
        return self.here(rows)


@pytest.mark.parametrize("call", CALLS)
def test_a_backbone_on_two_devices_is_not_moved(call):
    backbone = Spread()
    CALLS[call](LFDHead(learn_temperature=True), backbone)
    assert [layer.weight.device.type for layer in backbone.children()] == ["cpu", "meta"]


def test_an_offloaded_backbone_gives_its_features(tmp_path):
    accelerate = pytest.importorskip("accelerate", reason="needs accelerate")
    backbone = nn.Sequential(nn.Linear(64, 16), nn.Linear(16, 8))
    features, scores = CALLS["extract"](None, backbone), CALLS["evaluate"](LFDHead(), backbone)
    accelerate.disk_offload(backbone, tmp_path, execution_device=torch.device("cpu"))
    np.testing.assert_array_equal(CALLS["extract"](None, backbone), features)
    assert CALLS["evaluate"](LFDHead(), backbone).accuracy() == scores.accuracy()
    assert all(parameter.is_meta for parameter in backbone.parameters())


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(("built_on", "device"), [("cpu", "meta"), ("meta", None)])
def test_inputs_and_modules_meet_on_the_device(call, built_on, device):
    head, backbone, seen = LFDHead(learn_temperature=True), nn.Linear(64, 8, device=built_on), []
    for module in head, backbone:
        module.register_forward_hook(lambda _, inputs, result: seen.extend([*inputs, result]))
    with pytest.raises(NotImplementedError, match="copy out of meta"):  # on reading the results
        CALLS[call](head, backbone, device=device)
    assert {tensor.device.type for tensor in [*seen, backbone.weight]} == {"meta"}
    if call == "train":
        assert head.log_temperature.grad.is_meta
        assert len(seen) == 6 * len(SAMPLER)  # no step waited for a value


@pytest.mark.parametrize(
    ("device", "given", "asked", "sent"),
    [
        ("mps", torch.float64, None, torch.float32),
        ("mps", torch.float64, torch.float16, torch.float16),
        ("mps", torch.int64, None, torch.int64),
        ("cuda", torch.float64, None, torch.float64),
    ],
)
def test_float64_is_not_sent_to_mps(device, given, asked, sent):
    tensor = SimpleNamespace(dtype=given, to=lambda _, dtype, **__: dtype or given)
    assert moved(tensor, torch.device(device), asked) == sent


def test_each_devices_generator_is_seeded_and_put_back(monkeypatch):
    mps, *cuda = generators = [torch.Generator().manual_seed(k) for k in range(3)]
    monkeypatch.setattr(torch.cuda, "default_generators", cuda)
    monkeypatch.setattr(torch.mps, "get_rng_state", mps.get_state)
    monkeypatch.setattr(torch.mps, "set_rng_state", mps.set_state)
    monkeypatch.setattr(torch.mps, "manual_seed", mps.manual_seed)
    with seeded(map(torch.device, ["mps:0", "cuda:0", "cuda:1"]), 7):
        assert {generator.initial_seed() for generator in generators} == {torch.initial_seed()}
    assert [generator.initial_seed() for generator in generators] == [0, 1, 2]


class RoundingToTF32(TorchDispatchMode):
    """Keeps 10 bits of each float32 factor of a matrix product, as a GPU does."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation in (aten.mm.default, aten.bmm.default) and args[0].dtype == torch.float32:
            args = [((x.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32) for x in args]
        return operation(*args, **(kwargs or {}))


def error_of_float32(device, context):
    """The relative errors of the logits and of the gradient, in a badly conditioned episode."""
    results = []
    for dtype, where, around in (
        (torch.float64, "cpu", contextlib.nullcontext),
        (
            torch.float32,
            device,
            context,
        ),
    ):
        rows = torch.tensor(X, dtype=dtype, device=where, requires_grad=True)
        with around():
            logits = LFDHead(shrinkage=0.001)(rows[:200], Y[:200], rows[200:])
            logits.square().sum().backward()
        assert logits.dtype == dtype
        results.append([logits.detach().cpu(), rows.grad.cpu()])
    return [((a - b).norm() / a.norm()).item() for a, b in zip(*results, strict=True)]


def test_the_simulated_rounding_would_ruin_a_head():
    assert min(error_of_float32("cpu", RoundingToTF32)) > 0.01


@pytest.mark.usefixtures("rounded_products")
def test_tf32_reaches_neither_a_heads_logits_nor_its_gradients():
    assert max(error_of_float32("cpu", RoundingToTF32)) < 1e-5


def test_a_head_compiles_to_one_graph_that_follows_the_precision():
    types = []

    def note_types(graph, _):
        types.append("float64" in graph.code)
        return graph

    head, rows = torch.compile(LFDHead(), backend=note_types, fullgraph=True), torch.randn(4, 5)
    for precision in "high", "highest":
        torch.set_float32_matmul_precision(precision)
        head(rows, torch.tensor([0, 0, 1, 1]), rows, n_way=2)
    assert types == [True, False]


@pytest.mark.usefixtures("rounded_products")
def test_tf32_does_not_reach_a_head_on_cuda(cuda):
    assert max(error_of_float32(cuda, contextlib.nullcontext)) < 1e-5


@pytest.mark.parametrize("label", [-1, 3])
def test_a_stray_label_on_the_host_is_refused_before_it_reaches_the_device(label):
    rows = torch.empty(3, 4, device="meta")
    with pytest.raises(ValueError, match="must be 0 to 2"):
        LFDHead()(rows, [0, 1, label], rows, n_way=3)


class OnADevice(torch.Tensor):
    """Labels that have values, and say that they are not on the host."""

    device = SimpleNamespace(type="cuda")


@pytest.mark.parametrize("head", [ProtoHead(), LFDHead(), LFDHead(2, prototypes="local")])
def test_a_stray_label_on_a_device_spoils_only_its_episode(head, monkeypatch):
    arange = torch.arange
    monkeypatch.setattr(torch, "arange", lambda n, device: arange(n))
    rows, labels = torch.randn(2, 4, 5), torch.tensor([[0, 1, 2, 1], [0, 1, 2, 3]])
    logits = head(rows, labels.as_subclass(OnADevice), rows, n_way=3)
    assert logits[1].isnan().all()
    assert_close(logits[0].as_subclass(torch.Tensor), head(rows[0], labels[0], rows[0]))


def test_cuda_survives_a_stray_label(cuda):
    rows, labels = torch.randn(3, 4, device=cuda), torch.tensor([0, 1, 3])
    with pytest.raises(ValueError, match="must be 0 to 2"):
        LFDHead()(rows, labels, rows, n_way=3)
    assert LFDHead()(rows, labels.to(cuda), rows, n_way=3).isnan().all()
    assert LFDHead()(rows, labels.to(cuda), rows).isfinite().all()


def test_a_backbone_split_between_the_host_and_cuda_trains_in_place(cuda):
    backbone = nn.Sequential(nn.Linear(64, 16), nn.Linear(16, 8, device=cuda))
    backbone[1].register_forward_pre_hook(lambda _, inputs: inputs[0].to(cuda))
    for call in CALLS.values():
        call(LFDHead(learn_temperature=True), backbone)
    assert [layer.weight.device.type for layer in backbone] == ["cpu", "cuda"]


HEADS = {
    "proto": ProtoHead,
    "lfd": lambda: LFDHead(standardize="auto", normalize="length", learn_temperature=True),
    "lfd components": lambda: LFDHead(2, prototypes="local", shrinkage="auto"),
    "tapnet": lambda: TapNetHead(8, 4),
}


@contextlib.contextmanager
def default_device(device):
    torch.set_default_device(device)
    try:
        yield
    finally:
        torch.set_default_device(None)


class Noisy:
    """A dataset that makes tensors, and random ones, without naming a device."""

    def __len__(self):
        return len(X)

    def __getitem__(self, row):
        return torch.tensor(X[row]) + 0.1 * torch.randn(64)


def whole_run(head, backbone, dataset, checkpoint, num_workers=0):
    """Train, resume, evaluate and extract, with samplers that are made here."""
    head, backbone = copy.deepcopy((head, backbone))
    how = {"backbone": backbone, "num_workers": num_workers}
    for n_episodes in 1, 2:
        sampler = EpisodeSampler(Y, 3, 3, 3, n_episodes=n_episodes)
        history = train(
            head, dataset, sampler, validation=(X, SAMPLER), checkpoint=checkpoint, **how
        )
    heads = {"head": head, "1-NN": KNeighborsClassifier(1)}
    scores = evaluate(heads, X, sampler, backbone=backbone).per_episode
    features = FeatureExtractor(**how).transform(X[:5])
    return np.hstack([history.loss, *scores.values(), features.ravel()])


@pytest.mark.parametrize(
    ("name", "dataset", "num_workers", "context"),
    [
        ("proto", Noisy(), 1, default_device),
        ("lfd", Noisy(), 0, default_device),
        ("lfd components", X, 0, default_device),
        ("tapnet", torch.tensor(X), 0, torch.device),
    ],
)
def test_the_default_device_changes_nothing_for_modules_on_the_host(
    name, dataset, num_workers, context, tmp_path
):
    head, backbone = HEADS[name](), nn.Linear(64, 8)
    expected = whole_run(head, backbone, dataset, tmp_path / "host.pt")
    with context("meta"):
        got = whole_run(head, backbone, dataset, tmp_path / "meta.pt", num_workers)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("name", HEADS)
def test_new_modules_follow_the_default_device_and_labels_stay_on_the_host(name):
    classifier = CDAClassifier().fit(X[Y < 3], Y[Y < 3])
    with default_device("meta"):
        head, network, rows = HEADS[name](), network_from_cda(classifier), torch.empty(6, 8)
        sampler = EpisodeSampler(Y, 3, 2, [1, 2, 1])
        for labels in sampler.support_labels, [4, 4, 5, 5, 9, 9], np.arange(6) % 3:
            assert head(rows, labels, rows).shape == (6, 3)  # the classes had to be counted
    assert sampler.query_labels.tolist() == [0, 1, 1, 2]
    assert all(tensor.is_meta for tensor in [*head.parameters(), *network.state_dict().values()])


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize("num_workers", [0, 1])
def test_cuda_as_the_default_device_gives_the_results_of_the_host(
    cuda, name, num_workers, tmp_path
):
    head, backbone = HEADS[name](), nn.Linear(64, 8)
    expected = whole_run(head, backbone, Noisy(), tmp_path / "host.pt")
    with default_device(cuda):
        got = whole_run(head, backbone.to(cuda), Noisy(), tmp_path / "cuda.pt", num_workers)
    np.testing.assert_allclose(got[:2], expected[:2], rtol=1e-2)  # the losses


class WithoutFactorisations(TorchDispatchMode):
    """Makes the meta device one that, like MPS, copies to the host but cannot factorise."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if any(isinstance(x, torch.Tensor) and x.is_meta for x in args):
            if "linalg" in str(operation):
                raise NotImplementedError(f"no kernel for {operation}")
            if operation is aten._to_copy.default and kwargs.get("device") == torch.device("cpu"):
                return torch.rand(args[0].shape)
        return operation(*args, **kwargs)


@pytest.mark.parametrize("name", ["lfd", "lfd components", "tapnet"])
def test_a_head_trains_on_a_device_without_factorisations(name, monkeypatch):
    head, rows = HEADS[name]().to("meta"), torch.empty(2, 6, 8, device="meta", requires_grad=True)
    with WithoutFactorisations():
        with pytest.raises(NotImplementedError, match="no kernel"):
            head(rows, [0, 1, 2] * 2, rows)
        monkeypatch.setattr(_linalg, "_DEVICES_WITHOUT_KERNELS", ("meta",))
        logits = head(rows, [0, 1, 2] * 2, rows)
        logits.sum().backward()
    assert logits.is_meta
    assert rows.grad.is_meta


@pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs an MPS device")
@pytest.mark.parametrize("name", HEADS)
def test_mps_gives_the_logits_and_gradients_of_the_host(name):
    head, rows, results = HEADS[name](), torch.randn(12, 8, requires_grad=True), []
    for device in "cpu", "mps":
        there = rows.to(device)
        logits = head.to(device)(there[:9], [0, 1, 2] * 3, there[9:])
        results.append([logits.cpu(), *torch.autograd.grad(logits.square().sum(), rows)])
    assert_close(*results, rtol=1e-2, atol=1e-2)
