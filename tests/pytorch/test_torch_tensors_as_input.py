"""The estimators take tensors as networks return them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from cda_cases import assert_identical, blobs, run_python
from centroda import LFDA, CDAClassifier, KernelCDAClassifier, LFDProtoClassifier
from centroda._inputs import as_matrix

torch = pytest.importorskip("torch", reason="needs PyTorch")

X, y = blobs(60, density=0.7)
X = (np.round(X * 2).clip(-8, 8) / 2).astype(np.float32)  # exact in every float type below


class OnDevice(torch.Tensor):
    """Refuses NumPy until it is copied to the CPU, as a tensor on a GPU does."""

    @staticmethod
    def __new__(cls, values):
        tensor = cls._make_wrapper_subclass(cls, values.shape, dtype=values.dtype, device="lazy")
        tensor.held = values
        return tensor

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        result = function(*(getattr(item, "held", item) for item in args), **kwargs)
        return result if kwargs.get("device") == torch.device("cpu") else cls(result)


FORMS = {
    "bfloat16": lambda values: values.bfloat16(),
    "float16": lambda values: values.half(),
    "float8": lambda values: values.to(torch.float8_e4m3fn),
    "gradients": lambda values: values.requires_grad_() * 1,
    "list": lambda values: list(values.requires_grad_().bfloat16()),
    "device": lambda values: OnDevice(values.bfloat16()),
    "cuda": lambda values: values.cuda() if torch.cuda.is_available() else pytest.skip("no GPU"),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@each_form
@pytest.mark.parametrize(
    "model", [CDAClassifier(), KernelCDAClassifier(), LFDProtoClassifier(), LFDA()], ids=repr
)
def test_rows_give_the_model_of_their_values(model, form):
    method = "transform" if isinstance(model, LFDA) else "predict_proba"
    rows = form(torch.tensor(X))
    found = getattr(clone(model).fit(rows, torch.tensor(y)), method)(rows)
    assert_array_equal(found, getattr(clone(model).fit(X, y), method)(X))


@each_form
def test_weights_give_the_model_of_their_values(form):
    weights = np.arange(len(y), dtype=np.float32) % 4
    model = CDAClassifier().fit(X, y, form(torch.tensor(weights)))
    assert_identical(model, CDAClassifier().fit(X, y, weights))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_sparse_tensors_stay_sparse(layout):
    rows = as_matrix(torch.tensor(X).bfloat16().to_sparse(layout=layout).requires_grad_())
    assert rows.format == "csr"
    assert_allclose(rows.toarray(), X)


def test_a_tensor_with_gradients_is_read_in_place_and_keeps_them():
    rows = torch.tensor(X, requires_grad=True)
    assert as_matrix(rows).ctypes.data == rows.data_ptr()
    assert rows.requires_grad


def test_a_tensor_without_values_is_named():
    with pytest.raises(ValueError, match="X is a tensor on the meta device"):
        CDAClassifier().fit(torch.empty(X.shape, device="meta"), y)


def test_a_fit_does_not_import_pytorch():
    run_python("""
    import sys, centroda

    centroda.CDAClassifier().fit([[0], [1]], [0, 1], [1, 2])
    assert "torch" not in sys.modules
    """)
