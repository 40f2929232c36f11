"""A tall logistic fit on one-thread Dask workers on this machine, beside the local fit.

Needs --data, and git's history for the earlier commit.
"""

import importlib
from functools import partial
from typing import Any
from unittest.mock import patch

import dask.array as da
import numpy as np
from distributed import Client, wait

from bench.builds import Build, add_commit_argument, now_and_before
from bench.isolation import in_child
from bench.measuring import best_seconds, duration, parser_for, start
from bench.results import Table


def local_cluster(n_workers: int) -> Client:
    return Client(
        n_workers=n_workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


def spread_rows(client: Client, X: np.ndarray) -> Any:
    """X as a Dask array with one block on each worker."""
    workers = client.nthreads()
    parts = zip(np.array_split(X, len(workers)), workers, strict=True)
    blocks = [da.from_delayed(client.scatter(p, [worker]), p.shape, p.dtype) for p, worker in parts]
    rows = da.concatenate(blocks).persist()
    wait(rows)
    return rows


def measure(build: Build, data: tuple, n_workers: int) -> tuple:
    X, y, X_test, y_test = data
    local = build.load().LogisticCDAClassifier()
    remote = importlib.import_module("centroda.dask").LogisticCDAClassifier()
    cluster = importlib.import_module("centroda.dask._cluster").Cluster
    with local_cluster(n_workers) as client:
        rows = spread_rows(client, X)
        with patch.object(cluster, "exchange", autospec=True, side_effect=cluster.exchange) as sent:
            remote.fit(rows, y)
        here = best_seconds(partial(local.fit, X, y), 6)
        there = best_seconds(partial(remote.fit, rows, y), 9)
    cells = [
        f"{duration(seconds)}, {model.score(X_test, y_test):.3f}"
        for seconds, model in ((here, local), (there, remote))
    ]
    return *cells, f"{there / here:.2f}", sent.call_count


def main() -> None:
    parser = parser_for(__doc__)
    add_commit_argument(parser, "635905f")
    args = parser.parse_args()
    suite = start(args)
    if not suite.load_tall:
        raise SystemExit("Pass --data with a suite.py that has load_tall.")
    data, columns = suite.load_tall(), ("local", "Dask", "ratio", "exchanges")
    table = Table("dask-tall", "600,000 images, logistic", *columns, record=args.record)
    for name, build in now_and_before(args.commit).items():
        table.row(name, *in_child(partial(measure, build, data, args.threads)))


if __name__ == "__main__":
    main()
