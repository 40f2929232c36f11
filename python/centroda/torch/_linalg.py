"""The heads' small factorisations, on any device."""

import torch
from torch import Tensor
from torch.torch_version import TorchVersion

# Before PyTorch 2.14, MPS has no kernel for eigh or for the backward pass of solve, and in older
# versions none for qr or solve itself. Autograd follows the copies to the host and back.
_DEVICES_WITHOUT_KERNELS = ("mps",) if TorchVersion(torch.__version__) < "2.14" else ()


def solve(matrix: Tensor, right: Tensor) -> Tensor:
    """Unlike torch.linalg.solve, it does not wait for the device to report a singular matrix."""
    return torch.linalg.solve_ex(_with_kernels(matrix), _with_kernels(right))[0].to(matrix)


def eigh(matrix: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = torch.linalg.eigh(_with_kernels(matrix))
    return values.to(matrix), vectors.to(matrix)


def qr(matrix: Tensor) -> tuple[Tensor, Tensor]:
    span, coordinates = torch.linalg.qr(_with_kernels(matrix))
    return span.to(matrix), coordinates.to(matrix)


def _with_kernels(matrix: Tensor) -> Tensor:
    return matrix.cpu() if matrix.device.type in _DEVICES_WITHOUT_KERNELS else matrix
