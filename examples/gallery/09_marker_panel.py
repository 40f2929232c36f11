"""
A panel of marker genes
=======================

Choose a few genes that tell blood cells apart, and estimate honestly how well such a panel works.

The data is 700 cells of 10x Genomics' PBMC 68k set (Zheng et al., 2017), as it comes with Scanpy.
It needs ``pip install h5py`` and ``pip install --no-deps scanpy==1.11.5``.
"""

# %%
# An assay pays for each gene once, however many cell types it marks. ``sparsity="features"``
# therefore takes a gene in or leaves it out for all types at once.

from collections import Counter
from importlib.metadata import distribution

import h5py
import matplotlib.pyplot as plt
import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

from centroda import LogisticCDAClassifier, fit_path
from centroda.plot import plot_path

path = distribution("scanpy").locate_file("scanpy/datasets/10x_pbmc68k_reduced.h5ad")
with h5py.File(path) as file:
    X = csr_array(tuple(file["raw.X"][part][:] for part in ("data", "indices", "indptr")))
    genes = file["raw.var"]["index"].astype(str)
    y = file["uns/bulk_labels_categories"][:].astype(str)[file["obs"]["bulk_labels"]]
y = np.where(np.char.startswith(y, "CD4+") | np.char.startswith(y, "CD8+"), "T", y)

lasso = LogisticCDAClassifier(l1_ratio=1, sparsity="features", class_weight="balanced")
folds = StratifiedKFold(5, shuffle=True, random_state=0)


def panel_of(model: LogisticCDAClassifier) -> list[str]:
    return genes[model.coef_.any(axis=0)].tolist()


def accuracy(model: LogisticCDAClassifier, X: csr_array, y: np.ndarray) -> float:
    return balanced_accuracy_score(y, model.predict(X))


# %%
# The inner cross-validation scores each penalty of a path. The panel is the smallest one whose
# score is within a standard error of the best.


def choose(X: csr_array, y: np.ndarray) -> tuple[list[LogisticCDAClassifier], int]:
    models = fit_path(lasso, X, y)
    alphas, scores = [model.alpha for model in models], []
    for train, test in folds.split(X, y):
        inner = fit_path(lasso, X[train], y[train], alphas=alphas)
        scores.append([accuracy(model, X[test], y[test]) for model in inner])
    means, errors = np.mean(scores, axis=0), np.std(scores, axis=0, ddof=1) / np.sqrt(len(scores))
    return models, int(np.argmax(means >= means.max() - errors[means.argmax()]))


# %%
# Those scores chose the panel, so they flatter it. The outer cross-validation repeats the whole
# choice without a fifth of the cells, and scores the result on that fifth.

scores, times_chosen = [], Counter()
for train, test in folds.split(X, y):
    models, step = choose(X[train], y[train])
    scores.append(accuracy(models[step], X[test], y[test]))
    times_chosen.update(panel_of(models[step]))

models, step = choose(X, y)
panel = panel_of(models[step])
print(f"{len(panel)} of {len(genes)} genes: balanced accuracy {np.mean(scores):.2f} on new cells")
print("Chosen in every outer fold too:", *(gene for gene in panel if times_chosen[gene] == 5))

# %%
# The picture shows the genes entering as the penalty weakens. The dashed line is the chosen panel.

figure, ax = plt.subplots(figsize=(8, 4.4), layout="constrained")
plot_path(models, feature_names=genes, ax=ax)
ax.axvline(models[step].alpha, color="0.15", linestyle="--", linewidth=1)
plt.show()
