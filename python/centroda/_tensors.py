"""PyTorch tensors, as networks return them, in the forms of NumPy and SciPy."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from scipy import sparse

# NumPy has no bfloat16, so its bits travel to the core under this name.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])


def from_tensor(values: Any, name: str, *, narrow: bool = False) -> Any:
    """A tensor as an array or sparse matrix, and a list of tensors as a list of those.

    Anything else is returned as it is. Narrow floats such as bfloat16 become float32, which holds
    them exactly; any other dense tensor on the CPU shares its memory with the array. With
    `narrow`, so does a float16 matrix, or a contiguous bfloat16 one.
    """
    torch = sys.modules.get("torch")  # whoever holds a tensor has imported it
    if torch is None:
        return values
    if isinstance(values, list | tuple) and values and isinstance(values[0], torch.Tensor):
        return [from_tensor(item, name) for item in values]
    if not isinstance(values, torch.Tensor):
        return values
    if values.is_meta:
        raise ValueError(
            f"{name} is a tensor on the meta device, which holds no values. "
            "Compute it on a real device."
        )
    if values.is_nested:
        raise ValueError(f"{name} is a nested tensor. Pool or pad its rows to one length.")
    tensor = values.detach().cpu()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    is_matrix = tensor.ndim == 2 and tensor.layout == torch.strided and tensor.numel() > 0
    if narrow and tensor.dtype == torch.bfloat16 and is_matrix and tensor.is_contiguous():
        return tensor.resolve_neg().view(torch.int16).numpy().view(BFLOAT16)
    if narrow and tensor.dtype == torch.float16 and is_matrix:
        return tensor.numpy(force=True)
    if tensor.is_floating_point() and tensor.dtype not in (torch.float32, torch.float64):
        tensor = tensor.float()
    if tensor.layout == torch.strided:
        return tensor.numpy(force=True)
    if tensor.ndim != 2 or tensor.is_mkldnn or tensor.dense_dim():
        return tensor.to_dense().numpy(force=True)
    entries = tensor.to_sparse_coo().coalesce()
    places = tuple(entries.indices().numpy())
    return sparse.csr_array((entries.values().numpy(), places), shape=tuple(tensor.shape))


def widened(X: Any) -> Any:
    """X itself, unless it is bfloat16, which code outside the core needs as float32."""
    if X.dtype != BFLOAT16:
        return X
    return (X.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
