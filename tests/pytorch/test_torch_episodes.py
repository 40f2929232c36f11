import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

pytest.importorskip("torch", reason="needs the torch extra")

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from centroda.torch import (
    EpisodeSampler,
    Evaluation,
    FeatureExtractor,
    LFDHead,
    ProtoHead,
    evaluate,
)

LABELS = np.random.default_rng(0).permutation(np.repeat([3, 10, 11, 40, 77, 90], 8))
X, Y = load_digits(return_X_y=True)


@pytest.mark.parametrize("convert", [np.asarray, list, torch.tensor, lambda y: y.astype(str)])
@pytest.mark.parametrize(("n_shot", "n_query"), [(2, 3), ([1, 5, 2], [4, 3, 1])])
def test_an_episode_has_distinct_rows_of_the_declared_classes(convert, n_shot, n_query):
    sampler = EpisodeSampler(convert(LABELS), 3, n_shot, n_query, n_episodes=30)
    ways = torch.cat([sampler.support_labels, sampler.query_labels]).tolist()
    assert (np.bincount(sampler.support_labels) == n_shot).all()
    assert (np.bincount(sampler.query_labels) == n_query).all()
    assert len(list(sampler)) == len(sampler) == 30
    for rows in sampler:
        assert len(set(rows)) == len(rows)
        assert len(set(zip(ways, LABELS[rows], strict=True))) == len(set(LABELS[rows])) == 3


def test_rows_are_drawn_evenly():
    supports = [rows[:4] for rows in EpisodeSampler(LABELS, 2, 2, 1, n_episodes=2000)]
    counts = np.bincount(np.ravel(supports), minlength=len(LABELS))
    assert stats.chisquare(counts).pvalue > 1e-3


def test_an_episode_depends_on_the_seed_and_its_number_alone():
    def episodes(count, seed):
        return EpisodeSampler(LABELS, 3, 2, 2, n_episodes=count, random_state=seed)

    sampler = episodes(5, None)
    assert list(sampler) == list(sampler) == list(episodes(9, sampler.random_state))[:5]
    assert sampler[-1] == sampler[4] != sampler[3]
    assert list(sampler) != list(episodes(5, None))


def test_loader_workers_deliver_the_same_episodes():
    sampler = EpisodeSampler(LABELS, 3, 2, 2, n_episodes=6)
    loader = DataLoader(range(len(LABELS)), batch_sampler=sampler, num_workers=2)
    assert [batch.tolist() for batch in loader] == list(sampler)


def test_a_small_class_is_left_out_by_name():
    labels = [*"aaaabbbbcccc", "rare"]
    with pytest.warns(UserWarning, match="'rare'"):
        sampler = EpisodeSampler(labels, 3, 2, 2, n_episodes=20)
    assert sampler.classes.tolist() == ["a", "b", "c"]
    assert all(12 not in rows for rows in sampler)
    with pytest.raises(ValueError, match="Only 3 of the 4 classes"):
        EpisodeSampler(labels, 4, 2, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(4),), "1-D"),
        (([0.0, np.nan],), "NaN"),
        ((["a", None],), "missing"),
        (([],), "Only 0"),
        ((LABELS, 1), "n_way=1"),
        ((LABELS, 3, 0), "n_shot=0"),
        ((LABELS, 3, 1, [1, 2]), "n_query has 2"),
    ],
)
def test_a_bad_sampler_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        EpisodeSampler(*arguments)


