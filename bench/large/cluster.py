"""Fits on one-thread Dask workers on this machine, beside the local fits.

The tall fit needs --data. A fit's traffic is all that its exchanges carry, to and from the workers.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import dask.array as da
import numpy as np
from distributed import Client, wait

import centroda.dask
from bench.measuring import best_seconds, duration, parser_for, start, times
from bench.results import Table
from centroda.dask._cluster import Cluster

COLUMNS = (
    *("work", "Dask", "over the local fit", "accuracy: Dask, local"),
    *("same predictions", "traffic"),
)


def spread_rows(client: Client, X: np.ndarray) -> Any:
    """X as a Dask array with one block on each worker."""
    workers = client.nthreads()
    parts = zip(np.array_split(X, len(workers)), workers, strict=True)
    blocks = [da.from_delayed(client.scatter(p, [worker]), p.shape, p.dtype) for p, worker in parts]
    rows = da.concatenate(blocks).persist()
    wait(rows)
    return rows


def traffic(fit: Callable[[], Any], n_workers: int) -> str:
    sizes, exchange = [], Cluster.exchange

    def counted(cluster: Cluster, shared: bytes, own: list[bytes], effect: str) -> Any:
        total, replies = exchange(cluster, shared, own, effect)
        sizes.append(n_workers * (len(shared) + total.nbytes) + sum(map(len, own + replies)))
        return total, replies

    with patch.object(Cluster, "exchange", counted):
        fit()
    return f"{sum(sizes) / 1e6:.0f} MB in {len(sizes)} exchanges"


def measure(client: Client, data: tuple, name: str, *arguments: str) -> tuple:
    X, y, X_test, y_test = data
    local, remote = (getattr(module, name)(*arguments) for module in (centroda, centroda.dask))
    fit = partial(remote.fit, spread_rows(client, X), y)
    here, there = best_seconds(partial(local.fit, X, y), 4), best_seconds(fit, 8)
    return (
        duration(there),
        times(there / here),
        f"{remote.score(X_test, y_test):.3f}, {local.score(X_test, y_test):.3f}",
        f"{np.mean(local.predict(X_test) == remote.predict(X_test)):.1%}",
        traffic(fit, len(client.nthreads())),
    )


def main() -> None:
    args = parser_for(__doc__).parse_args()
    suite = start(args)
    data, table = suite.load("fashion_mnist"), Table("dask", *COLUMNS, record=args.record)
    with Client(
        n_workers=args.threads, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        for weighting in ("distance", "margin"):
            cells = measure(client, data, "CDAClassifier", weighting)
            table.row(f"fashion_mnist, {weighting}", *cells)
        if suite.load_tall:
            cells = measure(client, suite.load_tall(), "LogisticCDAClassifier")
            table.row("600,000 images, logistic", *cells)


if __name__ == "__main__":
    main()
