"""A multi-label model against one-vs-rest LogisticRegression, on tags made from Reuters words.

A document has a tag if it holds that word. The tags are the commonest words after the first 100,
and are removed from the features. Precision at 1 is the share of the tagged test documents whose
likeliest tag is right.
"""

from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

from bench.measuring import best_seconds, duration, parser_for, start
from bench.results import Table
from centroda import LogisticCDAClassifier

STOP_WORDS = 100


def tagged(X: Any, X_test: Any, n_tags: int) -> list[Any]:
    """Rows get unit length again, since their lost length would tell of the tags."""
    by_frequency = np.argsort(-X.getnnz(axis=0), kind="stable")
    tags = by_frequency[STOP_WORDS : STOP_WORDS + n_tags]
    features = np.setdiff1d(by_frequency, tags)
    return [
        part
        for rows in (X, X_test)
        for part in (normalize(rows[:, features]), (rows[:, tags] > 0).toarray().astype(int))
    ]


def models(X: Any, threads: int) -> dict[str, Any]:
    """At the defaults, and with scikit-learn at the C that our default alpha stands for."""
    ours = LogisticCDAClassifier()
    variance = X.power(2).sum() / X.shape[0] - np.square(X.mean(axis=0)).sum()
    same = round(1 / (ours.alpha * variance))
    found = {"LogisticCDAClassifier": ours, "the same, C=1": LogisticCDAClassifier(C=1)}
    for solver, C in (("lbfgs", 1), ("lbfgs", same), ("liblinear", same)):
        peer = LogisticRegression(C=C, solver=solver)
        found[f"one-vs-rest, {solver}, C={C}"] = OneVsRestClassifier(peer, n_jobs=threads)
    return found


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--tags", type=int, default=300, help="default %(default)s")
    args = parser.parse_args()
    X, _, X_test, _ = start(args).load("reuters_r8")
    X, Y, X_test, Y_test = tagged(X, X_test, args.tags)
    X_test, Y_test = X_test[Y_test.any(axis=1)], Y_test[Y_test.any(axis=1)]
    columns = (f"{args.tags} tags", "precision at 1", "fit", "one document")
    table = Table("logistic-tags", *columns, record=args.record)
    for name, model in models(X, args.threads).items():
        fit = best_seconds(partial(model.fit, X, Y))
        likeliest = model.decision_function(X_test).argmax(axis=1)
        precision = Y_test[np.arange(len(Y_test)), likeliest].mean()
        one = best_seconds(partial(model.predict_proba, X_test[:1]), patience=0.5)
        table.row(name, precision, duration(fit), duration(one))


if __name__ == "__main__":
    main()
