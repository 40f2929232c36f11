"""Kernel CDA on landmarks beside SVC, on all of Fashion-MNIST. SVC takes several minutes."""

from functools import partial

from sklearn.svm import SVC

from bench.measuring import best_seconds, duration, header, parser_for, peak_megabytes, row, start
from centroda import KernelCDAClassifier


def main() -> None:
    args = parser_for(__doc__).parse_args()
    X, y, X_test, y_test = start(args).load("fashion_mnist")
    models = {
        "margin, 2,000 landmarks": KernelCDAClassifier("margin", n_landmarks=2000),
        "distance, 2,000 landmarks": KernelCDAClassifier("distance", n_landmarks=2000),
        "margin, 4,000 landmarks": KernelCDAClassifier("margin", n_landmarks=4000),
        "`SVC()`": SVC(),
    }
    header("model", "fit", "/ the first", "MB above the data", "predict", "accuracy")
    times = []
    for name, model in models.items():
        fit = partial(model.fit, X, y)
        memory = peak_megabytes(lambda fit=fit: times.append(best_seconds(fit, 1e-9)))
        scores: list[float] = []
        predicting = best_seconds(lambda m=model, s=scores: s.append(m.score(X_test, y_test)), 1e-9)
        ratio = f"{times[-1] / times[0]:.1f}"
        row(name, duration(times[-1]), ratio, round(memory), duration(predicting), scores[0])


if __name__ == "__main__":
    main()
