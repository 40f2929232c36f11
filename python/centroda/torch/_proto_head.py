"""The head of prototypical networks."""

from torch import Tensor

from centroda import _parameters as parameters

from ._geometry import centre, mean_weights, normalized, squared_distances
from ._head import Head


class ProtoHead(Head):
    """ProtoNet (Snell et al. 2017): minus the squared distance to each class mean.

    Call it as ``head(support, support_labels, query)``, as described at `LFDHead`.

    Parameters
    ----------
    normalize : bool or "length", default=False
        ``"length"`` scales every row to unit length, which suits pretrained features. True
        subtracts the support's mean first.
    temperature : float, default=1.0
        The scores are divided by it.
    learn_temperature : bool, default=False
        Make the temperature's logarithm a parameter.

    Examples
    --------
    >>> import torch
    >>> from centroda.torch import ProtoHead
    >>> support = torch.tensor([[0.0, 0.0], [2.0, 0.0], [4.0, 3.0]])
    >>> ProtoHead()(support, torch.tensor([7, 7, 9]), torch.tensor([[1.0, 1.0]]))
    tensor([[ -1., -13.]])
    """

    def __init__(
        self,
        *,
        normalize: bool | str = False,
        temperature: float = 1.0,
        learn_temperature: bool = False,
    ) -> None:
        super().__init__(temperature, learn_temperature)
        parameters.normalization(normalize)
        self.normalize = normalize

    def _score(self, support: Tensor, members: Tensor, query: Tensor) -> Tensor:
        support, query = normalized(support, query, self.normalize)
        # Centring changes no distance, and keeps a large offset from cancelling in float32.
        support, query = centre(support, query)
        return -squared_distances(query, mean_weights(members).mT @ support)

    def extra_repr(self) -> str:
        return f"normalize={self.normalize!r}"
