"""The time and memory in which the command line reads wide and tall files, beside pandas.

Each reader goes from the file to a matrix of features and a vector of labels, in a process of its
own, after its imports. The files are random, and are written to a temporary folder.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.measuring import add_record_argument, duration, peak_megabytes
from bench.results import Table
from centroda._cli.arguments import parser
from centroda._cli.sources import read_data


def with_centroda(path: Path) -> tuple[Any, Any]:
    arguments = parser().parse_args(["fit", str(path), "-o", "unused"])
    data, _ = read_data(arguments, ["kind"])
    return data.X, data.labels[0]


def with_pandas(path: Path) -> tuple[Any, Any]:
    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    labels = frame.pop("kind").to_numpy()
    return frame.to_numpy(np.float64), labels


def files(folder: Path, scale: float) -> Iterator[tuple[str, Path]]:
    rng = np.random.default_rng(0)
    tall, images = int(1_000_000 * scale), int(20_000 * scale)
    for cells, suffix, X, quoting in (
        ("4 decimals", "csv", rng.normal(size=(100, 22_000)).round(4), 0),
        ("4 decimals", "csv", rng.normal(size=(tall, 20)).round(4), 0),
        ("17 digits", "csv", rng.normal(size=(tall // 2, 20)), 0),
        ("pixels", "csv", rng.integers(0, 256, (images, 784)), 0),
        ("every cell quoted", "csv", rng.normal(size=(tall, 20)).round(4), 1),
        ("4 decimals", "csv.gz", rng.normal(size=(tall // 4, 20)).round(4), 0),
        ("float64", "parquet", rng.normal(size=(100, 22_000)), 0),
        ("float64", "parquet", rng.normal(size=(tall, 20)), 0),
    ):
        frame = pd.DataFrame(X).add_prefix("x").assign(kind=rng.choice(["red", "white"], len(X)))
        path = folder / f"table.{suffix}"
        if suffix == "parquet":
            frame.to_parquet(path)
        else:
            frame.to_csv(path, index=False, quoting=quoting)
        yield f"{len(X):,} x {X.shape[1]:,}, {cells}, {suffix}", path


def measure(
    read: Callable[[Path], Any], path: Path, small: Path, args: argparse.Namespace
) -> tuple[float, float, float]:
    """The best seconds, the peak megabytes, and a sum that shows what was read."""
    pa.set_cpu_count(args.threads)
    read(small)  # the imports
    peak = peak_megabytes(lambda: read(path))
    clock, times = time.process_time if args.cpu_time else time.perf_counter, []
    for _ in range(3):
        begin = clock()
        X, labels = read(path)
        times.append(clock() - begin)
    return min(times), peak, float(np.abs(X[labels == "red"]).sum())


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--scale", type=float, default=1, help="of the rows of the tall files")
    options.add_argument("--threads", type=int, default=2, help="of Arrow, for both readers")
    options.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    add_record_argument(options)
    args = options.parse_args()
    columns = "file", "centroda", "pandas", "ours / its time", "centroda, MB", "pandas, MB"
    table = Table("files", *columns, record=args.record)
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder, "small.csv")
        small.write_text("x,kind\n1,red\n2,white\n")
        for name, path in files(Path(folder), args.scale):
            results = []
            for read in (with_centroda, with_pandas):
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    results.append(pool.submit(measure, read, path, small, args).result())
            times, peaks, sums = zip(*results, strict=True)
            np.testing.assert_allclose(*sums, rtol=1e-12)
            table.row(name, *map(duration, times), f"{times[0] / times[1]:.2f}", *map(round, peaks))


if __name__ == "__main__":
    main()
