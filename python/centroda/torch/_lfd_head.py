"""The head of LFD-ProtoNet."""

import math

import torch
from torch import Tensor

from centroda import _parameters as parameters

from ._geometry import centre, mean_weights, normalized, positive_or_one
from ._head import Head
from ._linalg import eigh, qr, solve
from ._scatter import Scatter

_FEWEST_FEATURES_LEFT_UNSCALED = 30


class LFDHead(Head):
    """LFD-ProtoNet: the nearest class mean, in the metric that LFDA fits to the support set.

    Call it as ``head(support, support_labels, query, n_way=None)``, with shapes
    (n_support, n_features), (n_support,) and (n_queries, n_features), each with or without a
    leading batch of episodes. It returns logits of shape (n_queries, n_classes), whose columns
    follow the sorted labels: minus the squared distances, up to a constant for each query.
    Given `n_way`, the labels are 0 to ``n_way - 1`` and the head does not wait for a device to
    read them: one out of range is an error on the host, and gives NaN logits on a device.

    Parameters
    ----------
    n_components : int, optional
        Keep only the leading directions; no gradient flows through their choice. By default
        all are kept, which takes one n_support x n_support solve and no eigenvectors.
    n_neighbors : int, default=7
        The classmate whose distance is a row's local scale.
    affinity : {"local", "uniform"} or float, default="local"
        ``"uniform"`` is Fisher's analysis, which makes this FDA-ProtoNet. A number γ gives
        exp(−γ d²).
    shrinkage : float or "auto", default=0.5
        Pulls the metric towards the Euclidean one. Below about 0.001, pass float64 rows.
        ``"auto"`` chooses it from each episode's numbers of rows, classes and features.
    prototypes : {"mean", "local"}, default="mean"
        ``"local"`` gives each query its own class means, weighted towards the support rows
        near it. It helps when a class has several modes.
    standardize : bool or "auto", default=False
        Divide each feature by its standard deviation over the support; with ``"auto"``, only
        when a few features hold the variance.
    normalize : bool or "length", default=False
        ``"length"`` scales every row to unit length, which suits pretrained features. True
        subtracts the support's mean first.
    temperature : float, default=1.0
        The scores are divided by it.
    learn_temperature : bool, default=False
        Make the temperature's logarithm a parameter. Use it when training through the head.

    Notes
    -----
    The scores are those of `LFDProtoClassifier`, except under ``standardize="auto"``, where the
    head scales all features or none. A head does not calibrate its temperature. With one shot it
    is ProtoNet. FDA-ProtoNet needs no `n_components`, since the directions past the first
    ``n_classes - 1`` add the same amount to every class.

    All heads compute in float32 or wider, with autocast off. While PyTorch is allowed TF32 or
    bfloat16 for float32 products, they compute in float64, which is slower, and still return
    float32. With `n_components`, the head waits for the device.

    Examples
    --------
    >>> import torch
    >>> from centroda.torch import LFDHead
    >>> support = torch.tensor([[-4.0, 0.0], [2.0, 0.0], [-2.0, 1.0], [4.0, 1.0]])
    >>> query = torch.tensor([[3.0, 0.0], [-3.0, 1.0]])
    >>> LFDHead(shrinkage=0.01)(support, torch.tensor([0, 0, 1, 1]), query).argmax(-1)
    tensor([0, 1])
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 7,
        affinity: str | float = "local",
        shrinkage: float | str = 0.5,
        prototypes: str = "mean",
        standardize: bool | str = False,
        normalize: bool | str = False,
        temperature: float = 1.0,
        learn_temperature: bool = False,
    ) -> None:
        super().__init__(temperature, learn_temperature)
        if n_components is not None:
            parameters.count("n_components", n_components, otherwise=" or None")
        if isinstance(affinity, str):
            parameters.choice("affinity", affinity, ("local", "uniform"), " or a number")
        else:
            parameters.number("affinity", affinity, allow_zero=True)
        if isinstance(shrinkage, str):
            parameters.choice("shrinkage", shrinkage, ("auto",), " or a number")
        else:
            shrinkage = parameters.number("shrinkage", shrinkage, allow_zero=True)
        parameters.choice("prototypes", prototypes, ("mean", "local"))
        parameters.standardization(standardize)
        parameters.normalization(normalize)
        # Kept as given, since a checkpoint recognises its head by their text.
        self.n_components = n_components
        self.n_neighbors = parameters.count("n_neighbors", n_neighbors)
        self.affinity = affinity
        self.shrinkage = shrinkage
        self.prototypes = prototypes
        self.standardize = standardize
        self.normalize = normalize

    def _score(self, support: Tensor, members: Tensor, query: Tensor) -> Tensor:
        if self.standardize:
            scales = _feature_scales(support, only_if_dominated=self.standardize == "auto")
            if self.normalize != "length":  # which measures from the origin
                support, query = centre(support, query)
            support, query = support / scales, query / scales
        support, query = normalized(support, query, self.normalize)
        support, query = centre(support, query)
        scatter = Scatter(support, members, self.affinity, self.n_neighbors, self.shrinkage)

        # A prototype is p = Xᵀw, and −‖q − p‖² = 2⟨q, p⟩ − ⟨p, p⟩ up to a constant for each query.
        if self.prototypes == "mean":
            weights = mean_weights(members)
            if self.shrinkage == "auto" and self.normalize == "length":
                # With one row a class, the prototypes are shrunk instead, as in the classifier.
                one_shot = members.sum(-2, keepdim=True).amax(-1, keepdim=True) <= 1
                weights = torch.where(one_shot, weights / 2, weights)
            cross, inner = self._inner_products(scatter, support, query, weights)
            return 2 * cross - inner.diagonal(dim1=-2, dim2=-1).unsqueeze(-2)
        every_row = scatter.identity.expand_as(scatter.gram)
        cross, inner = self._inner_products(scatter, support, query, every_row)
        weights = _local_weights(scatter, members, query @ support.mT)
        return (weights * (2 * cross - weights @ (inner * scatter.same_class))) @ members

    def _inner_products(
        self, scatter: Scatter, support: Tensor, query: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        """⟨q, p⟩ and ⟨p, p'⟩ in the fitted metric, for the points p = Xᵀw of `weights`' columns."""
        if self.n_components is None:
            # B⁻¹Xᵀ = Xᵀ(I + L_w G / ρ)⁻¹.
            system = scatter.identity + scatter.within() @ scatter.gram
            dual = solve(system, weights)
            return query @ (dual.mT @ support).mT, weights.mT @ (scatter.gram @ dual)
        basis = _leading_directions(scatter, support, self.n_components)
        points = weights.mT @ (support @ basis)
        return query @ basis @ points.mT, points @ points.mT

    def extra_repr(self) -> str:
        options = "n_components n_neighbors affinity shrinkage prototypes standardize normalize"
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in options.split())


def _feature_scales(support: Tensor, only_if_dominated: bool) -> Tensor:
    variances, means = torch.var_mean(support, -2, correction=0, keepdim=True)
    scaled = variances > (4 * torch.finfo(support.dtype).eps * means).square()
    if only_if_dominated:
        shares = variances / positive_or_one(variances.sum(-1, keepdim=True))
        scaled &= _FEWEST_FEATURES_LEFT_UNSCALED * shares.square().sum(-1, keepdim=True) > 1
    return torch.where(scaled, variances, 1.0).sqrt()


@torch.no_grad()
def _leading_directions(scatter: Scatter, support: Tensor, n_components: int) -> Tensor:
    """Solve S_b v = λ B v with vᵀBv = 1 in the span of the rows; a column for each direction.

    The gradient of an eigenvector is infinite at a repeated eigenvalue, so there is none.
    """
    n_features = support.shape[-1]
    if n_components > n_features:
        raise ValueError(
            f"n_components={n_components} is more than the {n_features} features of support. "
            f"Pass at most {n_features}, or None to keep them all."
        )
    span, coordinates = qr(support.mT)
    spreads, axes = eigh(coordinates @ scatter.within() @ coordinates.mT)
    # B^(−1/2) from S_w's spectrum, which rounding cannot make indefinite as it can Cholesky's B.
    whitening = axes * (1 + spreads.clamp_min(0)).rsqrt().unsqueeze(-2)
    whitened = whitening.mT @ coordinates
    _, vectors = eigh(whitened @ scatter.between() @ whitened.mT)
    return span @ (whitening @ vectors[..., -n_components:])


def _local_weights(scatter: Scatter, members: Tensor, products: Tensor) -> Tensor:
    """softmax(−d²/b) from each query over each class's support rows: (n_queries, n_support)."""
    pairs = scatter.same_class - scatter.identity
    n_pairs = pairs.sum((-2, -1), keepdim=True).clamp_min(1)
    typical = (pairs * scatter.distances).sum((-2, -1), keepdim=True) / n_pairs
    bandwidth = positive_or_one(0.5 * torch.maximum(typical, 0.05 * scatter.mean_length))
    closeness = (2 * products - scatter.gram.diagonal(dim1=-2, dim2=-1).unsqueeze(-2)) / bandwidth

    labels = members.argmax(-1).unsqueeze(-2).expand_as(closeness)
    peaks = closeness.new_full((*closeness.shape[:-1], members.shape[-1]), -math.inf)
    peaks = peaks.scatter_reduce(-1, labels, closeness.detach(), "amax")
    weights = (closeness - peaks.gather(-1, labels)).exp()
    return weights / (weights @ scatter.same_class)
