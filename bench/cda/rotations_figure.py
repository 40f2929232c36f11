"""Draw the README's figure: CDA's rotations on two skewed classes in the plane, beside LDA."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from centroda import CDAClassifier
from centroda.plot import plot_rotations

DEFAULT = Path(__file__).resolve().parents[2] / "docs" / "images" / "rotations.png"


def two_classes(n_rows: int = 250) -> tuple[np.ndarray, np.ndarray]:
    """A long cloud, and a skewed one whose tail pulls its centroid away from the boundary."""
    random = np.random.default_rng(0)
    a = random.normal(size=(n_rows, 2)) @ [[1.2, 0.85], [-0.25, 0.3]] - [0.6, 0]
    along, across = random.normal(size=n_rows), random.gamma(2, 0.45, n_rows)
    b = np.c_[along, across] @ [[0.9, 0.7], [1.0, 0.1]] + [0.6, -0.2]
    return np.vstack([a, b]), np.repeat(["class a", "class b"], n_rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=DEFAULT)
    output = parser.parse_args().output
    X, y = two_classes()
    model = CDAClassifier(standardize=False).fit(X, y)

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    ax = plot_rotations(model, X, y, ax=figure.subplots())
    ax.set(aspect="equal", xlim=(-4, 5), ylim=(-3, 3), xlabel="", ylabel="", xticks=[], yticks=[])
    ax.spines[:].set_color("0.8")
    figure.savefig(output, dpi=110, bbox_inches="tight", metadata={"Software": None})


if __name__ == "__main__":
    main()
