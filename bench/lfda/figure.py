"""Draw docs/images/lfda_two_clusters.png: a class of two clusters, under LFDA and under FDA."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from centroda import LFDA
from centroda.plot import plot_embedding


def main() -> None:
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1200)
    X = rng.normal(size=(1200, 10))
    X[:, 0] = 0.5 * X[:, 0] + 4 * y * rng.choice([-1, 1], 1200)
    names = np.array(["one cluster", "two clusters"])[y]

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    for ax, title, affinity, count in (left, "LFDA", "local", 2), (right, "FDA", "uniform", 1):
        model = LFDA(count, affinity=affinity, standardize=False).fit(X[:600], y[:600])
        plot_embedding(model.transform(X[600:]), names[600:], ax=ax)
        ax.set_title(f'{title} (affinity="{affinity}"), held-out rows')
    left.get_legend().remove()
    figure.savefig(Path(__file__).parents[2] / "docs/images/lfda_two_clusters.png", dpi=100)


if __name__ == "__main__":
    main()
