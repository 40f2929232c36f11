from importlib.util import find_spec

import pytest


@pytest.fixture(autouse=True)
def _seed_torch():
    if find_spec("torch") is not None:
        import torch

        torch.manual_seed(0)


@pytest.fixture
def cuda():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return torch.device("cuda", 0)
