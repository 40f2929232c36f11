"""centroda.linear_model.LogisticRegression against scikit-learn's, both at their defaults.

scikit-learn also gets its fastest solver and threads. The objective is Σ log-loss + ‖coef‖² / 2.
"""

from typing import Any

from bench.measuring import duration, parser_for, start, times
from bench.optimum.objective import Objective
from bench.peers import LINEAR, estimator, logistic_solvers
from bench.racing import Setting, balanced_accuracy, fastest
from bench.results import Table
from bench.threads import Threads, blas_pools

SETS = ("fashion_mnist", "newsgroups20", "banking77", "usps", "hiv", "digits", "breast_cancer")


def race(data: tuple, threads: int) -> list[str]:
    objective = Objective(*data[:2])
    objective.penalty = 1

    def score(model: Any, *test: Any) -> tuple[float, float]:
        return balanced_accuracy(model, *test), objective(model.coef_, model.intercept_)

    def best(module: str, pools: list[Threads], solvers: list[str]) -> Any:
        settings = [
            Setting(estimator(module, "LogisticRegression", solver=solver), own)
            for own in pools
            for solver in solvers
        ]
        return fastest(settings, data, patience=3, score=score)

    ours, usual = (
        best(module, [Threads(threads)], ["lbfgs"]) for module in ("centroda.linear_model", LINEAR)
    )
    tuned = min(usual, best(LINEAR, blas_pools(threads), logistic_solvers(*data[:2])))
    return [
        f"{duration(ours.seconds)}, {ours.score[0]:.3f}",
        *(f"{times(fit.seconds / ours.seconds)}, {fit.score[0]:.3f}" for fit in (usual, tuned)),
        f"{ours.score[1] / usual.score[1] - 1:+.2%}",
    ]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", help=f"by default, those of {SETS} that are there")
    args = parser.parse_args()
    suite = start(args)
    columns = ("centroda", "scikit-learn", "scikit-learn at its best", "our objective")
    table = Table("one-import", "set", *columns, record=args.record)
    for name in args.sets or suite.present(SETS):
        table.row(name, *race(suite.load(name), args.threads))


if __name__ == "__main__":
    main()
