"""What the benchmarks share: their arguments, the clock, the memory gauge and the tables."""

import argparse
import ctypes
import importlib
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from bench.results import markdown, table_line


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", required=True, help="the folder that holds suite.py and data/")
    parser.add_argument(
        "--threads", type=int, default=2, help="for every library (default %(default)s)"
    )
    add_record_argument(parser)
    return parser


def add_record_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--record", action="store_true", help="keep the results in bench/results, for the manual"
    )


def start(args: argparse.Namespace) -> ModuleType:
    """Give every loaded library the same threads, and return the suite."""
    threadpool_limits(args.threads)
    warnings.simplefilter("ignore")  # the peers' convergence warnings
    sys.dont_write_bytecode = True
    sys.path.insert(0, args.data)
    return importlib.import_module("suite")


def best_seconds(work: Callable[[], Any], patience: float = 2.0) -> float:
    """The best time of as many runs as start within `patience` seconds."""
    time.sleep(0.2)  # the last library's threads stop spinning
    times: list[float] = []
    while sum(times) < patience:
        begin = time.perf_counter()
        work()
        times.append(time.perf_counter() - begin)
    return min(times)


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
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{float(f'{seconds / size:.3g}'):g} {unit}"
    return "0"


def header(*columns: str) -> None:
    print("\n" + markdown(columns, []))


def row(*cells: Any) -> None:
    print(table_line(cells), flush=True)
