"""Draw the manual's charts from the results in bench/results."""

from pathlib import Path

import matplotlib.pyplot as plt

from bench.optimum.curves import GOAL
from bench.results import stored

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
OURS = {"margin": "#c1272d", "distance": "#f08c00", "logistic": "#7b2d8e"}
PEERS = (
    *("#1f77b4", "#2ca02c", "#17becf", "#7f7f7f", "#8c564b"),
    *("#bcbd22", "#000000", "#e377c2", "#ff9f40", "#9467bd"),
)


def panels(results: dict, n_columns: int) -> tuple:
    n_rows = -(-len(results) // n_columns)
    size = (10, 2.7 * n_rows + 0.8)
    figure, axes = plt.subplots(n_rows, n_columns, figsize=size, layout="constrained")
    for ax in axes.flat[len(results) :]:
        ax.set_axis_off()
    for ax, name in zip(axes.flat, results, strict=False):
        ax.set(title=name, xscale="log")
        ax.grid(alpha=0.25)
    return figure, axes.flat


def save(figure: plt.Figure, x: str, y: str, name: str) -> None:
    entries = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
        ax.tick_params(which="minor", labelbottom=False)
        if labels:
            ax.set_xlabel(x)
    figure.supylabel(y, fontsize="medium")
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(IMAGES / name, dpi=90)


def colours_of_peers(results: dict) -> dict[str, str]:
    names = (name for row in results.values() for name in row if not name.startswith("centroda"))
    return {name: PEERS[k % len(PEERS)] for k, name in enumerate(dict.fromkeys(names))}


def accuracy_against_time() -> None:
    results = stored("peer-fits")["rows"]
    figure, axes = panels(results, 3)
    times = [fit[0] for fits in results.values() for fit in fits.values()]
    colours = colours_of_peers(results) | {f"centroda, {kind}": c for kind, c in OURS.items()}
    for ax, fits in zip(axes, results.values(), strict=False):
        for model, (seconds, score, _) in fits.items():
            if score is not None and model in colours:
                style = "*" if model.startswith("centroda") else "o"
                size = 13 if style == "*" else 6
                ax.plot(seconds, score, style, ms=size, color=colours[model], label=model)
        ax.margins(0.12)
        ax.set_xlim(min(times) / 1.5, max(times) * 1.5)
    save(figure, "seconds to fit", "balanced accuracy", "speed.png")


def objective_against_time() -> None:
    results = stored("optimum-curves")["rows"]
    figure, axes = panels(results, 4)
    colours = colours_of_peers(results) | {"centroda": OURS["margin"]}
    for ax, curves in zip(axes, results.values(), strict=False):
        for solver, points in curves.items():
            if points:
                seconds, gaps = zip(*points, strict=True)
                gaps = [max(gap, GOAL / 10) for gap in gaps]
                ax.plot(seconds, gaps, ".-", ms=4, color=colours[solver], label=solver)
        ax.axhline(GOAL, color="0.3", linestyle=":")
        ax.set_yscale("log")
    save(figure, "seconds", "objective / optimum − 1", "optimum.png")


if __name__ == "__main__":
    accuracy_against_time()
    objective_against_time()
