"""Threads, working memory and the progress bar of one call into the core, or of several."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from centroda import _core


class Execution(NamedTuple):
    n_threads: int
    memory_budget: int
    progress: Callable[[float], None] | None = None

    def set_aside(self) -> tuple[int, Execution]:
        """The bytes that Python may fill with labels or copies, and the settings with the rest."""
        share = _core.offer_for_targets(self.memory_budget)
        return share, self._replace(memory_budget=self.memory_budget - share)

    def part(self, start: float, stop: float) -> Execution:
        """The same settings for a step that takes the bar from `start` to `stop`."""
        report = self.progress
        if report is None:
            return self
        return self._replace(progress=lambda share: report(start + share * (stop - start)))

    def finish(self) -> None:
        if self.progress is not None:
            self.progress(1.0)

    def in_steps(self, count: int, step: int = 1) -> Iterator[tuple[slice, Execution]]:
        """Slices of `count` things, each with its stretch of the bar."""
        for start in range(0, count, step):
            yield (
                slice(start, start + step),
                self.part(start / count, min(1, (start + step) / count)),
            )


def thread_count(n_jobs: int | None) -> int:
    """Translate `n_jobs` for the core, where 0 is every core that the process may use."""
    if n_jobs is None:
        return 0
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs={n_jobs!r} must be None or an integer other than 0.")
    count = int(n_jobs) if n_jobs > 0 else _core.default_thread_count() + 1 + int(n_jobs)
    return min(max(1, count), 2**31 - 1)


def quiet_execution(n_jobs: int | None) -> Execution:
    return Execution(thread_count(n_jobs), max(1, int(get_config()["working_memory"] * 2**20)))


@contextmanager
def execution(n_jobs: int | None, verbose: int = 0, title: str = "") -> Iterator[Execution]:
    """The settings for a call, with a progress bar if `verbose`."""
    settings = quiet_execution(n_jobs)
    if not verbose:
        yield settings
        return
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(total=1000, desc=title, bar_format=layout) as bar:

        def report(share: float) -> None:
            bar.update(max(0, int(1000 * share) - bar.n))

        yield settings._replace(progress=report)
        report(1.0)


def spread(
    function: Callable[..., Any],
    pieces: Iterator[tuple[Any, tuple[Any, ...], Execution]],
    n_jobs: int | None,
) -> Iterator[tuple[Any, Any]]:
    """`function(*arguments, settings)` for each piece, after its place, on joblib's workers if any.

    Only as many pieces are made at a time as there are workers. Each gets one thread, unless
    `n_jobs` says otherwise.
    """
    if (n_workers := effective_n_jobs(None)) == 1:
        for place, arguments, part in pieces:
            yield place, function(*arguments, part)
            part.finish()
        return
    n_threads = 1 if n_jobs is None else thread_count(n_jobs)
    with Parallel(batch_size=1) as parallel:
        while wave := list(islice(pieces, n_workers)):
            results = parallel(
                delayed(function)(*arguments, Execution(n_threads, part.memory_budget))
                for _, arguments, part in wave
            )
            yield from zip([place for place, *_ in wave], results, strict=True)
            wave[-1][-1].finish()
