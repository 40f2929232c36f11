"""
Cell types and their marker genes
=================================

Name blood cells from their gene expression, and find the genes that mark each type.

The data is 700 cells of 10x Genomics' PBMC 68k set (Zheng et al., 2017), as it comes with Scanpy.
It needs ``pip install h5py`` and ``pip install --no-deps scanpy==1.11.5``.
"""

# %%
# With all of Scanpy installed, ``cells = scanpy.datasets.pbmc68k_reduced()`` gives the same matrix
# as ``cells.raw.X``. It is sparse, and holds the logarithms of normalised counts.

from importlib.metadata import distribution

import h5py
import matplotlib.pyplot as plt
import numpy as np
from scipy.sparse import csr_array
from sklearn.model_selection import cross_val_score

from centroda import LogisticCDAClassifier

path = distribution("scanpy").locate_file("scanpy/datasets/10x_pbmc68k_reduced.h5ad")
with h5py.File(path) as file:
    X = csr_array(tuple(file["raw.X"][part][:] for part in ("data", "indices", "indptr")))
    genes = file["raw.var"]["index"].astype(str)
    y = file["uns/bulk_labels_categories"][:].astype(str)[file["obs"]["bulk_labels"]]

# The five kinds of T cell differ little in these genes, and some have few cells.
y = np.where(np.char.startswith(y, "CD4+") | np.char.startswith(y, "CD8+"), "T", y)

model = LogisticCDAClassifier(class_weight="balanced")
scores = cross_val_score(model, X, y, scoring="balanced_accuracy")
print(f"{X.shape[0]} cells, {X.shape[1]} genes: balanced accuracy {scores.mean():.2f}")

# %%
# A type's markers are the largest entries of its row of ``coef_``. That needs
# ``LogisticCDAClassifier``: the rows of a ``CDAClassifier`` belong to pairs of classes.

model.fit(X, y)
markers = np.argsort(-model.coef_)[:, :4]
for cell_type, own in zip(model.classes_, markers, strict=True):
    print(f"{cell_type:>15}:", *genes[own])

# %%
# The picture checks them against the data: most markers are highest in their own type. A gene can
# also earn its weight by setting a type apart from its nearest rival alone.

columns = markers.ravel()
means = np.array([X[y == cell_type].mean(axis=0)[columns] for cell_type in model.classes_])
figure, ax = plt.subplots(figsize=(8, 3.6), layout="constrained")
image = ax.imshow(means / means.max(axis=0), cmap="Blues", aspect="auto")
ax.set_xticks(range(len(columns)), genes[columns], rotation=90)
ax.set_yticks(range(len(means)), model.classes_)
figure.colorbar(image, label="mean expression,\nas a share of the highest")
plt.show()
