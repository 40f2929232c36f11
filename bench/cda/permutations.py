"""cross_validate_many on a permutation test over time, and on a searchlight.

The data is synthetic: 200 rows of two classes, with a signal in some slices or voxels. The peers
would take hours, so they run a sample of the fits, and times are given for one fit. The searchlight
needs nilearn.
"""

from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, permutation_test_score
from sklearn.neighbors import radius_neighbors_graph
from threadpoolctl import threadpool_limits

from bench.measuring import best_seconds, duration, megabytes, parser_for, start, timed, times
from bench.results import Table
from centroda import CDAClassifier, LogisticCDAClassifier, cross_validate_many, fit_many

N_ROWS, N_FOLDS = 200, 5
y = np.arange(N_ROWS) % 2
FOLDS = StratifiedKFold(N_FOLDS)
COLUMNS = ("fits timed", "one fit", "over the first row", "accuracy")


def by_fit_many(X: np.ndarray, n_permutations: int) -> float:
    """One slice, with a column of labels and a mask for each permutation and fold."""
    random = np.random.default_rng(0)
    labels = np.column_stack([y, *(random.permutation(y) for _ in range(n_permutations))])
    training = np.column_stack([np.isin(range(N_ROWS), rows) for rows, _ in FOLDS.split(X, y)])
    Y, masks = labels.repeat(N_FOLDS, axis=1), np.tile(training, 1 + n_permutations)
    models = fit_many(CDAClassifier("margin"), X, Y, sample_weight=masks)
    tests = zip(models, Y.T, ~masks.T, strict=True)
    return np.mean([model.score(X[rows], own[rows]) for model, own, rows in tests][:N_FOLDS])


def over_time(n_permutations: int, threads: int, record: bool) -> None:
    X = np.random.default_rng(0).standard_normal((N_ROWS, 64, 100))
    X[y == 1, :16, 50:] += 0.6
    last = np.ascontiguousarray(X[:, :, -1])
    table = Table("permutations", "200 x 64 x 100 slices", *COLUMNS, "peak memory", record=record)
    first = None
    for name, model in (("logistic", LogisticCDAClassifier()), ("margin", CDAClassifier("margin"))):
        seconds, result = timed(
            partial(cross_validate_many, model, X, y, cv=FOLDS, n_permutations=n_permutations)
        )
        n_fits = X.shape[2] * N_FOLDS * (1 + n_permutations)
        first = first or seconds / n_fits
        cells = f"{n_fits:,}", duration(seconds / n_fits), times(seconds / n_fits / first)
        peak = f"{megabytes('VmHWM'):.0f} MB"
        table.row(f"`cross_validate_many`, {name}", *cells, result.mean_scores[-1], peak)

    def peer(name: str, count: int, *ways: Any) -> None:
        n_fits = N_FOLDS * (1 + count)
        each = min(best_seconds(partial(way, count), 3) for way in ways) / n_fits
        table.row(name, f"{n_fits:,}", duration(each), times(each / first), ways[0](1), "")

    def by_scikit_learn(n_jobs: int, count: int) -> float:
        arguments = {"cv": FOLDS, "n_permutations": count, "n_jobs": n_jobs}
        return permutation_test_score(LogisticRegression(), last, y, **arguments)[0]

    peer("`fit_many` with masks, margin", n_permutations, partial(by_fit_many, last))
    with threadpool_limits(1):
        by_scikit_learn(threads, 2)  # starts its processes
        ways = (partial(by_scikit_learn, n_jobs) for n_jobs in (threads, 1))
        peer("`permutation_test_score(LogisticRegression())`", 100, *ways)


def outputs(record: bool) -> None:
    """Four classes, without permutations."""
    labels = np.arange(N_ROWS) % 4
    X = np.random.default_rng(0).standard_normal((N_ROWS, 64, 100))
    X[:, :16] += 0.6 * (np.arange(16) % 4 == labels[:, None])[:, :, None]
    models = {"logistic": LogisticCDAClassifier(), "margin": CDAClassifier("margin")}
    table = Table(
        "kept-outputs", "one fit of 4 classes, and over the first row", *models, record=record
    )
    firsts: list[float] = []
    for name, arguments in {
        "accuracy": {},
        "`roc_auc_ovr`": {"scoring": "roc_auc_ovr"},
        "`roc_auc_ovo`": {"scoring": "roc_auc_ovo"},
        "accuracy, with all three outputs kept": {
            "keep": ["probabilities", "coefficients", "patterns"]
        },
    }.items():
        calls = (
            partial(cross_validate_many, one, X, labels, **arguments) for one in models.values()
        )
        each = [best_seconds(call) / X.shape[2] / N_FOLDS for call in calls]
        firsts = firsts or each
        table.row(
            name, *(f"{duration(a)}, {times(a / b)}" for a, b in zip(each, firsts, strict=True))
        )


def searchlight(threads: int, record: bool) -> None:
    """Spheres of up to 33 voxels in a box of 20,000. Accuracy is the mean of the sample."""
    from nilearn.decoding.searchlight import search_light
    from sklearn.svm import LinearSVC  # its default

    places = np.indices((40, 25, 20)).reshape(3, -1).T
    spheres = radius_neighbors_graph(places, 2, include_self=True)
    X = np.random.default_rng(0).standard_normal((N_ROWS, len(places)), np.float32)
    X[np.ix_(y == 1, places[:, 0] < 20)] += 0.4
    sample = slice(None, None, 41)
    table = Table("searchlight", "20,000 spheres", *COLUMNS, record=record)

    seconds, result = timed(
        partial(cross_validate_many, LogisticCDAClassifier(), X, y, cv=FOLDS, features=spheres)
    )
    first, accuracy = seconds / result.scores.size, result.mean_scores[sample].mean()
    table.row("`cross_validate_many`", f"{result.scores.size:,}", duration(first), "", accuracy)

    some = spheres[sample].tolil()
    peer = partial(search_light, X, y, LinearSVC(), some, cv=FOLDS, verbose=0)
    with threadpool_limits(1):
        seconds, scores = min(
            (timed(partial(peer, n_jobs=n_jobs)) for n_jobs in (threads, threads, 1)),
            key=lambda run: run[0],
        )
    each = seconds / scores.size / N_FOLDS
    cells = f"{scores.size * N_FOLDS:,}", duration(each), times(each / first), scores.mean()
    table.row("nilearn's `search_light`, `LinearSVC`", *cells)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--permutations", type=int, default=1000, help="default %(default)s")
    args = parser.parse_args()
    start(args)
    over_time(args.permutations, args.threads, args.record)
    outputs(args.record)
    searchlight(args.threads, args.record)


if __name__ == "__main__":
    main()
