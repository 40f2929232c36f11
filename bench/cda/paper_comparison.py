"""The CDA paper's comparison, in its four metrics, on the suite's image and molecule sets.

Every method trains on the same rows: a stratified sample, where a set has more than --max-rows.
Kernel widths and the peers' penalties are chosen by the performance score over three folds of those
rows. The test rows are all used, once. All methods count the classes equally.
"""

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import make_scorer
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.preprocessing import KernelCenterer
from sklearn.svm import SVC
from sklearn.utils import Tags
from tqdm.auto import tqdm

from bench.measuring import parser_for, start
from bench.results import Table
from centroda import CDAClassifier, KernelCDAClassifier, metrics

PAPER_SETTINGS = {"search": "bayes", "n_folds": 5, "n_null": 100, "standardize": False}
WIDTHS = (0.03, 0.1, 0.3, 1, 3)  # c in exp(-distance² / (2 c · median distance²))
PENALTIES = (0.01, 0.1, 1, 10)  # LDA's ridge and the SVM's 1 / C
METRICS = {
    "AUROC": metrics.label_auroc,
    "AUPR": metrics.label_aupr,
    "F-score": metrics.label_f_score,
    "ACscore": metrics.ac_score,
}


class KernelLDA(ClassifierMixin, BaseEstimator):
    """LDA with equal priors and the scatter S_w + ridge · I, from a kernel matrix.

    Its directions span the ridge regressions of the class indicators, so one Cholesky solve
    reduces the problem to as many dimensions as there are classes.
    """

    def __init__(self, ridge: float = 1.0) -> None:
        self.ridge = ridge

    def fit(self, K: np.ndarray, y: np.ndarray) -> "KernelLDA":
        self.classes_, labels = np.unique(y, return_inverse=True)
        indicators = np.eye(len(self.classes_))[labels]
        self.centerer_ = KernelCenterer().fit(K)
        centred = self.centerer_.transform(K)
        factor = linalg.cho_factor(centred + self.ridge * np.eye(len(K)))
        self.dual_ = linalg.cho_solve(factor, (indicators - indicators.mean(axis=0))[:, 1:])
        Z = centred @ self.dual_
        means = indicators.T @ Z / indicators.sum(axis=0)[:, None]
        within = Z - means[labels]
        self.weights_ = linalg.solve(within.T @ within + self.ridge * self.dual_.T @ Z, means.T)
        self.biases_ = -np.diag(means @ self.weights_) / 2
        return self

    def predict(self, K: np.ndarray) -> np.ndarray:
        scores = self.centerer_.transform(K) @ self.dual_ @ self.weights_ + self.biases_
        return self.classes_[scores.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags


def cross_validate(model: BaseEstimator, grid: dict, K: np.ndarray, y: np.ndarray) -> tuple:
    """The best score over the folds of the training rows, and the unfitted model that has it."""
    search = GridSearchCV(
        model,
        grid,
        scoring=make_scorer(metrics.performance_score),
        cv=StratifiedKFold(3, shuffle=True, random_state=0),
        refit=False,
        error_score="raise",
    ).fit(K, y)
    return search.best_score_, clone(model).set_params(**search.best_params_)


def predict_by_each_method(X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> dict:
    peers = {
        "LDA": (KernelLDA(), {"ridge": PENALTIES}),
        "SVM": (
            SVC(kernel="precomputed", class_weight="balanced"),
            {"C": [1 / penalty for penalty in PENALTIES]},
        ),
    }
    predictions = {
        "CDB0": CDAClassifier(max_iter=0, **PAPER_SETTINGS).fit(X, y).predict(X_test),
        "CDA": CDAClassifier(**PAPER_SETTINGS).fit(X, y).predict(X_test),
    }
    # A total variance of 1 lets one grid of penalties serve every set, and both kernels.
    mean, spread = X.mean(axis=0), np.sqrt(X.var(axis=0).sum())
    X, X_test = (X - mean) / spread, (X_test - mean) / spread
    K, K_test = X @ X.T, X_test @ X.T
    for name, (model, grid) in peers.items():
        predictions[name] = cross_validate(model, grid, K, y)[1].fit(K, y).predict(K_test)

    squared, squared_test = (euclidean_distances(rows, X, squared=True) for rows in (X, X_test))
    unit = -2 * np.median(squared)
    cda = KernelCDAClassifier(kernel="precomputed", **PAPER_SETTINGS)
    for name, (model, grid) in {"CDA": (cda, {}), **peers}.items():
        trials = {c: cross_validate(model, grid, np.exp(squared / (c * unit)), y) for c in WIDTHS}
        c = max(trials, key=lambda c: trials[c][0])
        best = trials[c][1].fit(np.exp(squared / (c * unit)), y)
        predictions[f"kernel {name}"] = best.predict(np.exp(squared_test / (c * unit)))
    return predictions


def print_table(metric: str, results: dict, record: bool) -> None:
    rows = {
        name: {method: METRICS[metric](y_test, guess) for method, guess in predictions.items()}
        for name, (y_test, predictions) in results.items()
    }
    methods = list(next(iter(rows.values())))
    rows["**mean**"] = {m: np.mean([row[m] for row in rows.values()]) for m in methods}
    table = Table(f"paper-{metric.lower()}", metric, *methods, record=record)
    for name, row in rows.items():
        table.row(name, *map(float, row.values()))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", help="by default, all image and molecule sets")
    parser.add_argument(
        "--max-rows",
        type=int,
        default=2000,
        help="most training rows (default 2000); 0 uses all. Memory grows with their square",
    )
    arguments = parser.parse_args()
    suite = start(arguments)

    results = {}
    for name in tqdm(arguments.sets or suite.IMAGES + suite.MOLECULES, unit="set"):
        X, y, X_test, y_test = suite.load(name)
        if 0 < arguments.max_rows < len(y):
            X, _, y, _ = train_test_split(
                X, y, train_size=arguments.max_rows, stratify=y, random_state=0
            )
        tqdm.write(f"{name}: {len(y)} training rows, {len(y_test)} test rows")
        X, X_test = X.astype(np.float64), X_test.astype(np.float64)
        results[name] = y_test, predict_by_each_method(X, y, X_test)
    for metric in METRICS:
        print_table(metric, results, arguments.record)


if __name__ == "__main__":
    main()
