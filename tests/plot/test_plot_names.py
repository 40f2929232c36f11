import numpy as np
import pandas as pd
import pytest

from centroda import CDAClassifier
from centroda.plot import (
    plot_embedding,
    plot_projections,
    plot_rotations,
    plot_scores,
    plot_weights,
)

figure = pytest.importorskip("matplotlib.figure")
pytestmark = pytest.mark.filterwarnings("error:constrained_layout")

SENTENCE = "the customer asks why the {} payment was declined at a terminal while abroad"
PLOTS = {
    "scores": lambda model, X, y, ax: plot_scores(model, ax=ax),
    "projections": lambda model, X, y, ax: plot_projections(model, X, y, ax=ax),
    "rotations": lambda model, X, y, ax: plot_rotations(model, X, y, ax=ax),
    "weights": lambda model, X, y, ax: plot_weights(model, ax=ax),
    "embedding": lambda model, X, y, ax: plot_embedding(X, y, ax=ax),
    "histograms": lambda model, X, y, ax: plot_embedding(X.iloc[:, :1], y, ax=ax),
}


def drawn(plot, classes, columns=("u", "v")):
    codes = np.arange(8 * len(classes)) % len(classes)
    rows = np.random.default_rng(0).normal(size=(len(codes), 2)) + codes[:, None]
    X, y = pd.DataFrame(rows, columns=list(columns)), np.array(classes)[codes]
    ax = figure.Figure(layout="constrained").subplots()
    PLOTS[plot](CDAClassifier(max_iter=2).fit(X, y), X, y, ax).figure.draw_without_rendering()
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(("plot", "n_classes"), [*((p, 5) for p in PLOTS), ("embedding", 30)])
def test_long_names_leave_the_axes_half_of_the_figure_and_stay_inside_it(plot, n_classes):
    classes = [SENTENCE.format(k) for k in range(n_classes)]
    ax = drawn(plot, classes, columns=[SENTENCE.format(name) * 2 for name in "uv"])
    assert min(ax.get_position().size) >= 0.5
    everything = ax.figure.get_tightbbox()
    assert (everything.min >= 0).all()
    assert (everything.max <= ax.figure.get_size_inches()).all()


def test_names_that_differ_in_the_middle_are_told_apart_there():
    kinds = ["card", "cash", "online"]
    shown = legend(drawn("embedding", [SENTENCE.format(kind) for kind in kinds]))
    assert all(kind in name for kind, name in zip(kinds, shown, strict=True))


def test_different_names_never_look_the_same():
    classes = [SENTENCE.format(a) + SENTENCE.format(b) for a in "xy" for b in "xy"]
    assert len(set(legend(drawn("embedding", classes)))) == 4


@pytest.mark.parametrize("plot", PLOTS)
def test_names_are_shown_as_they_are_written(plot):
    ax = drawn(plot, ["$_to_$", "_other"], columns=["$^_$", "_v"])
    shown = " ".join([ax.get_title()] if plot == "weights" else legend(ax))
    assert shown.count("$_to_$") == shown.count("_other") == 1
