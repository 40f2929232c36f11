"""scikit-learn's logistic regressions, trained by centroda. Change the import and nothing else."""

from sklearn import linear_model as _theirs

from centroda.linear_model._solving import with_our_solver

__all__ = ["LogisticRegression", "LogisticRegressionCV"]


class LogisticRegression(_theirs.LogisticRegression):
    """`sklearn.linear_model.LogisticRegression`, with centroda's solver in place of its own.

    The arguments, defaults, attributes and objective are those of the installed scikit-learn, whose
    manual describes them. No feature is scaled and no row is left out. `solver` is checked as
    there, but it only selects the objective: liblinear's also penalises the intercept. A fit uses
    every core that the process may use. The few calls that centroda cannot serve are solved by
    scikit-learn.

    See Also
    --------
    centroda.LogisticCDAClassifier : Needs no scaling and no tuning, and has more to offer.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from centroda.linear_model import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> round(LogisticRegression().fit(X, y).score(X, y), 3)
    0.973
    """

    fit = with_our_solver(_theirs.LogisticRegression.fit)


class LogisticRegressionCV(_theirs.LogisticRegressionCV):
    """`sklearn.linear_model.LogisticRegressionCV`, with centroda's solver in place of its own.

    The splits, the scores and the choice among them are the installed scikit-learn's. Each split's
    penalties are one path, on which a fit starts from the one before.

    See Also
    --------
    LogisticRegression : What else holds for both classes.
    """

    fit = with_our_solver(_theirs.LogisticRegressionCV.fit)
