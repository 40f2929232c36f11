from importlib.util import find_spec

import pytest


@pytest.fixture(autouse=True)
def _seed_torch():
    if find_spec("torch") is not None:
        import torch

        torch.manual_seed(0)


@pytest.fixture(params=["all products", "one backend"])
def rounded_products(request):
    """Allows TF32 in each of PyTorch's two ways."""
    import torch

    matmul = torch.backends.cuda.matmul
    if request.param == "all products":
        torch.set_float32_matmul_precision("high")
    elif hasattr(torch.backends, "fp32_precision"):
        matmul.fp32_precision = "tf32"
    else:
        matmul.allow_tf32 = True
    yield
    torch.set_float32_matmul_precision("highest")


@pytest.fixture
def cuda():
    """A test that takes this has "cuda" in its name, by which .ci/cuda selects it."""
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return torch.device("cuda", 0)
