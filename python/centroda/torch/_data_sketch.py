"""Two numbers for each row, by which a checkpoint knows the data that it was trained on.

A hash would refuse the same images when another processor rounds their resizing differently.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ._devices import on_host
from ._inputs import Inputs, as_tensor
from ._seeding import seeded

_ROWS_LOADED = 64  # of a dataset, whose rows may each be a file to decode
_ENTRIES_READ = 2**28  # of an array
_ENTRIES_IN_A_BLOCK = 2**20
_TOLERANCE = 1e-4  # as a share of a row's length


def sketch(inputs: Inputs) -> Tensor:
    """Each row's length and one projection, (n_rows, 2). They are NaN for a row not compared."""
    with on_host():
        return _sketch(inputs)


def _sketch(inputs: Inputs) -> Tensor:
    result = torch.full((len(inputs), 2), torch.nan, dtype=torch.float64)
    spaced = np.unique(np.linspace(0, len(inputs) - 1, _ROWS_LOADED).astype(int))
    array = inputs.array()
    if array is None:
        for row in spaced.tolist():
            first, second = _load(inputs, row), _load(inputs, row)
            # Under an augmentation with a generator of its own, other rows agree only by chance.
            if _differing(first, second).any():
                return result.fill_(torch.nan)
            result[row] = first[0]
        return result
    width = max(1, int(np.prod(array.shape[1:])))
    rows = np.union1d(spaced, np.arange(0, len(array), 1 + len(array) * width // _ENTRIES_READ))
    for block in np.array_split(rows, min(len(rows), 1 + len(rows) * width // _ENTRIES_IN_A_BLOCK)):
        result[block] = _sketch_rows(as_tensor(array[block]).reshape(len(block), -1))
    return result


def same_data(first: Tensor, second: Tensor) -> bool | None:
    """Whether two sketches agree, or None if they have no row in common."""
    if first.shape != second.shape or _differing(first, second).any():
        return False
    return True if (first + second).isfinite().any() else None


def _load(inputs: Inputs, row: int) -> Tensor:
    with seeded([], row):
        item = inputs[row]
    parts = [item[key] for key in sorted(item)] if isinstance(item, Mapping) else [item]
    return _sketch_rows(torch.cat([part.cpu().double().flatten() for part in parts])[None])


def _sketch_rows(rows: Tensor) -> Tensor:
    rows = rows.detach().cpu().double()
    # cos(k²) has no period, so it serves as a random direction that no library's version changes.
    direction = torch.arange(rows.shape[1], dtype=torch.float64).square().cos()
    return torch.stack([rows.norm(dim=1), rows @ direction], 1)


def _differing(first: Tensor, second: Tensor) -> Tensor:
    return (first - second).abs() > _TOLERANCE * first[:, :1]
