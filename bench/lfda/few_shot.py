"""LFDProtoClassifier beside the nearest centroid and logistic regression, on paired episodes.

Episodes are 5-way with 15 queries a class, drawn from a set's test rows. Intervals are 95%; the
gain is over the nearest centroid on the same episodes. Times are medians, on one thread.
"""

import time

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid

from bench.measuring import parser_for, start
from bench.results import Table
from centroda import LFDProtoClassifier

N_WAY, N_QUERIES = 5, 15
MODELS = {
    "nearest centroid": NearestCentroid(),
    "`LFDProtoClassifier()`": LFDProtoClassifier(),
    '`prototypes="local"`': LFDProtoClassifier(prototypes="local"),
    '`affinity="uniform"`': LFDProtoClassifier(affinity="uniform"),
    "logistic regression": LogisticRegression(max_iter=1000),
}


def run_episodes(X: np.ndarray, y: np.ndarray, n_shot: int, n_episodes: int) -> np.ndarray:
    """Accuracy in points and milliseconds: (2, n_models, n_episodes)."""
    rng = np.random.default_rng(0)
    members = [np.flatnonzero(y == label) for label in np.unique(y)]
    results = np.empty((2, len(MODELS), n_episodes))
    for episode in range(n_episodes):
        ways = rng.choice(len(members), N_WAY, replace=False)
        rows = np.array([rng.choice(members[c], n_shot + N_QUERIES, replace=False) for c in ways])
        support, query = rows[:, :n_shot].ravel(), rows[:, n_shot:].ravel()
        for index, model in enumerate(MODELS.values()):
            begin = time.perf_counter()
            predicted = model.fit(X[support], y[support]).predict(X[query])
            elapsed = time.perf_counter() - begin
            results[:, index, episode] = 100 * np.mean(predicted == y[query]), 1000 * elapsed
    return results


def interval(values: np.ndarray, sign: str = "") -> str:
    return f"{values.mean():{sign}.2f} ± {1.96 * values.std(ddof=1) / len(values) ** 0.5:.2f}"


def main() -> None:
    parser = parser_for(__doc__)
    parser.set_defaults(threads=1)
    parser.add_argument("--set", default="fashion_mnist")
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--shots", type=int, nargs="+", default=[5, 20])
    args = parser.parse_args()
    X, y = start(args).load(args.set)[2:]
    columns = "classifier", "accuracy", "gain", "ms an episode"
    table = Table("lfda-few-shot", *columns, record=args.record)
    for n_shot in args.shots:
        accuracies, times = run_episodes(X, y, n_shot, args.episodes)
        for name, accuracy, elapsed in zip(MODELS, accuracies, times, strict=True):
            gain = "" if name == "nearest centroid" else interval(accuracy - accuracies[0], "+")
            table.row(
                f"{n_shot} shots, {name}", interval(accuracy), gain, f"{np.median(elapsed):.2f}"
            )


if __name__ == "__main__":
    main()