def test_evaluate_equals_a_plain_loop_over_episodes():
    sampler = EpisodeSampler(Y, 3, [2, 4, 3], [5, 2, 6], n_episodes=40)
    backbones = {"proto": nn.Linear(64, 8).double(), "lfd": nn.Linear(64, 9).double()}
    heads = {"proto": ProtoHead(), "lfd": LFDHead()}
    result = evaluate(heads, TensorDataset(torch.tensor(X)), sampler, backbone=backbones)
    for name, head in heads.items():
        expected = []
        for rows in sampler:
            support, query = sampler.split(backbones[name](torch.tensor(X[rows])))
            support_labels, query_labels = sampler.split(Y[rows])
            columns = head(support, support_labels, query).argmax(1)
            expected.append(np.mean(np.unique(support_labels)[columns] == query_labels))
        np.testing.assert_allclose(result.per_episode[name], expected)


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
def test_scikit_learn_classifiers_meet_the_same_episodes_as_heads():
    sampler, backbone = EpisodeSampler(Y, 3, [2, 4, 3], n_episodes=8), nn.Linear(64, 8).double()
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    heads = {"proto": ProtoHead(), "centroid": NearestCentroid(), "logistic": logistic}
    result = evaluate(heads, X, sampler, backbone=backbone)
    np.testing.assert_array_equal(result.per_episode["centroid"], result.per_episode["proto"])
    assert not hasattr(logistic[-1], "coef_")
    features = backbone(torch.tensor(X)).detach().numpy()
    for rows, accuracy in zip(sampler, result.per_episode["logistic"], strict=True):
        support, query = sampler.split(rows)
        assert accuracy == logistic.fit(features[support], Y[support]).score(
            features[query], Y[query]
        )
    assert evaluate(logistic, features, sampler).accuracy() == result.accuracy("logistic")


def test_an_extractor_serves_as_the_backbone():
    sampler = EpisodeSampler(Y, n_episodes=5)
    extractor = FeatureExtractor(nn.Identity(), preprocess=lambda name: X[int(name)])
    names = [str(row) for row in range(len(X))]
    result = evaluate(LFDHead(), names, sampler, backbone=extractor)
    assert result.accuracy() == evaluate(LFDHead(), X, sampler).accuracy()


def test_each_used_row_is_embedded_once():
    seen, backbone = [], nn.Identity()
    backbone.register_forward_hook(lambda _, __, rows: seen.extend(rows[:, 0].tolist()))
    sampler = EpisodeSampler(Y, n_episodes=30)
    evaluate(
        {"a": ProtoHead(), "b": LFDHead()}, np.arange(len(Y))[:, None], sampler, backbone=backbone
    )
    assert sorted(seen) == sorted({row for rows in sampler for row in rows})


def test_intervals_are_students():
    a, b = np.random.default_rng(0).uniform(size=(2, 25))
    result = Evaluation({"a": a, "b": b})
    for (mean, half_width), test in [
        (result.accuracy("a"), stats.ttest_1samp(a, 0)),
        (result.gain("a", "b"), stats.ttest_rel(a, b)),
    ]:
        assert (mean - half_width, mean + half_width) == pytest.approx(test.confidence_interval())
    assert Evaluation({"a": a[:1]}).accuracy() == (a[0], np.inf)
    with pytest.raises(ValueError, match="one of"):
        result.accuracy()


def test_a_bad_evaluation_is_explained():
    sampler = EpisodeSampler(Y, n_episodes=3)
    with pytest.raises(ValueError, match="100 rows"):
        evaluate(ProtoHead(), X[:100], sampler)
    with pytest.raises(ValueError, match="NaN"):
        evaluate(ProtoHead(), X * np.nan, sampler)
    with pytest.raises(TypeError, match="fit and predict"):
        evaluate(StandardScaler(), X, sampler)
    with pytest.raises(ValueError, match="each head's name"):
        evaluate({"a": ProtoHead()}, X, sampler, backbone={"b": nn.Identity()})


def test_cuda_gives_the_accuracy_of_the_cpu(cuda):
    sampler, backbone = EpisodeSampler(Y, n_episodes=20), nn.Linear(64, 16).double()
    on_cpu, on_cuda = (
        evaluate(LFDHead(), X, sampler, backbone=backbone, device=device)
        for device in ("cpu", cuda)
    )
    assert on_cuda.accuracy() == pytest.approx(on_cpu.accuracy())
