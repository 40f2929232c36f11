"""The linear classifiers that centroda is compared with, at their default settings."""

from importlib.util import find_spec
from typing import Any

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC

from centroda import CDAClassifier

WEIGHTINGS = ("distance", "margin")


def ours() -> dict[str, Any]:
    return {f"centroda {weighting}": CDAClassifier(weighting) for weighting in WEIGHTINGS}


def peers(threads: int, is_sparse: bool = False) -> dict[str, Any]:
    """scikit-learn's, and those of scikit-learn-intelex and Snap ML where they are installed."""
    models = {
        "LogisticRegression": LogisticRegression(),
        "LinearSVC": LinearSVC(random_state=0),
        "RidgeClassifier": RidgeClassifier(),
        "SGDClassifier": SGDClassifier(n_jobs=threads, random_state=0),
    }
    if not is_sparse:
        models["LDA"] = LinearDiscriminantAnalysis(solver="lsqr")
    if find_spec("sklearnex"):
        import sklearnex.linear_model

        models["intelex LogisticRegression"] = sklearnex.linear_model.LogisticRegression(
            n_jobs=threads
        )
    if find_spec("snapml"):
        import snapml

        models["Snap ML LogisticRegression"] = snapml.LogisticRegression(
            n_jobs=threads, fit_intercept=True, random_state=0
        )
    return models
