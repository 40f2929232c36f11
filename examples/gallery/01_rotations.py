"""
The paper's rotations
=====================

Watch CDA turn the line between two centroids until it separates benign tumours from malignant ones.

The data is the Wisconsin breast cancer set (Wolberg, Street and Mangasarian), which comes with
scikit-learn.
"""

# %%
# In the plane
# ------------
# Two features can be drawn. The open circles are the classes' centroids. CDA starts from the
# direction that joins them, which the paper calls the centroid discriminant basis, CDB0. That
# direction ignores how the features vary together. Each rotation gives more weight to the rows near
# the boundary, and turns towards the direction between the reweighted centroids.

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from centroda import CDAClassifier
from centroda.plot import plot_projections, plot_rotations, plot_scores

cancer = load_breast_cancer(as_frame=True)
X, y = cancer.data, cancer.target_names[cancer.target]

plane = X[["mean perimeter", "worst perimeter"]]
figure, ax = plt.subplots(figsize=(7, 4.5), layout="constrained")
plot_rotations(CDAClassifier().fit(plane, y), plane, y, ax=ax)
plt.show()

# %%
# With all 30 features
# --------------------
# ``max_iter=0`` stops at CDB0, which shows what the rotations add.

X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)
start, model = CDAClassifier(max_iter=0).fit(X, y), CDAClassifier().fit(X, y)
print(f"Test accuracy of CDB0: {start.score(X_test, y_test):.3f}")
print(f"After the rotations:   {model.score(X_test, y_test):.3f}")

figure, (top, bottom) = plt.subplots(2, figsize=(7, 5), layout="constrained")
plot_scores(model, ax=top)
plot_projections(model, X_test, y_test, bins=25, ax=bottom)
plt.show()
