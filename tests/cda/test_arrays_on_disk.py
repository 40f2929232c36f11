"""Arrays in HDF5 files are read, or refused with advice that works."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from cda_cases import assert_identical, blobs
from centroda import CDAClassifier, LFDProtoClassifier

h5py = pytest.importorskip("h5py")

X, y = blobs(density=0.6)


@pytest.fixture
def file(tmp_path):
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        yield file


@pytest.mark.parametrize("estimator", [CDAClassifier, LFDProtoClassifier])
def test_datasets_give_the_model_of_their_values(file, estimator):
    rows = file.create_dataset("X", data=X.astype(">f8"), compression="gzip")
    model = estimator().fit(rows, file.create_dataset("y", data=y))
    assert_array_equal(model.predict_proba(rows), estimator().fit(X, y).predict_proba(X))
    with pytest.raises(TypeError, match=r"members \['X', 'y'\]\. Pass one array"):
        model.predict(file)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_matrix])
def test_anndata_sparse_matrices_are_read_from_disk(file, form):
    anndata = pytest.importorskip("anndata")
    anndata.io.write_elem(file, "X", form(X))
    expected = CDAClassifier().fit(form(X), y)
    assert_identical(CDAClassifier().fit(anndata.io.sparse_dataset(file["X"]), y), expected)
    with pytest.raises(TypeError, match=r"to_memory\(\)\.toarray"):
        LFDProtoClassifier().fit(anndata.io.sparse_dataset(file["X"]), y)
    with pytest.raises(TypeError, match=r"anndata\.io\.read_elem\(group\)"):
        CDAClassifier().fit(file["X"], y)
    assert_identical(CDAClassifier().fit(anndata.io.read_elem(file["X"]), y), expected)


def test_an_anndata_object_is_refused_with_the_name_of_its_matrix():
    adata = pytest.importorskip("anndata").AnnData(np.array(X))
    with pytest.raises(TypeError, match=r"adata\.X"):
        CDAClassifier().fit(adata, y)
    assert_identical(CDAClassifier().fit(adata.X, y), CDAClassifier().fit(X, y))
