"""A linear probe of many classes: its memory, and a race against AdamW to one test accuracy.

Needs --data and PyTorch. AdamW gets standardised features, a falling rate, and the best of a grid
by the test rows themselves; its tuning is not timed.
"""

import itertools
from functools import partial

import numpy as np
from sklearn import config_context

from bench.builds import Build, current_builds
from bench.isolation import in_child
from bench.measuring import duration, parser_for, peak_megabytes, start, timed
from bench.racing import Fit
from bench.results import Table

WORKING_MEMORY = 384
SHORTFALL = 0.002  # of accuracy, within the sampling error of 10,000 test rows
EPOCHS, RATES, DECAYS, BATCH = (2, 3, 4, 6, 8), (0.005, 0.01, 0.02), (0.03, 0.1, 0.3), 512


def ours(build: Build, data: tuple, **arguments: int) -> Fit:
    X, y, *test = data
    model = build.load().LogisticCDAClassifier(**arguments)
    return Fit(timed(partial(model.fit, X, y))[0], model.score(*test))


def adamw(
    data: tuple, threads: int, epochs: int, rate: float, decay: float, in_bfloat16: bool = False
) -> Fit:
    import torch

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("medium" if in_bfloat16 else "highest")
    torch.manual_seed(0)
    X, y, X_test, y_test = map(torch.from_numpy, data)
    layer = torch.nn.Linear(X.shape[1], int(y.max()) + 1)
    torch.nn.init.zeros_(layer.weight)
    optimiser = torch.optim.AdamW(layer.parameters(), rate, weight_decay=decay, fused=True)
    steps = epochs * -(-len(y) // BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)

    def train() -> tuple:
        mean, deviation = X.mean(0), X.std(0)
        rows = (X - mean) / deviation
        for _ in range(epochs):
            for chosen in torch.randperm(len(y)).split(BATCH):
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(layer(rows[chosen]), y[chosen]).backward()
                optimiser.step()
                schedule.step()
        return mean, deviation

    seconds, (mean, deviation) = timed(train)
    accuracy = (layer((X_test - mean) / deviation).argmax(1) == y_test).double().mean().item()
    setting = f"{epochs} epochs, rate {rate}, decay {decay}" + ", bfloat16" * in_bfloat16
    return Fit(seconds, accuracy, setting)


def tuned_adamw(data: tuple, threads: int, goal: float) -> Fit:
    """The fastest setting that reaches the goal in the fewest epochs, or else the most accurate."""

    def merit(fit: Fit) -> tuple[float, float]:
        return min(fit.score, goal), -fit.seconds

    fits: dict[tuple, Fit] = {}
    for epochs in EPOCHS:
        for setting in itertools.product([epochs], RATES, DECAYS):
            fit = fits[setting] = adamw(data, threads, *setting)
            print(fit.setting, fit, flush=True)
        best = max(fits, key=lambda setting: merit(fits[setting]))
        if fits[best].score >= goal:
            break
    # Only some processors gain from bfloat16.
    return max(fits[best], adamw(data, threads, *best, in_bfloat16=True), key=merit)


def race(data: tuple, threads: int, record: bool) -> None:
    whole = [in_child(partial(ours, build, data)) for build in current_builds()]
    goal = whole[0].score - SHORTFALL
    peer = in_child(partial(tuned_adamw, data, threads, goal))
    table = Table("probe", "1,000 classes", "setting", "time", "accuracy", record=record)
    for build, fit in zip(current_builds(), whole, strict=True):
        table.row(build.label("centroda"), "the defaults", duration(fit.seconds), fit.score)
        for max_iter in itertools.count(1):
            if (fit := in_child(partial(ours, build, data, max_iter=max_iter))).score >= goal:
                break
        cells = f"`max_iter={max_iter}`", duration(fit.seconds), fit.score
        table.row(build.label("centroda, cut short"), *cells)
    table.row("AdamW, tuned", peer.setting, duration(peer.seconds), peer.score)


def memory(data: tuple) -> tuple:
    X, y, *test = data
    model = Build().load().LogisticCDAClassifier()
    with config_context(working_memory=WORKING_MEMORY):
        seconds, added = timed(partial(peak_megabytes, partial(model.fit, X, y)))
    share = added * 1e6 / (WORKING_MEMORY << 20)
    return (
        duration(seconds),
        f"{added:.0f} MB",
        f"{share:.2f}",
        np.max(model.n_iter_),
        model.score(*test),
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--memory", action="store_true", help="measure that instead of the race")
    args = parser.parse_args()
    suite = start(args)
    if not suite.make_many_classes:
        raise SystemExit("Pass --data with a suite.py that has make_many_classes.")
    if not args.memory:
        return race(suite.make_many_classes(), args.threads, args.record)
    columns = "fit", "added by the fit", "over `working_memory`", "iterations", "accuracy"
    table = Table("logistic-classes", "classes x rows of each", *columns, record=args.record)
    for shape in ((1000, 100), (10_000, 20)):
        cells = in_child(lambda shape=shape: memory(suite.make_many_classes(*shape)))
        table.row("{:,} x {}".format(*shape), *cells)


if __name__ == "__main__":
    main()
