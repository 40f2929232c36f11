"""LogisticCDAClassifier at its default tol, against the first peer within 1% of the same optimum.

A name that ends in /2 is that set with its classes merged into two.
"""

import math
from functools import partial

import numpy as np

from bench.builds import Build, current_builds
from bench.data.suite import Suite
from bench.headline import add_headline
from bench.isolation import ChildError, in_child
from bench.measuring import best_seconds, duration, header, parser_for, row, start, times
from bench.optimum.curves import GOAL, Curve, Point, Run
from bench.optimum.objective import Objective
from bench.optimum.solvers import solvers
from bench.racing import Fit
from bench.results import Record, Table

SETS = ("fashion_mnist", "newsgroups20", "banking77", "clinc150")
BINARY_SETS = ("fashion_mnist/2", "hiv/2", "newsgroups20/2")
HEADLINE_SETS = ("fashion_mnist", "newsgroups20", "banking77")
FASHION_TOPS = (0, 2, 4, 6)
COLUMNS = ("set", "fastest peer", "its time / ours", "ours ends above the optimum by", "next peer")


def objective_of(suite: Suite, name: str) -> Objective:
    X, y = suite.load(name.removesuffix("/2"))[:2]
    if name.endswith("/2"):
        y = np.isin(y, FASHION_TOPS).astype(int) if name == "fashion_mnist/2" else y % 2
    return Objective(X, y)


def optimum_of(objective: Objective, threads: int) -> float:
    """From a far tighter fit. The race stops with an error if any peer gets below it."""
    model = Build().load().LogisticCDAClassifier(C=1 / objective.penalty, n_jobs=threads, tol=3e-6)
    model.fit(objective.X, objective.y)
    return objective(model.coef_, model.intercept_)


def own_points(build: Build, objective: Objective, optimum: float, threads: int) -> list[Point]:
    """Whole calls that max_iter cuts short, and last the default fit."""
    estimator = partial(build.load().LogisticCDAClassifier, C=1 / objective.penalty, n_jobs=threads)

    def point(model: object, patience: float) -> Point:
        seconds = best_seconds(partial(model.fit, objective.X, objective.y), patience, pause=0.1)
        return Point(seconds, objective(model.coef_, model.intercept_) / optimum - 1)

    whole = estimator()
    last = point(whole, 2)
    cuts = [2**power for power in range(10) if 2**power < 0.75 * whole.n_iter_[0]]
    return [*(point(estimator(max_iter=cut), 0.1) for cut in cuts), last]


def race(
    name: str, objective: Objective, optimum: float, threads: int, limit: float, only: list | None
) -> dict[str, Curve]:
    header(name, "within 1%", "threads")
    curves, leader = {}, Curve([])
    for peer, solver in solvers(objective, threads).items():
        if only and peer not in only:
            continue
        try:
            curve = curves[peer] = Run(solver, objective, optimum, leader, limit).curve()
        except ChildError as error:
            row(peer, f"failed: {error}", "")
            continue
        if curve.seconds_to(-GOAL / 20) < math.inf:
            raise SystemExit(f"{peer} got below the supposed optimum of {name}.")
        row(peer, outcome(curve), curve.threads)
        leader = min(leader, curve, key=lambda each: each.seconds_to(GOAL))
    return curves


def outcome(curve: Curve) -> str:
    if (seconds := curve.seconds_to(GOAL)) < math.inf:
        return duration(seconds)
    if not curve.points:
        return "stopped in its first iterations"
    gap = min(point.gap for point in curve.points)
    return f"stopped at {duration(curve.points[-1].seconds)}, {gap:.1%} above"


def falling(points: list[Point]) -> list[Point]:
    """The best objective so far, thinned to steps of 5% for the chart."""
    kept: list[Point] = []
    for point in sorted(points):
        if math.isfinite(point.gap) and (not kept or point.gap < 0.95 * kept[-1].gap):
            kept.append(point)
    return kept


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--solvers", nargs="+", help="only these peers, by their printed names")
    parser.add_argument("--limit", type=float, default=60, help="seconds for the first peer")
    args = parser.parse_args()
    suite = start(args)
    stored = Record("optimum-curves", args.record)
    at_hand = [name for name in SETS + BINARY_SETS if name.removesuffix("/2") in suite.loaders]
    for name in args.sets or at_hand:
        objective = objective_of(suite, name)
        optimum = in_child(partial(optimum_of, objective, args.threads))
        curves = race(name, objective, optimum, args.threads, args.limit, args.solvers)
        arrivals = sorted((curve.seconds_to(GOAL), peer) for peer, curve in curves.items())
        peers = [f"{peer}: {duration(s)}" for s, peer in arrivals if s < math.inf]
        first, second = [*peers, "stopped", "stopped"][:2]

        table, drawn = Table("optimum", *COLUMNS, record=args.record), {}
        for build in current_builds():
            points = in_child(partial(own_points, build, objective, optimum, args.threads))
            seconds, gap = points[-1]
            ratio = (arrivals[0][0] if peers else args.limit) / seconds
            cells = first, ("" if peers else "over ") + times(ratio), f"{gap:.2%}", second
            table.row(build.label(name), *cells)
            if build == Build():
                drawn["centroda"] = points
                if name in HEADLINE_SETS and peers and gap <= GOAL:
                    (theirs, peer), work = arrivals[0], f"{name}, logistic regression"
                    add_headline(work, Fit(seconds), peer, Fit(theirs), args.record)
        stored[name] = drawn | {peer: falling(curve.points) for peer, curve in curves.items()}


if __name__ == "__main__":
    main()
