"""LFDA's scatter matrices for one support set, as Laplacians: S = Xᵀ L X."""

import math

import torch
from torch import Tensor

from ._geometry import mean_weights, positive_or_one


class Scatter:
    """The affinities of centred support rows and the metric B = I + S_w / ρ that they give."""

    def __init__(
        self,
        support: Tensor,
        members: Tensor,
        affinity: str | float,
        n_neighbors: int,
        shrinkage: float | str,
    ) -> None:
        n_rows = support.shape[-2]
        self.identity = torch.eye(n_rows, dtype=support.dtype, device=support.device)
        self.gram = support @ support.mT
        self.same_class = members @ members.mT
        lengths = self.gram.diagonal(dim1=-2, dim2=-1).unsqueeze(-1)
        self.mean_length = lengths.mean(-2, keepdim=True)
        self.distances = (lengths + lengths.mT - 2 * self.gram).clamp_min(0)
        epsilon = positive_or_one(1e-6 * self.mean_length)

        self.affinities = self.same_class - self.identity
        if affinity == "local":
            scales = (self._neighbor_distances(n_neighbors) + epsilon).rsqrt()
            self.affinities = self.affinities * (-self.distances * scales * scales.mT).exp()
        elif affinity != "uniform":
            self.affinities = self.affinities * (-float(affinity) * self.distances).exp()

        self.within_weights = self.affinities * mean_weights(members).sum(-1, keepdim=True)
        trace = (self.within_weights * self.distances).sum((-2, -1), keepdim=True) / 2
        n_classes = members.amax(-2, keepdim=True).sum(-1, keepdim=True)
        share = (
            _automatic_shrinkage(support, n_classes) if shrinkage == "auto" else float(shrinkage)
        )
        self.rho = share * trace / (n_rows - n_classes).clamp_min(1) + epsilon

    def within(self) -> Tensor:
        """L_w / ρ."""
        return _laplacian(self.within_weights) / self.rho

    def between(self) -> Tensor:
        """L_b: weights A_ij (1/N − 1/n_c) inside a class and 1/N across."""
        shared = (1 - self.same_class + self.affinities) / len(self.identity)
        return _laplacian(shared - self.within_weights)

    def _neighbor_distances(self, n_neighbors: int) -> Tensor:
        # A row is its own nearest, so take one more. Small classes run out of finite distances.
        to_classmates = self.distances.masked_fill(self.same_class == 0, math.inf)
        count = min(n_neighbors + 1, len(self.identity))
        nearest = to_classmates.topk(count, largest=False, sorted=False).values
        return nearest.nan_to_num(posinf=0.0).amax(-1, keepdim=True)


def _automatic_shrinkage(support: Tensor, n_classes: Tensor) -> Tensor:
    """The rule of automatic_shrinkage in cpp/src/lfda/scatter.hpp, which gives its reasons."""
    n_rows, n_features = support.shape[-2:]
    for_few_rows = 1 / (1 + (n_rows - n_classes) / (8 * n_features))
    return for_few_rows + n_classes / (n_rows / n_classes).square()


def _laplacian(weights: Tensor) -> Tensor:
    return torch.diag_embed(weights.sum(-1)) - weights
