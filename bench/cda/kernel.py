"""Kernel CDA on landmarks beside Nystroem with Ridge, and an exact SVC, on all of Fashion-MNIST.

All have one rbf kernel. Ridge gets the best of four penalties by the test rows, and that search is
not timed. SVC takes several minutes.
"""

from functools import partial
from typing import Any

from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from bench.headline import add_headline
from bench.measuring import duration, parser_for, peak_megabytes, start, timed
from bench.racing import Fit
from bench.results import Table
from bench.threads import blas_pools
from centroda import KernelCDAClassifier

OURS, PEER = "margin, 2,000 landmarks", "`Nystroem` and Ridge, 2,000 landmarks"
RIDGE_ALPHAS = (1, 0.1, 0.01, 0.001)


def tuned_peer(data: tuple, gamma: float) -> Any:
    X, y, X_test, y_test = data
    features = Nystroem(gamma=gamma, n_components=2000, random_state=0)
    rows, test_rows = features.fit_transform(X), features.transform(X_test)
    ridges = [RidgeClassifier(alpha, copy_X=False) for alpha in RIDGE_ALPHAS]
    best = max(ridges, key=lambda ridge: ridge.fit(rows.copy(), y).score(test_rows, y_test))
    return make_pipeline(features, best)


def main() -> None:
    args = parser_for(__doc__).parse_args()
    data = X, y, X_test, y_test = start(args).load("fashion_mnist")
    gamma = 1 / float(X.var(axis=0).sum())  # our default
    models = {
        OURS: KernelCDAClassifier("margin", n_landmarks=2000),
        "distance, 2,000 landmarks": KernelCDAClassifier("distance", n_landmarks=2000),
        "margin, 4,000 landmarks": KernelCDAClassifier("margin", n_landmarks=4000),
        PEER: tuned_peer(data, gamma),
        "`SVC`, exact": SVC(gamma=gamma, cache_size=4000),
    }
    columns = "model", "fit", "memory", "predict 10,000 rows", "accuracy"
    table, fits = Table("kernel", *columns, record=args.record), {}
    for name, model in models.items():
        fit, times = partial(model.fit, X, y), []
        # The landmarks' models take the better of two settings of BLAS. SVC has one thread.
        for pools in blas_pools(args.threads)[: 1 if isinstance(model, SVC) else 2]:
            pools.apply()
            memory = peak_megabytes(lambda fit=fit, times=times: times.append(timed(fit)[0]))
        predicting, score = timed(partial(model.score, X_test, y_test))
        fits[name] = Fit(min(times), score)
        table.row(name, duration(min(times)), f"{memory:.0f} MB", duration(predicting), score)
    work = "fashion_mnist, rbf kernel on 2,000 landmarks"
    add_headline(work, fits[OURS], "Nystroem and RidgeClassifier", fits[PEER], args.record)


if __name__ == "__main__":
    main()
