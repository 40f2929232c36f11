"""Time and score centroda beside every peer, and draw accuracy against fit time.

    python bench/compare.py --data DIR --quick
    python bench/compare.py --data DIR --chart docs/images/speed.png

Install scikit-learn-intelex and snapml to include them.
"""

import sys
from pathlib import Path

from scipy import sparse

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # makes `bench` importable

from bench.measuring import duration, fit_and_score, header, parser_for, row, start
from bench.peers import ours, peers

SETS = ("fashion_mnist", "hiv", "newsgroups20", "sc_mouse_bladder")
QUICK_SETS = ("usps", "dry_bean", "reuters_r8")
MARKERS = "ovs^DPX<>"
PATIENCE = 10  # seconds; page faults can triple the first few fits of a peer that copies X

Results = dict[str, dict[str, tuple[float, float]]]  # set -> model -> seconds, accuracy


def draw(results: Results, file: str) -> None:
    import matplotlib.pyplot as plt

    models = list(dict.fromkeys(name for scores in results.values() for name in scores))
    n_rows = (len(results) + 1) // 2
    figure, axes = plt.subplots(n_rows, 2, figsize=(9, 2.7 * n_rows + 0.7), layout="constrained")
    handles = {}
    for ax, (name, scores) in zip(axes.flat, results.items(), strict=False):
        for model, (seconds, accuracy) in scores.items():
            index = models.index(model)
            is_ours = model.startswith("centroda")
            handles[model] = ax.scatter(
                seconds,
                accuracy,
                s=170 if is_ours else 45,
                marker="*" if is_ours else MARKERS[index],
                color=f"C{index}",
            )
        ax.set(title=name, xscale="log", xlabel="seconds to fit", ylabel="balanced accuracy")
        ax.margins(0.08, 0.12)
        ax.grid(alpha=0.25)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=5, fontsize=8.5)
    figure.savefig(file, dpi=100)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--quick", action="store_true", help="three small sets, each fitted once")
    parser.add_argument("--chart", help="a PNG file to draw")
    args = parser.parse_args()
    suite = start(args)

    results: Results = {}
    for name in QUICK_SETS if args.quick else args.sets:
        data = suite.load(name)
        scores = results[name] = {}
        header(
            f"{name}, {data[0].shape[0]:,} x {data[0].shape[1]:,}",
            "fit",
            "balanced accuracy",
            "/ distance",
            "/ margin",
        )
        for model, estimator in (ours() | peers(args.threads, sparse.issparse(data[0]))).items():
            seconds, accuracy = scores[model] = fit_and_score(
                estimator, data, 1e-9 if args.quick else PATIENCE
            )
            is_peer = model not in ours()
            ratios = (f"{seconds / scores[own][0]:.1f}" if is_peer else "" for own in ours())
            row(model, duration(seconds), accuracy, *ratios)
    if args.chart:
        draw(results, args.chart)


if __name__ == "__main__":
    main()
