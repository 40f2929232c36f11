"""Balanced accuracy on the suite, and log-loss on the embeddings, with no tuning.

Both estimators have class_weight="balanced", and are otherwise at their defaults.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss

from bench.measuring import parser_for, start
from bench.results import Table
from centroda import LogisticCDAClassifier

MODELS = [kind(class_weight="balanced") for kind in (LogisticCDAClassifier, LogisticRegression)]


def main() -> None:
    args = parser_for(__doc__).parse_args()
    suite = start(args)
    names = (type(model).__name__ for model in MODELS)
    table = Table("logistic-accuracy", "data and measure", *names, record=args.record)
    accuracies = []
    for name in suite.NAMES:
        X, y, X_test, y_test = suite.load(name)
        predictions = (model.fit(X, y).predict(X_test) for model in MODELS)
        accuracies.append([balanced_accuracy_score(y_test, own) for own in predictions])
        table.row(name, *accuracies[-1])
    table.row("**mean of the above**", *(f"**{mean:.4f}**" for mean in np.mean(accuracies, axis=0)))
    for name in suite.EMBEDDINGS:
        X, y, X_test, y_test = suite.load(name)
        probabilities = (model.fit(X, y).predict_proba(X_test) for model in MODELS)
        table.row(f"{name}, log-loss", *(log_loss(y_test, own) for own in probabilities))


if __name__ == "__main__":
    main()
