"""Means, lengths and distances of rows, with any leading dimensions."""

import torch
from torch import Tensor


def mean_weights(members: Tensor) -> Tensor:
    """One-hot labels with each column divided by its class size: Yᵀ X is the class means."""
    return members / members.sum(-2, keepdim=True).clamp_min(1)


def centre(support: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
    mean = support.mean(-2, keepdim=True)
    return support - mean, query - mean


def positive_or_one(values: Tensor) -> Tensor:
    """A divisor or a root's argument that keeps values and gradients finite at zero."""
    return torch.where(values > 0, values, 1.0)


def unit_rows(rows: Tensor) -> Tensor:
    return rows * positive_or_one(rows.square().sum(-1, keepdim=True)).rsqrt()


def normalized(support: Tensor, query: Tensor, normalize: bool | str) -> tuple[Tensor, Tensor]:
    """The rows as the heads' option `normalize` asks."""
    if not normalize:
        return support, query
    if normalize != "length":
        support, query = centre(support, query)
    return unit_rows(support), unit_rows(query)


def squared_distances(rows: Tensor, others: Tensor) -> Tensor:
    lengths = rows.square().sum(-1, keepdim=True) + others.square().sum(-1).unsqueeze(-2)
    return lengths - 2 * rows @ others.mT
