"""L1 paths against adelie, and single L1 fits against liblinear, saga and skglm.

The objective is Σ log-loss + ‖coef‖₁ / C. A path has 30 penalties, down to a hundredth of the one
that zeroes the model, and a feature's coefficients are one group. A single fit has the twentieth of
them, and each coefficient on its own. Each solver is timed at the loosest of its tolerances that
ends every fit within 0.5% of the least objective, on X in the type and the layout that suit it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.multiclass import OneVsRestClassifier

from bench.isolation import Report, in_child, isolated
from bench.measuring import best_seconds, duration, parser_for, start, timed, times
from bench.results import Table
from centroda import LogisticCDAClassifier, fit_path

SETS = ("usps", "sc_worm_neuron", "hiv", "gene_leukemia", "newsgroups20")
WITHIN, SINGLE_STEP = 0.005, 19
OUR_TOLERANCES = (3e-3, 1e-3, 3e-4)

Lines = tuple[np.ndarray, np.ndarray]  # coef and intercept
Run = Callable[[], Callable[[], Sequence[Lines]]]  # the timed call, which gives a reader of models
Ladder = Callable[[], Iterable[tuple[str, Run]]]  # named runs, from the loosest to the tightest


class Result(NamedTuple):
    seconds: float
    excess: float = math.nan
    accuracy: float = math.nan
    setting: str = ""
    within: float = WITHIN

    def __str__(self) -> str:
        if not self.setting:
            return f"over {duration(self.seconds)}"
        if self.excess > self.within:
            return f"{duration(self.seconds)}, but {self.excess:.1%} above"
        return f"{duration(self.seconds)}, {self.accuracy:.3f}"

    def against(self, ours: "Result") -> str:
        return "over " * (not self.excess <= self.within) + times(self.seconds / ours.seconds)


class Contest:
    def __init__(self, data: tuple, Cs: np.ndarray, sparsity: str, threads: int) -> None:
        self.X, self.y, self.X_test, self.y_test = data
        self.Cs, self.sparsity, self.threads = Cs, sparsity, threads
        self.least = in_child(lambda: self.objectives(self.ours(1e-6)()()))

    def ours(self, tol: float) -> Run:
        model = LogisticCDAClassifier(
            l1_ratio=1, sparsity=self.sparsity, tol=tol, n_jobs=self.threads, C=self.Cs[0]
        )

        def run() -> Callable[[], list[Lines]]:
            X, y, Cs = self.X, self.y, self.Cs
            models = fit_path(model, X, y, Cs=Cs) if len(Cs) > 1 else [model.fit(X, y)]
            return lambda: [(own.coef_, own.intercept_) for own in models]

        return run

    @staticmethod
    def scores(X: Any, lines: Lines) -> np.ndarray:
        scores = X @ lines[0].T.astype(np.float64) + np.ravel(lines[1])
        return np.column_stack([0 * scores, scores]) if scores.shape[1] == 1 else scores

    def objectives(self, models: Sequence[Lines]) -> np.ndarray:
        values = np.full(len(self.Cs), np.inf)  # for a path that ends early
        for step, lines in enumerate(models):
            scores, coef = self.scores(self.X, lines), lines[0].astype(np.float64)
            loss = logsumexp(scores, axis=1) - scores[np.arange(len(scores)), self.y]
            sizes = np.linalg.norm(coef, axis=0) if self.sparsity == "features" else np.abs(coef)
            values[step] = loss.sum() + sizes.sum() / self.Cs[step]
        return values

    def fastest(self, ladders: Iterable[Ladder], limit: float, within: float = WITHIN) -> Result:
        """A run is stopped after `limit` seconds, or once it is clearly slower than the best."""

        def climb(ladder: Ladder, allowed: float, report: Report) -> None:
            for setting, run in ladder():
                report(within=allowed + 0.5)
                seconds, read = timed(run)
                report()
                models = read()
                excess = (self.objectives(models) / self.least - 1).max()
                if excess <= within and seconds < 5:
                    seconds = min(seconds, best_seconds(run))
                predicted = self.scores(self.X_test, models[-1]).argmax(axis=1)
                accuracy = balanced_accuracy_score(self.y_test, predicted)
                report(Result(seconds, excess, accuracy, setting, within))
                if excess <= within:
                    return

        good: list[Result] = []
        short: list[Result] = []
        for ladder in ladders:
            allowed = min([limit, *(1.5 * result.seconds for result in good)])
            for result in isolated(partial(climb, ladder, allowed)):
                (good if result.excess <= within else short).append(result)
        nearest = min(short, key=lambda result: result.excess, default=Result(limit))
        best = min(good, default=nearest)
        print(
            f"    {best.setting or 'none'}: {best}, {best.excess:.1e} above the least", flush=True
        )
        return best

    def our_times(self, limit: float) -> tuple[Result, Result]:
        """At the default tol, and at the loosest."""
        return tuple(
            self.fastest([lambda own=own: [(f"tol={t}", self.ours(t)) for t in own]], limit)
            for own in (OUR_TOLERANCES[-1:], OUR_TOLERANCES)
        )


def by_columns(X: Any, dtype: Any) -> Any:
    return X.tocsc().astype(dtype) if sparse.issparse(X) else np.asfortranarray(X, dtype)


def adelie(contest: Contest, dtype: Any, threads: int, tolerances: Sequence[float]) -> Any:
    import adelie

    X, y, n_classes = by_columns(contest.X, dtype), contest.y, contest.y.max() + 1
    # A plain array takes a route for several classes that is twice as fast as that of its wrapper.
    matrix = adelie.matrix.sparse(X, n_threads=threads) if sparse.issparse(X) else X
    if n_classes == 2:
        loss, weight = adelie.glm.binomial(y.astype(dtype)), len(y)
    else:  # its multinomial loss is also divided by the classes
        loss, weight = adelie.glm.multinomial(np.eye(n_classes, dtype=dtype)[y]), len(y) * n_classes

    def run(tol: float) -> Callable[[], list[Lines]]:
        state = adelie.grpnet(
            matrix,
            loss,
            lmda_path=(1 / (contest.Cs * weight)).astype(dtype),
            penalty=np.ones(X.shape[1], dtype),
            tol=tol,
            irls_tol=tol,
            newton_tol=1e-5 if dtype == np.float32 else 1e-12,
            early_exit=False,
            progress_bar=False,
            n_threads=threads,
        )
        return lambda: [
            (coef.toarray().reshape(X.shape[1], -1).T, intercept)
            for coef, intercept in zip(state.betas, state.intercepts, strict=True)
        ]

    name = f"adelie, {np.dtype(dtype)}, {threads} threads"
    return [(f"{name}, tol={tol}", partial(run, tol)) for tol in tolerances]


def fitting(model: Any, X: Any, y: np.ndarray) -> Run:
    def run() -> Callable[[], list[Lines]]:
        parts = getattr(model.fit(X, y), "estimators_", [model])
        lines = [(np.atleast_2d(own.coef_), np.ravel(own.intercept_)) for own in parts]
        return lambda: [tuple(map(np.concatenate, zip(*lines, strict=True)))]

    return run


def scikit_learn(contest: Contest, solver: str, tolerances: Sequence[float], **more: Any) -> Any:
    for tol in tolerances:
        model = LogisticRegression(
            C=contest.Cs[0],
            l1_ratio=1,
            solver=solver,
            tol=tol,
            max_iter=10**5,
            random_state=0,
            **more,
        )
        if solver == "liblinear" and contest.y.max() > 1:
            model = OneVsRestClassifier(model)
        yield f"{solver}, tol={tol}, {more}", fitting(model, contest.X, contest.y)


def skglm(contest: Contest, tolerances: Sequence[float]) -> Any:
    from skglm import SparseLogisticRegression

    X, y = by_columns(contest.X, np.float64), contest.y
    alpha = 1 / (contest.Cs[0] * len(y))
    SparseLogisticRegression(alpha, max_iter=1).fit(X, y == y[0])  # compiles it
    for tol in tolerances:
        model = SparseLogisticRegression(alpha, tol=tol * alpha, max_iter=100)
        if y.max() > 1:
            model = OneVsRestClassifier(model)
        yield f"skglm, tol={tol} alpha", fitting(model, X, y)


def race_paths(contest: Contest, limit: float) -> list[Any]:
    usual, loosest = contest.our_times(limit)
    theirs = contest.fastest([partial(adelie, contest, np.float64, 1, [1e-7])], limit)
    settings = product((np.float32, np.float64), dict.fromkeys((contest.threads, 1)))
    tolerances = 10.0 ** -np.arange(2, 8)
    best = contest.fastest([partial(adelie, contest, *own, tolerances) for own in settings], limit)
    return [usual, theirs, theirs.against(usual), loosest, best, best.against(loosest)]


def race_fits(contest: Contest, limit: float) -> list[Any]:
    """liblinear and skglm have no softmax. They fit each class against the rest, loosely."""
    within = WITHIN if contest.y.max() == 1 else math.inf
    loose = (0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-5)
    # liblinear penalises the intercept, less so under a large scaling.
    liblinear = [
        partial(scikit_learn, contest, "liblinear", loose, intercept_scaling=scaling)
        for scaling in (1, 1e2, 1e4, 1e6)
    ]
    return [
        *contest.our_times(limit),
        contest.fastest(liblinear, limit, within),
        contest.fastest([partial(scikit_learn, contest, "saga", loose)], limit),
        contest.fastest([partial(skglm, contest, (1, 0.3, *loose))], limit, within),
    ]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", help=f"by default, those of {SETS} that are there")
    parser.add_argument("--limit", type=float, default=30, help="seconds (default %(default)s)")
    parser.add_argument("--only", choices=("paths", "fits"))
    args = parser.parse_args()
    suite = start(args)
    if missing := [name for name in ("adelie", "skglm") if not find_spec(name)]:
        raise SystemExit(f"Install {' and '.join(missing)}, as bench/requirements.txt says.")

    def contests(sparsity: str, steps: slice) -> Iterable[tuple[str, Contest]]:
        for name in args.sets or suite.present(SETS):
            X, y, X_test, y_test = suite.load(name)
            if name == "newsgroups20":  # the first ten groups against the others
                name, y, y_test = f"{name}, two classes", y // 10, y_test // 10
            model = LogisticCDAClassifier(C=1, l1_ratio=1, sparsity=sparsity, max_iter=0)
            first = in_child(lambda model=model, X=X, y=y: fit_path(model, X, y)[0].C)
            Cs = (first * np.geomspace(1, 100, 30))[steps]
            yield name, Contest((X, y, X_test, y_test), Cs, sparsity, args.threads)

    if args.only != "fits":
        columns = ("centroda", "adelie", "gain", "centroda, loosest", "adelie, tuned", "gain")
        table = Table("sparse-paths", "30 penalties", *columns, record=args.record)
        for name, contest in contests("features", slice(None)):
            table.row(name, *race_paths(contest, 2 * args.limit))
    if args.only != "paths":
        columns = ("centroda", "centroda, loosest", "liblinear", "saga", "skglm")
        table = Table("sparse-fits", "one L1 fit", *columns, record=args.record)
        for name, contest in contests("coefficients", slice(SINGLE_STEP, SINGLE_STEP + 1)):
            table.row(name, *race_fits(contest, args.limit))


if __name__ == "__main__":
    main()
