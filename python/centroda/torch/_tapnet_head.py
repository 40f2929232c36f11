"""The head of task-adaptive projection networks."""

import math

import torch
from torch import Tensor, nn

from centroda import _parameters as parameters

from ._geometry import mean_weights, squared_distances, unit_rows
from ._head import Head
from ._linalg import solve


class TapNetHead(Head):
    """TapNet (Yoon et al. 2019): distances to learned references, after a projection.

    The projection removes the directions in which each class mean disagrees with its
    reference. The references are parameters, so train this head with the backbone. Call it as
    ``head(support, support_labels, query)``, as described at `LFDHead`.

    Parameters
    ----------
    n_features : int
        The width of the rows. It must exceed `n_references`.
    n_references : int, default=20
        The ways of a training episode. An episode with that many classes gives them the
        references in order; with fewer, each class in turn takes the nearest unused one.
    temperature : float, default=1.0
        The scores are divided by it.
    learn_temperature : bool, default=False
        Make the temperature's logarithm a parameter.

    Attributes
    ----------
    references : Parameter of shape (n_references, n_features)

    Examples
    --------
    >>> import torch
    >>> from centroda.torch import TapNetHead
    >>> head = TapNetHead(64, n_references=20)
    >>> head(torch.randn(10, 64), torch.arange(10) % 5, torch.randn(3, 64)).shape
    torch.Size([3, 5])
    """

    def __init__(
        self,
        n_features: int,
        n_references: int = 20,
        *,
        temperature: float = 1.0,
        learn_temperature: bool = False,
    ) -> None:
        super().__init__(temperature, learn_temperature)
        shape = (
            parameters.count("n_references", n_references, 2),
            parameters.count("n_features", n_features),
        )
        if n_features <= n_references:
            raise ValueError(
                f"n_features={n_features} leaves no direction once {n_references} are projected "
                "out. Pass more features than n_references."
            )
        self.references = nn.Parameter(torch.randn(shape) / math.sqrt(n_features))

    def _score(self, support: Tensor, members: Tensor, query: Tensor) -> Tensor:
        means = mean_weights(members).mT @ support
        references = self._assign_references(means)
        # A reference minus the mean of the others is a positive multiple of this.
        contrasts = references - references.mean(-2, keepdim=True)
        errors = unit_rows(contrasts) - unit_rows(means)
        return -squared_distances(*_project_out(errors, query, references))

    def _assign_references(self, means: Tensor) -> Tensor:
        references = self.references.to(means)
        n_classes, n_features = means.shape[-2:]
        if n_features != references.shape[1] or n_classes > len(references):
            raise ValueError(
                f"The episode has {n_classes} classes and {n_features} features, and the head "
                f"{len(references)} references of {references.shape[1]}. Build it with "
                f"n_features={n_features} and n_references of at least {n_classes}."
            )
        if n_classes == len(references):
            return references.expand_as(means)
        distances = squared_distances(means.detach(), references.detach())
        used = torch.zeros_like(distances[..., 0, :], dtype=torch.bool)
        choices = []
        for row in distances.unbind(-2):
            choices.append(row.masked_fill(used, math.inf).argmin(-1, keepdim=True))
            used = used.scatter(-1, choices[-1], True)
        return references[torch.cat(choices, -1)]

    def extra_repr(self) -> str:
        return f"n_features={self.references.shape[1]}, n_references={len(self.references)}"


def _project_out(errors: Tensor, *row_sets: Tensor) -> list[Tensor]:
    """Apply I − Eᵀ(EEᵀ)⁻¹E. A ridge of rounding size keeps dependent errors solvable."""
    n_errors = errors.shape[-2]
    identity = torch.eye(n_errors, dtype=errors.dtype, device=errors.device)
    ridge = 4 * n_errors * torch.finfo(errors.dtype).eps
    dual = solve(errors @ errors.mT + ridge * identity, errors)
    return [rows - (rows @ errors.mT) @ dual for rows in row_sets]
