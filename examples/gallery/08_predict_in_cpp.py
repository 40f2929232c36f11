"""
Train in Python, predict in C++
===============================

Save a model in Python, and apply it in a program that has no Python in it.

The data is the wines (Forina and others) that come with scikit-learn. Build ``cpp/examples`` as
:doc:`/cpp` shows. If its programs are not in ``build/examples``, set ``CENTRODA_EXAMPLES`` to their
folder.
"""

# %%
# Train and save
# --------------
# The file holds the coefficients, the classes' names and what the probabilities need.

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import to_rgba_array
from sklearn.datasets import load_wine

import centroda

wine = load_wine(as_frame=True)
features = ["flavanoids", "color_intensity"]
X, y = wine.data[features].to_numpy(), wine.target_names[wine.target]
model = centroda.CDAClassifier("margin").fit(X, y)

folder = TemporaryDirectory()
centroda.save(model, Path(folder.name, "wine.cda"))

# %%
# Load and predict
# ----------------
# The program is ``cpp/examples/predict.cpp``. For this model, its work comes to these lines:
#
# .. code-block:: cpp
#
#    #include <centroda/model_file.hpp>
#
#    centroda::ModelFile file("wine.cda");
#    const centroda::CdaModel model = file.cda();
#    const centroda::MatrixView x = centroda::dense_view(values, n_rows, n_features);
#    const std::vector<double> probabilities = centroda::predict_proba(model, x);
#
# It reads a label and the features from each line. Here the rows are a grid over the plane.

across, up = np.meshgrid(np.linspace(0, 5.5, 110), np.linspace(0.5, 13.5, 110))
grid = np.column_stack([across.ravel(), up.ravel()])
np.savetxt(Path(folder.name, "grid.txt"), grid, fmt="? %.17g %.17g")

programs = Path(os.environ.get("CENTRODA_EXAMPLES", "build/examples")).resolve()
command = [programs / "predict", "grid.txt", "wine.cda"]
lines = subprocess.check_output(command, cwd=folder.name, encoding="utf-8").splitlines()
folder.cleanup()

probabilities = np.loadtxt(lines, usecols=(1, 2, 3))
print(*lines[:2], sep="\n")
difference = np.abs(probabilities - model.predict_proba(grid)).max()
print(f"Largest difference from Python: {difference:.0e}")

# %%
# The background mixes the classes' colours by the probabilities that C++ printed.

colours = to_rgba_array(["C0", "C1", "C2"])[:, :3]
background = 0.6 + 0.4 * probabilities @ colours
figure, ax = plt.subplots(figsize=(6.4, 4.4), layout="constrained")
ax.pcolormesh(across, up, background.reshape(*across.shape, 3))
for name, colour in zip(model.classes_, colours, strict=True):
    ax.scatter(*X[y == name].T, color=colour, edgecolor="white", label=name)
ax.set(xlabel=features[0], ylabel=features[1])
ax.legend()
plt.show()
