"""How far a network's matrices are from those in safetensors files.

A matrix is known by its shape and its first few values, since transformers renames some on loading.
"""

import json
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor, nn

# Distances are shares of a matrix's length. Unrelated matrices are about 1.4 apart, and fine-tuning
# moves one by a few hundredths. Larger distances than this one are cut to it.
UNRELATED = 0.5

_VALUES_COMPARED = 16
_MATRICES_READ_FROM_THE_HUB = 5  # each is a request
_TYPES = {"F64": torch.float64, "F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}

Matrix = tuple[tuple[int, ...], Tensor]  # its shape, and the start of its first row


class Weights:
    """The matrices of a network. A distance is NaN if they cannot be compared."""

    def __init__(self, network: nn.Module) -> None:
        matrices = [
            matrix
            for matrix in network.parameters()
            if type(matrix) is nn.Parameter  # not quantised or sharded
            and matrix.ndim > 1
            and matrix.is_floating_point()
            and not matrix.is_meta
        ]
        self._matrices = [
            (tuple(m.shape), m.detach()[(0,) * (m.ndim - 1)][:_VALUES_COMPARED].cpu())
            for m in matrices
        ]
        # from_pretrained leaves none of these signs. PyTorch counts most writes in `_version`.
        self.are_changed = network.training or any(
            m.grad is not None or getattr(m, "_version", 0) for m in matrices
        )

    def distances(self, folder: Path) -> np.ndarray:
        """From each of the network's matrices to the nearest one in the folder."""
        stored = []
        try:
            for path in folder.glob("*.safetensors"):
                with path.open("rb") as file:
                    stored += _read_matrices(file)
        except (OSError, ValueError, KeyError):
            stored = []
        if not (stored and self._matrices):
            return np.full(max(1, len(self._matrices)), np.nan)
        return self._table(stored).min(1)

    def distances_on_the_hub(self, repository: str) -> np.ndarray:
        """From a few matrices of the main branch, which is not downloaded, to the network's."""
        from huggingface_hub import HfFileSystem

        try:
            with HfFileSystem().open(f"{repository}/model.safetensors", block_size=1024) as file:
                return self._table(_read_matrices(file, _MATRICES_READ_FROM_THE_HUB)).min(0)
        except Exception:  # the hub's errors change with its HTTP library, and all mean the same
            return np.array([UNRELATED])

    def _table(self, stored: list[Matrix]) -> np.ndarray:
        """(n_own, n_stored) distances. A matrix that was only rounded is at 0."""
        own = _rows(self._matrices, torch.float64)[:, None]
        rounded = [_rows(stored, dtype) for dtype in _TYPES.values()]
        gaps = np.fmin.reduce([np.linalg.norm(own - rows, axis=2) for rows in rounded])
        lengths = np.linalg.norm(own, axis=2).clip(min=1e-30)
        is_alike = [[shape == other for other, _ in stored] for shape, _ in self._matrices]
        return np.where(is_alike, np.fmin(gaps / lengths, UNRELATED), UNRELATED)


def typical(distances: np.ndarray) -> float:
    """The median, since a pooler, a head or an adapter may be new."""
    return float(np.quantile(distances, 0.5, method="lower"))


def _rows(matrices: list[Matrix], dtype: torch.dtype) -> np.ndarray:
    rows = np.zeros((len(matrices), _VALUES_COMPARED))
    for row, (_, start) in zip(rows, matrices, strict=True):
        row[: len(start)] = start.to(dtype).double().numpy()
    return rows


def _read_matrices(file: IO[bytes], most: int | None = None) -> list[Matrix]:
    """A safetensors file is the length of a JSON header, that header, and the tensors' bytes."""
    length = int.from_bytes(file.read(8), "little")
    if length > 10**8:  # the format's limit
        raise ValueError("This is not a safetensors file.")
    header: dict[str, Any] = json.loads(file.read(length))
    header.pop("__metadata__", None)
    entries = [e for e in header.values() if len(e["shape"]) > 1 and e["dtype"] in _TYPES]
    matrices = []
    for entry in entries[:: 1 + len(entries) // most if most else 1]:
        dtype = _TYPES[entry["dtype"]]
        file.seek(8 + length + entry["data_offsets"][0])
        start = file.read(dtype.itemsize * min(_VALUES_COMPARED, entry["shape"][-1]))
        matrices.append((tuple(entry["shape"]), torch.frombuffer(bytearray(start), dtype=dtype)))
    return matrices
