"""A solver's distance from the optimum against time, followed until it is within 1%."""

import math
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from bench.isolation import Report, isolated
from bench.measuring import timed
from bench.optimum.objective import Objective
from bench.optimum.solvers import Solver, watching_losses
from bench.threads import Threads

GOAL = 0.01
PATIENCE = 0.5  # seconds in which a short fit is repeated, for its best time
MOST_ITERATIONS = 10_000


class Point(NamedTuple):
    seconds: float
    gap: float  # objective / optimum - 1


class Curve(NamedTuple):
    points: list[Point]
    threads: str = ""

    def seconds_to(self, gap: float) -> float:
        return min((point.seconds for point in self.points if point.gap <= gap), default=math.inf)


class ArrivedError(Exception):
    """Ends a watched fit from inside."""


class Run:
    """One solver, in the process that measures it. `leader` is the fastest peer's curve so far."""

    def __init__(
        self, solver: Solver, objective: Objective, optimum: float, leader: Curve, limit: float
    ) -> None:
        self.solver, self.objective, self.optimum, self.leader = solver, objective, optimum, leader
        self.limit = min(limit, leader.seconds_to(GOAL))

    def curve(self) -> Curve:
        reports = isolated(self.follow)
        points = sorted(report for report in reports if isinstance(report, Point))
        threads = [report for report in reports if isinstance(report, Threads)]
        return Curve(points, str(threads[-1]) if threads else "")

    def follow(self, report: Report) -> None:
        self.report, self.solve = report, self.solver.prepare(self.objective)
        first, best = self.solver.first_iterations, None
        for threads in self.solver.threads:
            self.threads = threads
            point = self.fit(first)
            if best is None or point < best[0]:
                best = point, threads
                report(threads)
        start, self.threads = best
        if self.solver.is_watched:
            self.watch()
        else:
            self.climb(first, start)

    def fit(self, n_iterations: int) -> Point:
        """A whole call. Its deadline leaves room to see how near a solver came that just lost."""
        self.threads.apply()
        runs = []
        while sum(runs) < min(PATIENCE, self.limit):
            self.report(within=2 * self.limit + 1)
            seconds, line = timed(partial(self.solve, n_iterations, self.threads.count))
            runs.append(seconds)
        self.report()
        point = Point(min(runs), self.objective(*line) / self.optimum - 1)
        self.report(point)
        return point

    def watch(self) -> None:
        """Fits that are ended at the very evaluation that reaches the goal."""
        allowed = 1.2 * self.limit

        def see(value: float) -> None:
            point = Point(time.perf_counter() - begin, value / self.optimum - 1)
            self.report(point, within=max(0, allowed - point.seconds))
            if point.gap <= GOAL or point.seconds > allowed:
                raise ArrivedError

        self.threads.apply()
        end = time.perf_counter() + 2 * PATIENCE
        while (begin := time.perf_counter()) < end:
            self.report(within=allowed + 1)
            with suppress(ArrivedError), watching_losses(len(self.objective.y), see):
                self.solve(MOST_ITERATIONS, self.threads.count)

    def climb(self, n_iterations: int, point: Point) -> None:
        """Longer and longer fits, then shorter ones to find the least that arrives within 10%."""
        short = None
        while not point.gap <= GOAL:
            if self.has_lost(point) or n_iterations > MOST_ITERATIONS:
                return
            aim = 1.1 * crossing(short, (n_iterations, point)) if short else math.inf
            affordable = 1.15 * n_iterations * self.limit / point.seconds
            short = n_iterations, point
            n_iterations = math.ceil(min(4 * short[0], affordable, max(aim, 1.3 * short[0])))
            point = self.fit(n_iterations)
        long = n_iterations, point
        short = short or (0, Point(0, 1))
        while short[0] < (between := math.ceil(crossing(short, long))) < 0.9 * long[0]:
            trial = between, self.fit(between)
            short, long = (short, trial) if trial[1].gap <= GOAL else (trial, long)

    def has_lost(self, point: Point) -> bool:
        """Past the leader's time, or well under way at under a third of the leader's pace."""
        is_lagging = point.seconds > 3 * self.leader.seconds_to(point.gap)
        return point.seconds >= self.limit or (is_lagging and point.seconds > self.limit / 4)


def crossing(first: tuple[int, Point], second: tuple[int, Point]) -> float:
    """The iterations that reach the goal, if the gap falls geometrically through both points."""
    (a, before), (b, after) = first, second
    if not after.gap < before.gap < math.inf:
        return math.inf
    return a + (b - a) * math.log(before.gap / GOAL) / math.log(before.gap / max(after.gap, 1e-6))
