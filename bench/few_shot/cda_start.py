"""Train one network from a fitted CDA model and from a random start, over several seeds.

All starts share the architecture, the optimiser and, for a seed, the order of the batches.
"""

from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import balanced_accuracy_score
from torch import Tensor, nn

from bench.measuring import parser_for, start
from bench.results import Table
from centroda import CDAClassifier
from centroda.torch import network_from_cda

# The layers that each start draws at random.
STARTS = {"random": (0, 2), "CDA, first layer": (2,), "CDA, both layers": ()}
BATCH = 128


def curve(network: nn.Module, data: list[Tensor], epochs: int, seed: int) -> np.ndarray:
    """The training loss and the test balanced accuracy, at the start and after each epoch."""
    X, y, X_test, y_test = data
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-3)
    generator = torch.Generator().manual_seed(seed)

    @torch.no_grad()
    def measure() -> tuple[float, float]:
        loss = nn.functional.cross_entropy(network(X), y).item()
        return loss, 100 * balanced_accuracy_score(y_test, network(X_test).argmax(1))

    points = [measure()]
    for _ in range(epochs):
        for rows in torch.randperm(len(X), generator=generator).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(X[rows]), y[rows]).backward()
            optimizer.step()
        points.append(measure())
    return np.array(points)


def draw(curves: dict[str, np.ndarray], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    loss_axes, accuracy_axes = figure.subplots(1, 2)
    for origin, runs in curves.items():
        for axes, values in (loss_axes, runs[..., 0]), (accuracy_axes, runs[..., 1]):
            axes.plot(values.mean(0), label=origin)
            axes.fill_between(range(values.shape[1]), values.min(0), values.max(0), alpha=0.2)
    loss_axes.set(xlabel="epoch", ylabel="training loss", yscale="log")
    trained = np.array(list(curves.values()))[:, :, 1:, 1]
    accuracy_axes.set(xlabel="epoch", ylabel="test balanced accuracy")
    accuracy_axes.set_ylim(trained.min() - 1, trained.max() + 1)
    loss_axes.legend(title="start (mean and range of the seeds)")
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", default=("usps", "fashion_mnist"), help="dense ones")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--plots", type=Path, help="a folder for the curves")
    args = parser.parse_args()
    suite = start(args)
    shown = sorted({0, 1, args.epochs // 3, args.epochs})
    table = Table("cda-start", "set, start", *(f"epoch {e}" for e in shown), record=args.record)
    for name in args.sets:
        X, y, X_test, y_test = suite.load(name)
        mean = X.mean(0)  # CDA centres for itself; the random start is owed the same
        data = [torch.tensor(part) for part in (X - mean, y, X_test - mean, y_test)]
        data[1] = data[1].long()
        classifier = CDAClassifier().fit(X - mean, y)
        curves = {}
        for origin, random_layers in STARTS.items():
            runs = []
            for seed in range(args.seeds):
                torch.manual_seed(seed)
                network = network_from_cda(classifier)
                for layer in random_layers:
                    network[layer].reset_parameters()
                runs.append(curve(network, data, args.epochs, seed))
            curves[origin] = np.array(runs)
            means, spreads = curves[origin].mean(0), curves[origin].std(0, ddof=1)
            cells = (f"{means[e, 1]:.1f} ± {spreads[e, 1]:.1f}" for e in shown)
            table.row(f"{name}, {origin}", *cells)
        if args.plots:
            args.plots.mkdir(parents=True, exist_ok=True)
            draw(curves, args.plots / f"{name}.png")


if __name__ == "__main__":
    main()
