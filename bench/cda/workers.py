"""Fashion-MNIST on a Dask cluster of one-thread workers on this machine, beside the local fit."""

from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import centroda
import centroda.dask
from bench.large.cluster import local_cluster, spread_rows
from bench.measuring import best_seconds, duration, parser_for, start
from bench.peers import WEIGHTINGS
from bench.results import Table
from centroda.dask._cluster import Cluster


def traffic(fit: Any, n_workers: int) -> tuple[int, int]:
    """The exchanges of a fit, and the bytes that they carry to and from all the workers."""
    sizes, exchange = [], Cluster.exchange

    def counted(cluster: Cluster, shared: bytes, own: list[bytes], effect: str) -> Any:
        total, replies = exchange(cluster, shared, own, effect)
        sizes.append(n_workers * (len(shared) + total.nbytes) + sum(map(len, own + replies)))
        return total, replies

    with patch.object(Cluster, "exchange", counted):
        fit()
    return len(sizes), sum(sizes)


def main() -> None:
    args = parser_for(__doc__).parse_args()
    X, y, X_test, y_test = start(args).load("fashion_mnist")
    with local_cluster(args.threads) as client:
        rows = spread_rows(client, X)
        columns = "weighting", "local", "Dask", "ratio", "same predictions", "traffic of a rotation"
        table = Table("dask", *columns, record=args.record)
        for weighting in WEIGHTINGS:
            local, remote = (
                centroda.CDAClassifier(weighting),
                centroda.dask.CDAClassifier(weighting),
            )
            times = (
                best_seconds(partial(local.fit, X, y)),
                best_seconds(partial(remote.fit, rows, y), 4),
            )
            probes = (centroda.dask.CDAClassifier(weighting, max_iter=n, tol=0) for n in (2, 4))
            short, long = (traffic(partial(probe.fit, rows, y), args.threads) for probe in probes)
            exchanges, size = np.subtract(long, short) / 2
            table.row(
                weighting,
                *(
                    f"{duration(seconds)}, {model.score(X_test, y_test):.3f}"
                    for seconds, model in zip(times, (local, remote), strict=True)
                ),
                f"{times[1] / times[0]:.1f}",
                f"{np.mean(local.predict(X_test) == remote.predict(X_test)):.2%}",
                f"{size / 1e6:.2f} MB in {exchanges:g} exchanges",
            )


if __name__ == "__main__":
    main()
