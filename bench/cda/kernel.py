"""Kernel CDA on landmarks beside SVC, on all of Fashion-MNIST. SVC takes several minutes."""

from functools import partial

from sklearn.svm import SVC

from bench.headline import add_headline
from bench.measuring import best_seconds, duration, parser_for, peak_megabytes, start
from bench.racing import Fit
from bench.results import Table
from centroda import KernelCDAClassifier


def main() -> None:
    args = parser_for(__doc__).parse_args()
    X, y, X_test, y_test = start(args).load("fashion_mnist")
    models = {
        "margin, 2,000 landmarks": KernelCDAClassifier("margin", n_landmarks=2000),
        "distance, 2,000 landmarks": KernelCDAClassifier("distance", n_landmarks=2000),
        "margin, 4,000 landmarks": KernelCDAClassifier("margin", n_landmarks=4000),
        "`SVC`, exact": SVC(cache_size=4000),
    }
    columns = "model", "fit", "memory", "predict 10,000 rows", "accuracy"
    table, times, fits = Table("kernel", *columns, record=args.record), [], []
    for name, model in models.items():
        fit = partial(model.fit, X, y)
        memory = peak_megabytes(lambda fit=fit: times.append(best_seconds(fit, 1e-9)))
        scores: list[float] = []
        predicting = best_seconds(lambda m=model, s=scores: s.append(m.score(X_test, y_test)), 1e-9)
        fits.append(Fit(times[-1], scores[0]))
        table.row(name, duration(times[-1]), f"{memory:.0f} MB", duration(predicting), scores[0])
    own, peer = fits[0], fits[-1]
    cells = f"2,000 landmarks: {own}", f"exact SVC: {peer}", peer.seconds / own.seconds
    add_headline("fashion_mnist, rbf kernel", *cells, args.record)


if __name__ == "__main__":
    main()
