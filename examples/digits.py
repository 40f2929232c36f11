"""Train and score CDA on the handwritten digits that come with scikit-learn."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from centroda import CDAClassifier, LogisticCDAClassifier

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
for model in (LogisticCDAClassifier(), CDAClassifier(), CDAClassifier("margin")):
    print(f"{model}: accuracy {model.fit(X, y).score(X_test, y_test):.3f}")
