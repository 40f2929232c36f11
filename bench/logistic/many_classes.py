"""The memory of a fit to many classes, each of 50 synthetic rows and 768 float32 features."""

import argparse

import numpy as np

from bench.measuring import add_record_argument, megabytes, peak_megabytes
from bench.results import Table
from centroda import LogisticCDAClassifier

ROWS_IN_A_CLASS, N_FEATURES = 50, 768
CENTROID_SPREAD = 0.2  # of a feature, against noise of 1, so that the classes overlap a little


def draw(centroids: np.ndarray, n_each: int, random: np.random.Generator) -> tuple:
    X = random.standard_normal((n_each, *centroids.shape), np.float32)
    X += centroids
    return X.reshape(-1, N_FEATURES), np.tile(np.arange(len(centroids)), n_each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=1000, help="default %(default)s")
    add_record_argument(parser)
    args = parser.parse_args()
    random = np.random.default_rng(0)
    centroids = CENTROID_SPREAD * random.standard_normal((args.classes, N_FEATURES), np.float32)
    X, y = draw(centroids, ROWS_IN_A_CLASS, random)
    model = LogisticCDAClassifier()
    added = peak_megabytes(lambda: model.fit(X, y))
    sizes = [f"{size:.0f} MB" for size in (X.nbytes / 1e6, added, megabytes("VmHWM"))]
    columns = ("classes", "X", "added by the fit", "peak of the process", "test accuracy")
    table = Table("logistic-classes", *columns, record=args.record)
    table.row(args.classes, *sizes, model.score(*draw(centroids, 5, random)))


if __name__ == "__main__":
    main()
