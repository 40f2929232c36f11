"""Time and memory as the rows or the features grow, beside LDA.

Larger matrices repeat Fashion-MNIST with fresh noise. Once LDA has taken more than --patience
seconds, it skips the larger ones. Needs 8 GB.
"""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bench.measuring import (
    best_seconds,
    duration,
    fit_and_score,
    parser_for,
    peak_megabytes,
    start,
)
from bench.peers import WEIGHTINGS
from bench.results import Table
from bench.threads import Threads
from centroda import CDAClassifier

FACTORS = (0.03, 0.1, 0.3, 1, 3, 10)
ROTATIONS = 8


def resized(X: np.ndarray, n_rows: int, n_features: int) -> np.ndarray:
    columns = np.arange(n_features) * X.shape[1] // n_features
    noise = 0.2 * np.random.default_rng(n_rows).standard_normal(10**6 + n_features, np.float32)
    starts = np.random.default_rng(n_features).integers(10**6, size=n_rows)
    wide = np.empty((n_rows, n_features), np.float32)
    for index, first in enumerate(starts):
        np.add(X[index % len(X)][columns], noise[first : first + n_features], out=wide[index])
    return wide


def rotation_cost(weighting: str, X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Seconds for a rotation, and peak megabytes. With so small a tol few problems drop out."""
    long, short = (CDAClassifier(weighting, max_iter=n, tol=1e-5) for n in (ROTATIONS, 0))
    memory = peak_megabytes(partial(long.fit, X, y))
    extra = best_seconds(partial(long.fit, X, y), 1.5) - best_seconds(partial(short.fit, X, y), 0.5)
    return extra / ROTATIONS, memory


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--patience", type=float, default=5)
    parser.add_argument("--chart", default="docs/images/scaling.png")
    args = parser.parse_args()
    X, y, X_test, y_test = start(args).load("fashion_mnist")
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
    Threads(args.threads, holds_scipy=True).apply()
    ours = {f"centroda, {weighting}": CDAClassifier(weighting) for weighting in WEIGHTINGS}
    table = Table("scaling", "X", *WEIGHTINGS, record=args.record)
    for axis, (ax, name) in enumerate(zip(axes, ("rows", "features"), strict=True)):
        models = ours | {"LDA": LinearDiscriminantAnalysis(solver="lsqr")}
        curves: dict[str, list[tuple[int, float]]] = {model: [] for model in models}
        for factor in FACTORS:
            shape = list(X.shape)
            shape[axis] = round(shape[axis] * factor)
            data = (
                resized(X, *shape),
                np.resize(y, shape[0]),
                resized(X_test, len(X_test), shape[1]),
                y_test,
            )
            if factor in (1, 10):
                costs = [rotation_cost(weighting, *data[:2]) for weighting in WEIGHTINGS]
                cells = [f"{duration(seconds)}, {memory:.0f} MB" for seconds, memory in costs]
                table.row(f"{shape[0]:,} x {shape[1]:,}", *cells)
            for model, curve in curves.items():
                if model in ours or not curve or curve[-1][1] <= args.patience:
                    curve.append((shape[axis], fit_and_score(clone(models[model]), data, 0.3)[0]))
        for model, curve in curves.items():
            ax.loglog(*zip(*curve, strict=True), marker="o", label=model)
        ax.set(xlabel=f"{name}, at {X.shape[1 - axis]:,} {('features', 'rows')[axis]}")
        ax.grid(alpha=0.25)
    axes[0].set(ylabel="seconds to fit")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    if args.record:
        figure.savefig(args.chart, dpi=100)


if __name__ == "__main__":
    main()
