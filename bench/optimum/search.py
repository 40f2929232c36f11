"""LogisticCDAClassifier(alpha="auto") beside LogisticRegressionCV, on the same grid and folds.

Both choose by log-loss and stop at their default tolerances. The figure after a time is the
log-loss on the test rows.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from bench.builds import current_builds
from bench.measuring import parser_for, start, times
from bench.optimum.objective import ALPHA, Objective
from bench.peers import centroda_setting
from bench.racing import Setting, fastest
from bench.results import Table
from bench.threads import Threads, blas_pools

ALPHAS = (30, 3, 0.3, 0.03, 0.003)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def held_out_loss(model: Any, X_test: Any, y_test: np.ndarray) -> float:
    return log_loss(y_test, model.predict_proba(X_test))


def peer_settings(objective: Objective, threads: int) -> list[Setting]:
    """The threads go either to the folds or to BLAS."""
    Cs = [ALPHA / (alpha * objective.penalty) for alpha in ALPHAS]

    def peer(solver: str, n_jobs: int) -> Callable[[], Any]:
        make = partial(
            LogisticRegressionCV,
            Cs=Cs,
            cv=FOLDS,
            scoring="neg_log_loss",
            solver=solver,
            n_jobs=n_jobs,
        )

        def with_workers_started() -> Any:
            make().fit(np.eye(10), np.arange(10) % 2)
            return make()

        return with_workers_started

    settings = []
    for solver in ("lbfgs", "newton-cg"):
        settings.append(
            Setting(peer(solver, threads), Threads(1), f"{solver}, {threads} processes")
        )
        settings.append(Setting(peer(solver, 1), blas_pools(threads)[0], solver))
    return settings


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", default=["banking77"])
    parser.add_argument("--limit", type=float, default=120, help="seconds for the peer")
    args = parser.parse_args()
    suite = start(args)
    columns = "set", 'alpha="auto"', "LogisticRegressionCV", "its setting", "its time / ours"
    table = Table("penalty-search", *columns, record=args.record)
    for name in args.sets:
        data = suite.load(name)
        settings = peer_settings(Objective(*data[:2]), args.threads)
        peer = fastest(settings, data, args.limit, score=held_out_loss)
        for build in current_builds():
            arguments = {"alpha": "auto", "cv": FOLDS, "standardize": False}
            setting = centroda_setting(build, "LogisticCDAClassifier", args.threads, **arguments)
            own = fastest([setting], data, patience=3, score=held_out_loss)
            ratio = "over " * (peer.score is None) + times(peer.seconds / own.seconds)
            table.row(build.label(name), str(own), str(peer), peer.setting, ratio)


if __name__ == "__main__":
    main()
