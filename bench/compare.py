"""Time and score centroda beside each peer at its fastest solver and thread setting.

    python bench/compare.py --quick
    python bench/compare.py --data DIR --record

--quick needs no network. Without it, sets that are not at hand are downloaded.
"""

import sys
from importlib.metadata import distributions
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])  # makes `bench` importable

from bench.builds import current_builds
from bench.headline import add_headline
from bench.measuring import header, parser_for, row, start, times
from bench.peers import WEIGHTINGS, centroda_setting, class_weight_for, peers
from bench.racing import Fit, fastest
from bench.results import Record, Table

SETS = ("fashion_mnist", "hiv", "newsgroups20", "sc_mouse_bladder", "banking77", "clinc150")
QUICK_SETS = ("digits", "synthetic_dense", "synthetic_sparse")
HEADLINE_SETS = ("fashion_mnist", "newsgroups20", "banking77")
LOGISTIC = "centroda, logistic"
LIBRARIES = (
    *("numpy", "scipy", "scikit-learn", "scikit-learn-intelex", "snapml"),
    *("cyanure", "glum", "liblinear-multicore"),
)


def compare_on(name: str, data: tuple, threads: int, limit: float, patience: float) -> dict:
    X, y = data[:2]
    title = f"{name}, {X.shape[0]:,} x {X.shape[1]:,}"
    header(title, "fit, balanced accuracy", "time / logistic's", "fastest setting")
    ours = {LOGISTIC: ("LogisticCDAClassifier", {"class_weight": class_weight_for(y)})}
    ours |= {f"centroda, {w}": ("CDAClassifier", {"weighting": w}) for w in WEIGHTINGS[::-1]}
    fits: dict[str, Fit] = {}

    def show(model: str, fit: Fit) -> None:
        fits[model] = fit
        ratio = "" if fit.score is None else times(fit.seconds / fits[LOGISTIC].seconds)
        row(model, str(fit), ratio, fit.setting)

    for build in current_builds():
        for model, (estimator, arguments) in ours.items():
            setting = centroda_setting(build, estimator, threads, **arguments)
            show(build.label(model), fastest([setting], data, patience=patience))
    for model, settings in peers(X, y, threads).items():
        show(model, fastest(settings, data, limit, patience))
    return fits


def finished_peers(fits: dict[str, Fit]) -> dict[str, Fit]:
    return {
        model: fit
        for model, fit in fits.items()
        if not model.startswith("centroda") and fit.score is not None
    }


def write_tables(results: dict[str, dict[str, Fit]], record: bool) -> None:
    table = Table("peers", "model", *results, record=record)
    for model in dict.fromkeys(model for fits in results.values() for model in fits):
        table.row(model, *(str(fits.get(model, "dense only")) for fits in results.values()))

    table = Table("losses", "set, model", "faster peers", "more accurate peers", record=record)
    for name, fits in results.items():
        others = finished_peers(fits).items()
        for kind in ("logistic", *WEIGHTINGS[::-1]):
            own = fits[f"centroda, {kind}"]
            faster = [model for model, fit in others if fit.seconds < own.seconds]
            better = [model for model, fit in others if round(fit.score, 3) > round(own.score, 3)]
            table.row(f"{name}, {kind}", *(", ".join(m) or "none" for m in (faster, better)))


def write_headline(name: str, fits: dict[str, Fit], record: bool) -> None:
    others = finished_peers(fits)
    if peer := min(others, key=lambda model: others[model].seconds, default=None):
        add_headline(f"{name}, any linear model", fits[LOGISTIC], peer, others[peer], record)


def write_versions(record: bool) -> None:
    installed = {package.name.replace("_", "-"): package.version for package in distributions()}
    names = [name for name in LIBRARIES if name in installed]
    Table("versions", "library", *names, record=record).row("version", *map(installed.get, names))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--quick", action="store_true", help="three small sets, in about a minute")
    parser.add_argument("--limit", type=float, help="seconds for a peer's fit (default 10, or 2)")
    args = parser.parse_args()
    suite = start(args)
    limit, patience = args.limit or (2 if args.quick else 10), 0.1 if args.quick else 0.7

    stored = Record("peer-fits", args.record)
    for name in args.sets or suite.present(QUICK_SETS if args.quick else SETS):
        fits = stored[name] = compare_on(name, suite.load(name), args.threads, limit, patience)
        if name in HEADLINE_SETS:
            write_headline(name, fits, args.record)
    results = {
        name: {model: Fit(*fit) for model, fit in fits.items()}
        for name, fits in stored.rows.items()
    }
    write_tables(results, args.record)
    write_versions(args.record)


if __name__ == "__main__":
    main()
