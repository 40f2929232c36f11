"""Compare the C++ examples with Python: python .ci/compare_examples.py FOLDER_OF_PROGRAMS"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_wine

import centroda

KERNELS = ("rbf", "linear", "poly")


def compare(programs: Path, folder: Path) -> None:
    X, y = load_wine(return_X_y=True)
    y = np.array(["007", "Barbera", "rosé"])[y]
    table, path = folder / "wine.txt", folder / "model.cda"
    table.write_text("\n".join(map(" ".join, np.column_stack([y, X]))), encoding="utf-8")

    def check(program: str, model: Any, X: Any = X) -> None:
        printed = subprocess.check_output([programs / program, table, path], encoding="utf-8")
        cells = np.array([line.split() for line in printed.splitlines()])
        if isinstance(model, centroda.LFDA):
            labels, values = y, model.transform(X)
        else:
            labels, values = model.predict(X), model.predict_proba(X)
        if labels.ndim == 2:
            labels = np.array(["".join(map(str, row)) for row in labels])
        assert_array_equal(cells[:, 0], labels.astype(str))
        assert_allclose(cells[:, 1:].astype(float), values, rtol=1e-5, atol=1e-6)
        print(f"{program} agrees with {model}")

    for program, model in [
        ("train_cda", centroda.CDAClassifier("margin")),
        ("embed_lfda", centroda.LFDA(2)),
    ]:
        check(program, model.fit(X, y))
        check("predict", centroda.load(path))  # Python reads what C++ wrote

    # Unscaled models are compared too, although the wines' features differ in units.
    warnings.filterwarnings("ignore", "The features of X seem to be in different units")
    known = y != "007"
    for model in [
        centroda.CDAClassifier(priors="empirical").fit(X, y),
        centroda.CDAClassifier(coding="ovr").fit(X.astype(np.float32), np.char.str_len(y)),
        centroda.LFDA(5).fit(X, y),
        centroda.LFDProtoClassifier(standardize=True).fit(X, y),
        centroda.LFDProtoClassifier(4, prototypes="local", standardize=True).fit(X, y),
        centroda.LFDProtoClassifier(normalize="length", shrinkage="auto").fit(X, y),
        *(centroda.KernelCDAClassifier(kernel=name).fit(X, y) for name in KERNELS),
        centroda.KernelCDAClassifier("margin", n_landmarks=40).fit(X, y),
        centroda.KernelCDAClassifier("margin").fit(sparse.csr_array(X), y),
        centroda.LogisticCDAClassifier().fit(X, y),
        centroda.LogisticCDAClassifier().fit(X, y == "007"),
        centroda.LogisticCDAClassifier().fit(X, (X[:, :3] > X[:, :3].mean(axis=0)).astype(int)),
        centroda.IncrementalProtoClassifier().fit(X, y),
        centroda.IncrementalProtoClassifier(n_random_features=50).fit(X, y),
        *(
            centroda.OpenSetClassifier(inner, unknown_label="unknown", novelty=novelty).fit(
                X[known], y[known]
            )
            for novelty in ("auto", "probability")
            for inner in (centroda.LogisticCDAClassifier(), centroda.LFDProtoClassifier())
        ),
    ]:
        centroda.save(model, path)
        check("predict", model)

    # The table's labels are the keys. One group is new, and one lacks a class.
    warnings.filterwarnings("ignore", "In 1 of 2 groups some class has no row")
    keyed, thirds = np.c_[y.astype(object), X], np.arange(len(y)) % np.where(y == "rosé", 2, 3)
    for inner in (centroda.LogisticCDAClassifier(), centroda.CDAClassifier(priors="empirical")):
        model = centroda.GroupedClassifier(inner, by=0).fit(keyed[known], thirds[known])
        centroda.save(model, path)
        check("predict", model, keyed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(sys.argv[1]).resolve(), Path(scratch))
