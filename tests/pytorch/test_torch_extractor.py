import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

pytest.importorskip("torch", reason="needs the torch extra")

import torch
from torch import nn
from torch.utils.data import TensorDataset

from centroda.torch import Conv4, FeatureExtractor, ResNet12

X, Y = load_digits(return_X_y=True)
X, Y = X[:200], Y[:200]


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        read_only,
        torch.tensor,
        np.ndarray.tolist,
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(">f4"),
        lambda X: X[:, ::-1].copy()[:, ::-1],
        lambda X: pytest.importorskip("pandas").DataFrame(X),
        lambda X: TensorDataset(torch.tensor(X), torch.tensor(Y)),
        lambda X: [(row, "a label") for row in X],
        lambda X: [[row, 3] for row in X],
        lambda X: [tuple(row) for row in X],
        lambda X: [{"image": row, "label": "a label"} for row in X],
    ],
)
def test_every_kind_of_input_gives_the_networks_output(convert):
    backbone = nn.Linear(64, 5)
    features = FeatureExtractor(backbone, batch_size=7).transform(convert(X))
    assert features.dtype == np.float32
    np.testing.assert_allclose(features, backbone(torch.tensor(X).float()).detach(), atol=1e-4)


@pytest.mark.parametrize(
    ("wrap", "output"),
    [
        (lambda rows: (rows, "extras"), None),
        (lambda rows: [rows * 0, rows], None),
        (lambda rows: {"last_hidden_state": rows * 0, "pooler_output": rows}, None),
        (lambda rows: {"pooler_output": None, "last_hidden_state": rows}, None),
        (lambda rows: torch.stack([rows - 1, rows + 1], 1), None),
        (lambda rows: rows[..., None, None] + torch.tensor([[-1, 3], [0, -2]]), None),
        (lambda rows: {"logits": rows * 0, "mine": rows}, "mine"),
        (lambda rows: (rows * 0, rows), lambda result: result[1]),
    ],
)
def test_the_features_are_found_in_the_result(wrap, output):
    np.testing.assert_array_equal(FeatureExtractor(Applying(wrap), output=output).transform(X), X)


def test_padding_tokens_are_left_out_of_the_mean():
    table = torch.randn(9, 4)
    backbone = Applying(lambda input_ids, attention_mask: table[input_ids])
    features = FeatureExtractor(backbone).transform(
        [{"attention_mask": [1, 1, 0], "input_ids": [5, 7, 0]}]
    )
    np.testing.assert_allclose(features[0], (table[5] + table[7]) / 2, rtol=1e-6)


def test_the_network_is_frozen_and_gets_its_modes_back():
    backbone = nn.Sequential(nn.BatchNorm1d(64), nn.Dropout(), nn.BatchNorm1d(64).eval())
    np.testing.assert_allclose(FeatureExtractor(backbone).transform(X), X, rtol=1e-4)
    assert [layer.training for layer in backbone] == [True, True, False]
    assert backbone[0].num_batches_tracked == 0


def test_mixed_precision_is_close_and_returns_float32():
    backbone = nn.Linear(64, 5)
    exact = FeatureExtractor(backbone).transform(X)
    mixed = FeatureExtractor(backbone, autocast=torch.bfloat16).transform(X)
    assert mixed.dtype == np.float32
    assert 1e-4 < np.abs(mixed - exact).max() < 0.2


def test_preprocessing_runs_in_workers_with_a_progress_bar(capsys):
    extractor = FeatureExtractor(nn.Identity(), preprocess=np.sqrt, num_workers=2, verbose=True)
    np.testing.assert_array_equal(extractor.transform(X), np.sqrt(X))
    assert "4/4" in capsys.readouterr().err


def test_it_works_as_a_scikit_learn_transformer():
    extractor = FeatureExtractor(nn.Linear(64, 32))
    assert cross_val_score(make_pipeline(extractor, KNeighborsClassifier(1)), X, Y).mean() > 0.9
    for copy in clone(extractor), pickle.loads(pickle.dumps(extractor)):
        np.testing.assert_array_equal(copy.transform(X), extractor.transform(X))
    pytest.importorskip("pandas")
    frame = extractor.set_output(transform="pandas").fit_transform(X)
    assert list(frame.columns) == [f"featureextractor{i}" for i in range(32)]


@pytest.mark.parametrize(
    ("error", "message", "options", "inputs"),
    [
        (TypeError, "nn.Module", {"backbone": "resnet18"}, X),
        (TypeError, "preprocess", {}, ["cat.jpg"]),
        (TypeError, "collection of rows", {}, "cat.jpg"),
        (ValueError, "no rows", {}, []),
        (ValueError, "different shapes", {}, [np.zeros((3, 4, 4)), np.zeros((3, 5, 4))]),
        (ValueError, "NaN", {}, X * np.nan),
        (ValueError, "batch_size=0", {"batch_size": 0}, X),
        (ValueError, "autocast=True", {"autocast": True}, X),
        (ValueError, "names an entry", {"output": "logits"}, X),
        (ValueError, "'mine'", {"backbone": Applying(lambda rows: {"mine": rows})}, X),
    ],
)
def test_a_bad_extraction_is_explained(error, message, options, inputs):
    with pytest.raises(error, match=message):
        FeatureExtractor(**{"backbone": nn.Identity(), **options}).transform(inputs)


@pytest.mark.parametrize(
    ("backbone", "shape", "n_features", "n_convolutions"),
    [
        (Conv4(1), (1, 28, 28), 64, 4),
        (Conv4(), (3, 84, 84), 1600, 4),
        (ResNet12(), (3, 84, 84), 512, 12),
    ],
)
def test_backbones_have_their_published_sizes(backbone, shape, n_features, n_convolutions):
    assert FeatureExtractor(backbone).transform(torch.rand(2, *shape)).shape == (2, n_features)
    assert sum(p.shape[-2:] == (3, 3) for p in backbone.parameters()) == n_convolutions


@pytest.mark.parametrize("backbone", [Conv4(channels=4), ResNet12(channels=(4, 4, 8, 8))])
def test_every_weight_of_a_backbone_gets_a_gradient(backbone):
    backbone(torch.rand(6, 3, 16, 16)).square().sum().backward()
    assert all(parameter.grad.any() for parameter in backbone.parameters())


@pytest.mark.parametrize("autocast", [None, torch.float16])
def test_cuda_gives_the_features_of_the_cpu(cuda, autocast):
    backbone, images = Conv4(), torch.rand(5, 3, 32, 32)
    expected = FeatureExtractor(backbone).transform(images)
    features = FeatureExtractor(backbone, device=cuda, autocast=autocast).transform(images)
    np.testing.assert_allclose(features, expected, atol=1e-2)
