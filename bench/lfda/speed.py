"""Time LFDA(30).fit beside metric-learn's, with the memory and the accuracy of each.

metric-learn needs an older scikit-learn, so it lives in an environment of its own:

    python -m venv peer && peer/bin/pip install metric-learn 'scikit-learn<1.6'
    python -m bench.lfda.speed --data DIR --peer-python peer/bin/python

Each fit runs in a fresh process, with the same threads. Memory is read from /proc, so needs Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from bench.measuring import duration, megabytes, parser_for, start, timed, times
from bench.results import Table

CASES = ("20000", "20000-float64", "wide", "all")
N_COMPONENTS = 30


def measure(library: str, file: str, repeats: str) -> None:
    """Runs in the child, which may have only one of the two libraries."""
    if library == "centroda":
        from centroda import LFDA
    else:
        from metric_learn import LFDA
    X, y, X_test, y_test = np.load(file).values()
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
    model, before = LFDA(n_components=N_COMPONENTS), megabytes("VmRSS")
    seconds = min(timed(lambda: model.fit(X, y))[0] for _ in range(int(repeats)))
    memory = megabytes("VmHWM") - before
    neighbour = KNeighborsClassifier(1).fit(model.transform(X), y)
    print(json.dumps([seconds, memory, neighbour.score(model.transform(X_test), y_test)]))


def arrays_of(case: str, fashion: tuple) -> tuple:
    X, y, X_test, y_test = fashion
    if case == "wide":
        return enlarged(X[:600]), y[:600], enlarged(X_test), y_test
    rows, dtype = None if case == "all" else 20_000, "f8" if case.endswith("64") else "f4"
    return X[:rows].astype(dtype), y[:rows], X_test.astype(dtype), y_test


def enlarged(images: np.ndarray) -> np.ndarray:
    """At 64 x 64, with a little noise so that no feature repeats another."""
    source = np.arange(64) * 28 // 64
    large = images.reshape(-1, 28, 28)[:, source][:, :, source].reshape(-1, 4096)
    return large + 0.05 * np.random.default_rng(len(images)).standard_normal(large.shape, "f4")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--peer-python", help="an interpreter with metric-learn; else no peer")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--repeats", type=int, default=3, help="the best is shown")
    args = parser.parse_args()
    fashion = start(args).load("fashion_mnist")
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(args.threads))
    pythons = {"centroda": sys.executable}
    if args.peer_python:
        pythons["metric-learn"] = args.peer_python
    columns = ["X", *pythons] + ["its time / ours"] * bool(args.peer_python)
    table = Table("lfda-speed", *columns, record=args.record)
    for case in args.cases:
        arrays, cells, seconds = arrays_of(case, fashion), [], []
        with tempfile.TemporaryDirectory() as folder:
            np.savez(file := f"{folder}/case.npz", *arrays)
            for library, python in pythons.items():
                call = ["-m", "bench.lfda.speed", "--measure", library, file, str(args.repeats)]
                answer = subprocess.check_output([python, *call], env=os.environ | threads)
                best, memory, accuracy = json.loads(answer)
                seconds.append(best)
                cells.append(f"{duration(best)}, {memory:.0f} MB, {100 * accuracy:.1f}")
        X, ratios = arrays[0], (times(peer / seconds[0]) for peer in seconds[1:])
        table.row(f"{len(X):,} x {X.shape[1]:,} {X.dtype}", *cells, *ratios)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(*sys.argv[2:])
    else:
        main()
