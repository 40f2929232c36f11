"""Confidence less accuracy of the prototype classifiers, with the classes weighted equally.

The sets are the dense ones with at least 100 test rows, whole and at their first five rows a class.
Targets, for LFDProtoClassifier(): within .04 on average and .15 at worst on whole sets, and .05 on
average at five rows.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.class_weight import compute_sample_weight

from bench.measuring import header, parser_for, row, start
from bench.results import Table
from centroda import IncrementalProtoClassifier, LFDProtoClassifier

MODELS = {
    "`LFDProtoClassifier()`": LFDProtoClassifier(),
    '`normalize="length", shrinkage="auto"`': LFDProtoClassifier(
        normalize="length", shrinkage="auto"
    ),
    "`IncrementalProtoClassifier()`": IncrementalProtoClassifier(),
}
SLOW_MODELS = {
    "local": LFDProtoClassifier(prototypes="local"),
    "4 components": LFDProtoClassifier(4),
}


def confidence_gap(model: Any, X_test: np.ndarray, y_test: np.ndarray) -> float:
    probabilities = model.predict_proba(X_test)
    right = model.classes_[probabilities.argmax(axis=1)] == y_test
    weights = compute_sample_weight("balanced", y_test)
    return float(np.average(probabilities.max(axis=1) - right, weights=weights))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--all", action="store_true", help="add local and projected prototypes")
    parser.add_argument("--seed", type=int, help="draw the five rows at random")
    parser.add_argument("--skip", nargs="*", default=[], help="sets to leave out")
    args = parser.parse_args()
    suite = start(args)
    models = MODELS | (SLOW_MODELS if args.all else {})

    header("set", "rows a class", *models)
    gaps: dict[str, list[list[float]]] = {"all": [], "5": []}
    for name in (name for name in suite.NAMES + suite.EMBEDDINGS if name not in args.skip):
        X, y, X_test, y_test = suite.load(name)
        if sparse.issparse(X) or len(y_test) < 100:
            continue
        order = np.arange(len(y))
        if args.seed is not None:
            np.random.default_rng(args.seed).shuffle(order)
        five = np.concatenate([order[y[order] == label][:5] for label in np.unique(y)])
        for size, rows in ("all", slice(None)), ("5", five):
            fitted = (model.fit(X[rows], y[rows]) for model in models.values())
            gaps[size].append([confidence_gap(model, X_test, y_test) for model in fitted])
            row(name, size, *(f"{gap:+.3f}" for gap in gaps[size][-1]))
    table = Table("lfda-calibration", "training rows a class", *models, record=args.record)
    for size, own in gaps.items():
        table.row(size, *(f"{gap.mean():.3f}, {gap.max():.3f}" for gap in np.abs(own).T))


if __name__ == "__main__":
    main()
