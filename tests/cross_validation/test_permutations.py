"""The shuffles of a permutation test, and the error rates of its p-values."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, stats
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold

from centroda import LogisticCDAClassifier, cross_validate_many

MODEL = LogisticCDAClassifier()


def subjects(seed, n_slices=8, effect=0.0):
    """16 subjects of one label and 3 rows each. They differ, and neighbouring slices are alike."""
    random, groups = np.random.default_rng(seed), np.arange(48) // 3
    X = random.normal(size=(16, 3, n_slices))[groups] + 0.5 * random.normal(size=(48, 3, n_slices))
    y = (np.arange(16) // 4 % 2)[groups]
    return ndimage.uniform_filter1d(X, 3) + effect * y[:, None, None], y, groups


@pytest.mark.parametrize("permute", ["rows", "rows within groups", "groups"])
def test_each_kind_of_p_value_keeps_its_error_rate(permute):
    """On 200 data sets without an effect, at a level that 39 permutations reach exactly."""
    errors = np.zeros(3)
    for seed in range(200):
        X, y, groups = subjects(seed)
        arguments = {"groups": groups, "cv": GroupKFold(2), "permute": permute.split()[0]}
        random = np.random.default_rng([seed, 1])
        if permute == "rows":
            y, arguments = random.permutation(y), {"cv": KFold(2)}
        elif permute == "groups":
            y = random.permutation(y[::3])[groups]
        else:  # the subjects' shares of the labels differ, and X tells who is who
            y = (random.random(48) < np.where(X[::3, 0, 0] > 0, 0.7, 0.3)[groups]).astype(int)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = cross_validate_many(
                MODEL,
                X,
                y,
                scoring="neg_log_loss",
                n_permutations=39,
                random_state=seed,
                cluster_level=0.2,
                **arguments,
            )
        found = result.p_values[3], result.corrected_p_values.min(), result.cluster_p_values.min()
        errors += np.array(found) <= 0.1
    low, high = stats.binom.interval(0.999, 200, 0.1)
    assert (low <= errors).all()
    assert (errors <= high).all()


def test_whole_groups_are_shuffled():
    X, y, groups = subjects(0, 1, effect=3)
    seen = []

    def noting(model, rows, labels):
        seen.append(labels)
        return model.score(rows, labels)

    everything = [(np.arange(48), np.arange(48))]
    arguments = {"groups": groups, "permute": "groups", "n_permutations": 99}
    cross_validate_many(MODEL, X, y, cv=everything, scoring=noting, **arguments)
    by_subject = np.reshape(seen, (100, 16, 3))
    assert (by_subject == by_subject[:, :, :1]).all()
    assert (by_subject.sum(axis=(1, 2)) == 24).all()
    assert len(np.unique(seen, axis=0)) > 95
    assert cross_validate_many(MODEL, X, y, cv=GroupKFold(4), **arguments).p_values <= 0.02
    by_number = cross_validate_many(MODEL, X, y, cv=4, **arguments)
    expected = cross_validate_many(MODEL, X, y, cv=StratifiedGroupKFold(4), **arguments)
    assert_array_equal(by_number.permutation_scores, expected.permutation_scores)
    y[4] = 1
    with pytest.raises(ValueError, match="one label for each group, but the group of row 4"):
        cross_validate_many(MODEL, X, y, **arguments)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("labels", "permute", "message"),
    [
        ([[0] * 4, [1] * 4] * 10, "rows", "Each group has one label"),
        ([[0] * 40 + [1], [1] * 40 + [2], [2] * 41] * 3, "rows", "changes only 3% of the labels"),
        ([[0, 1]] * 5, "rows", "only 32 ways.*more rows"),
        ([[0] * 9, [1] * 9] * 3, "groups", "only 20 ways.*more groups"),
        ([[0] * 9, [1] * 9] * 4, "groups", None),
        ([[0, 0, 0, 1], [1, 1, 1, 0]] * 6, "rows", None),
        ([[0] * 50 + [1]] * 6, "rows", None),
    ],
)
def test_shuffles_that_can_hardly_change_the_labels_are_warned_of(
    labels, permute, message, recwarn
):
    y, groups = np.ravel(labels), np.repeat(np.arange(len(labels)), len(labels[0]))
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    arguments = {"cv": 2, "groups": groups, "permute": permute, "n_permutations": 3}
    if message is None:
        cross_validate_many(MODEL, X, y, **arguments)
        assert not [one for one in recwarn if "p-value" in str(one.message)]
        return
    with pytest.warns(UserWarning, match=message) as caught:
        cross_validate_many(MODEL, X, np.c_[y, y], **arguments)
    assert sum("in column 0 and 1 more" in str(one.message) for one in caught) == 1


def heaviest_clusters(scores, level):
    """Cluster masses by flood fill. The last axis is the labelings, and the one before has no
    neighbours."""
    z = (scores - scores.mean(-1, keepdims=True)) / scores.std(-1, keepdims=True)
    inside = (scores[..., None, :] >= scores[..., None] - 1e-12).mean(axis=-1) <= level
    masses = np.full(scores.shape, -np.inf)
    for start in zip(*np.nonzero(inside), strict=True):
        members, waiting = set(), [start]
        while waiting:
            at = waiting.pop()
            if at in members or min(at) < 0 or any(np.greater_equal(at, scores.shape)):
                continue
            if inside[at]:
                members.add(at)
                steps = np.eye(len(at), dtype=int)[:-2]
                waiting += [tuple(at + step) for step in (*steps, *-steps)]
        masses[start] = sum(z[at] for at in members)
    return masses


@pytest.mark.parametrize(("shape", "generalize"), [((12,), False), ((4, 5), False), ((5,), True)])
def test_cluster_p_values_follow_their_definition(shape, generalize):
    X, y, _ = subjects(1, np.prod(shape))
    X, y = X.reshape(48, 3, *shape), np.arange(48) % 2
    X[y == 1, 0, ..., 2:4] += 0.7
    arguments = {"generalize": generalize, "features": [[0, 1], [0, 2]], "cluster_level": 0.2}
    result = cross_validate_many(MODEL, X, y, cv=3, n_permutations=29, **arguments)
    scores = np.concatenate([result.mean_scores[..., None], result.permutation_scores], axis=-1)
    masses = heaviest_clusters(scores, 0.2)
    heaviest = masses.reshape(-1, 30).max(axis=0)
    assert_allclose(result.cluster_p_values, (heaviest >= masses[..., :1] - 1e-9).mean(axis=-1))
    assert_array_equal(result.clusters >= 0, result.p_values <= 0.2)
    assert result.cluster_p_values.min() < 0.2


def test_clusters_find_a_weak_and_lasting_effect():
    random, y = np.random.default_rng(0), np.arange(100) % 2
    X = random.normal(size=(100, 4, 60))
    X[y == 1, :, 20:45] += 0.33
    result = cross_validate_many(MODEL, X, y, scoring="roc_auc", n_permutations=199)
    by_cluster, singly = result.cluster_p_values <= 0.05, result.corrected_p_values <= 0.05
    assert by_cluster[20:45].sum() > singly[20:45].sum() + 4
    assert by_cluster[20:45].sum() > 0.85 * by_cluster.sum()
    assert cross_validate_many(MODEL, X[:, :, 0], y, n_permutations=3).cluster_p_values is None
