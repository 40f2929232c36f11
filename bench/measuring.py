"""What the benchmarks share: their arguments, the clock, the memory gauge and the tables."""

import argparse
import ctypes
import os
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from bench.builds import Build
from bench.data.suite import Suite
from bench.results import markdown, table_line


def parser_for(description: str | None, records: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", help="a folder whose suite.py gives more data sets")
    parser.add_argument(
        "--threads", type=int, default=2, help="the most for any library (default %(default)s)"
    )
    if records:
        add_record_argument(parser)
    else:
        parser.set_defaults(record=False)
    return parser


def add_record_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--record", action="store_true", help="keep the results in bench/results, for the manual"
    )


def start(args: argparse.Namespace) -> Suite:
    """Give every loaded library the same threads, and return the suite."""
    Build().open_before_forks()
    threadpool_limits(args.threads)
    warnings.simplefilter("ignore")  # the peers' convergence warnings
    if args.record and (found := [name for name in os.environ if name.startswith("OMP_")]):
        raise SystemExit(f"Unset {' and '.join(found)} to record: it may slow the peers.")
    return Suite(args.data)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    begin = time.perf_counter()
    result = work()
    return time.perf_counter() - begin, result


def best_seconds(work: Callable[[], Any], patience: float = 2.0, pause: float = 0.2) -> float:
    """The best time of as many runs as start within `patience` seconds.

    The pause lets the last library's threads stop spinning.
    """
    time.sleep(pause)
    best = spent = timed(work)[0]
    while spent < patience:
        seconds = timed(work)[0]
        best, spent = min(best, seconds), spent + seconds
    return best


def plain_read_seconds(X: np.ndarray, threads: int) -> float:
    """The least that a pass over X can cost: the faster of two threaded, vectorised reductions."""
    parts = np.array_split(X.ravel("K"), threads)
    reads = (np.max, lambda part: np.bitwise_or.reduce(part.view(f"u{X.itemsize}")))
    with ThreadPoolExecutor(threads) as pool:
        return min(best_seconds(lambda f=f: list(pool.map(f, parts)), 0.3) for f in reads)


def fit_and_score(model: Any, data: tuple, patience: float = 2.0) -> tuple[float, float]:
    """The seconds of the whole `fit` call, and the balanced accuracy on the test rows."""
    X, y, X_test, y_test = data
    seconds = best_seconds(lambda: model.fit(X, y), patience)
    return seconds, balanced_accuracy_score(y_test, model.predict(X_test))


def megabytes(field: str) -> float:
    """A line of this process's status, such as VmRSS. Needs Linux."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def peak_megabytes(work: Callable[[], Any]) -> float:
    """How far resident memory rises during `work`."""
    ctypes.CDLL(None).malloc_trim(0)  # so that memory freed earlier is not reused unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
    before = megabytes("VmRSS")
    work()
    return megabytes("VmHWM") - before


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if seconds >= size:
            return f"{float(f'{seconds / size:.3g}'):g} {unit}"
    return "0"


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x" if ratio >= 2 else f"{ratio:.2f}x"


def header(*columns: str) -> None:
    print("\n" + markdown(columns, []))


def row(*cells: Any) -> None:
    print(table_line(cells), flush=True)
