"""Train one network from a fitted CDA model and from a random start, over several seeds.

All starts share the architecture, the optimiser and, for a seed, the order of the batches.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import balanced_accuracy_score
from torch import Tensor, nn

from bench.few_shot.data import add_data_argument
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
    for start, runs in curves.items():
        for axes, values in (loss_axes, runs[..., 0]), (accuracy_axes, runs[..., 1]):
            axes.plot(values.mean(0), label=start)
            axes.fill_between(range(values.shape[1]), values.min(0), values.max(0), alpha=0.2)
    loss_axes.set(xlabel="epoch", ylabel="training loss", yscale="log")
    trained = np.array(list(curves.values()))[:, :, 1:, 1]
    accuracy_axes.set(xlabel="epoch", ylabel="test balanced accuracy")
    accuracy_axes.set_ylim(trained.min() - 1, trained.max() + 1)
    loss_axes.legend(title="start (mean and range of the seeds)")
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    parser.add_argument("--sets", nargs="+", default=("usps", "fashion_mnist"), help="dense ones")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--plots", type=Path, help="a folder for the curves")
    args = parser.parse_args()
    sys.path.insert(0, str(args.data))
    from suite import load

    shown = sorted({0, 1, args.epochs // 3, args.epochs})
    for name in args.sets:
        X, y, X_test, y_test = load(name)
        mean = X.mean(0)  # CDA centres for itself; the random start is owed the same
        data = [torch.tensor(part) for part in (X - mean, y, X_test - mean, y_test)]
        data[1] = data[1].long()
        began = time.perf_counter()
        classifier = CDAClassifier().fit(X - mean, y)
        print(f"\n{name}: CDA took {time.perf_counter() - began:.2f} s")
        print(f"{'start':<18}" + "".join(f"{f'epoch {e}':>14}" for e in shown) + "  loss  s/epoch")
        curves = {}
        for start, random_layers in STARTS.items():
            began, runs = time.perf_counter(), []
            for seed in range(args.seeds):
                torch.manual_seed(seed)
                network = network_from_cda(classifier)
                for layer in random_layers:
                    network[layer].reset_parameters()
                runs.append(curve(network, data, args.epochs, seed))
            seconds = (time.perf_counter() - began) / (args.seeds * args.epochs)
            curves[start] = np.array(runs)
            means, spreads = curves[start].mean(0), curves[start].std(0, ddof=1)
            cells = "".join(f"{means[e, 1]:>7.2f} ± {spreads[e, 1]:.2f}" for e in shown)
            print(f"{start:<18}{cells}{means[-1, 0]:>6.3f}{seconds:>9.2f}")
        if args.plots:
            args.plots.mkdir(parents=True, exist_ok=True)
            draw(curves, args.plots / f"{name}.png")


if __name__ == "__main__":
    main()
