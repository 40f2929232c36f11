"""What all heads share: shapes, labels, precision and the temperature."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from centroda import _parameters as parameters


class Head(nn.Module):
    """A classifier that is fitted to a support set inside its forward pass."""

    def __init__(self, temperature: float, learn_temperature: bool) -> None:
        super().__init__()
        self._initial_temperature = parameters.number("temperature", temperature, allow_zero=False)
        self.log_temperature = (
            nn.Parameter(torch.tensor(math.log(temperature))) if learn_temperature else None
        )

    @property
    def temperature(self) -> float:
        """The number that the scores are divided by at present."""
        if self.log_temperature is None:
            return self._initial_temperature
        return math.exp(self.log_temperature.item())

    def forward(
        self, support: Tensor, support_labels: Any, query: Tensor, *, n_way: int | None = None
    ) -> Tensor:
        """Score the queries of one episode, or of a batch of episodes.

        Parameters
        ----------
        support : Tensor of shape ([n_episodes,] n_support, n_features)
            The labelled rows. Classes may have different numbers of rows, in any order.
        support_labels : integer Tensor of shape ([n_episodes,] n_support)
            Their labels. A single row of labels serves every episode of a batch.
        query : Tensor of shape ([n_episodes,] n_queries, n_features)
            The rows to classify.
        n_way : int, optional
            Declares that the labels are 0 to ``n_way - 1``, so that they are not read back
            from a device. One out of range is an error if the labels are on the host, and
            otherwise makes its episode's logits NaN. A class with no support row gets a logit of
            minus infinity.

        Returns
        -------
        Tensor of shape ([n_episodes,] n_queries, n_classes)
            Logits, on the input's device, in float32 or wider. The columns follow each
            episode's sorted labels.
        """
        _check_features(support, query)
        labels = _checked_labels(support_labels, support)
        dtype = torch.promote_types(torch.promote_types(support.dtype, query.dtype), torch.float32)
        is_rounded = support.device.type != "mps" and _products_are_rounded()  # MPS has no TF32
        working = torch.float64 if is_rounded else dtype
        with _without_autocast(support.device):
            members = _one_hot(labels, n_way).to(support.device, working)
            members = members.expand(*support.shape[:-1], -1)
            scores = self._score(support.to(working), members, query.to(working)).to(dtype)
            if self.log_temperature is None:
                logits = scores / self._initial_temperature
            else:
                logits = scores / self.log_temperature.to(dtype).exp()
            logits = logits.masked_fill(members.sum(-2, keepdim=True) == 0, -math.inf)
            if labels.device.type == "cpu":
                return logits
            has_stray_label = (members.sum(-1, keepdim=True) == 0).any(-2, keepdim=True)
            return logits.masked_fill(has_stray_label, math.nan)

    def _score(self, support: Tensor, members: Tensor, query: Tensor) -> Tensor:
        """Logits at temperature 1. `members` is one-hot, ([n_episodes,] n_support, n_classes)."""
        raise NotImplementedError


def _products_are_rounded() -> bool:
    """Whether PyTorch may round float32 matrix products to TF32 or bfloat16.

    A head's solve cannot bear that, so it then works in float64. Turning the setting off instead
    would reach other threads, and would miss the backward pass.
    """
    try:
        return torch.get_float32_matmul_precision() != "highest"
    except RuntimeError:  # raised once a backend has a precision of its own
        return True


# torch.compile cannot trace that query. This is all that torch.compiler.assume_constant_result
# does, without the seconds that importing the compiler takes.
vars(_products_are_rounded)["_dynamo_marked_constant"] = True


def _without_autocast(device: torch.device) -> AbstractContextManager[Any]:
    if torch.amp.is_autocast_available(device.type):
        return torch.autocast(device.type, enabled=False)
    return nullcontext()


def _check_features(support: Tensor, query: Tensor) -> None:
    if not isinstance(support, Tensor) or not isinstance(query, Tensor):
        raise TypeError(
            f"support is a {type(support).__name__} and query a {type(query).__name__}. "
            "Pass tensors; torch.as_tensor converts an array."
        )
    if (
        support.ndim not in (2, 3)
        or query.ndim != support.ndim
        or query.shape[:-2] != support.shape[:-2]
        or query.shape[-1] != support.shape[-1]
    ):
        raise ValueError(
            f"support has shape {tuple(support.shape)} and query {tuple(query.shape)}. Pass both "
            "as (rows, features) or both as (episodes, rows, features), with the same features "
            "and episodes. Images go through a backbone first."
        )
    if 0 in support.shape:
        raise ValueError(f"support is empty, with shape {tuple(support.shape)}. Pass some rows.")


def _checked_labels(support_labels: Any, support: Tensor) -> Tensor:
    if hasattr(support_labels, "__array__") and not isinstance(support_labels, Tensor):
        support_labels = np.array(support_labels)  # PyTorch would read a series by its index
        if support_labels.dtype.kind not in "biu":
            raise TypeError(f"support_labels has type {support_labels.dtype}. Pass integer labels.")
    is_tensor = isinstance(support_labels, Tensor)
    labels = support_labels if is_tensor else torch.tensor(support_labels, device="cpu")
    if labels.is_floating_point():
        raise TypeError(f"support_labels has type {labels.dtype}. Pass integer labels.")
    if labels.shape not in (support.shape[:-1], support.shape[-2:-1]):
        raise ValueError(
            f"support_labels has shape {tuple(labels.shape)} and support {tuple(support.shape)}. "
            "Pass one label for each support row."
        )
    return labels.long()


def _one_hot(labels: Tensor, n_way: int | None) -> Tensor:
    if n_way is None:
        labels, n_way = _rank_labels(labels)
    n_way = parameters.count("n_way", n_way)
    if labels.device.type != "cpu":
        # An index out of range would fail an assertion there, which ends the CUDA context.
        return labels.unsqueeze(-1) == torch.arange(n_way, device=labels.device)
    try:
        members = labels.new_zeros((*labels.shape, n_way), dtype=torch.bool)
        return members.scatter(-1, labels.unsqueeze(-1), True)
    except RuntimeError as error:
        raise ValueError(
            f"With n_way={n_way} the labels must be 0 to {n_way - 1}, but they run from "
            f"{int(labels.min())} to {int(labels.max())}. Leave n_way out to use any labels."
        ) from error


def _rank_labels(labels: Tensor) -> tuple[Tensor, int]:
    """Replace each label by its place among the distinct labels of its episode."""
    ordered, order = labels.sort(-1)
    ranks = (ordered.diff(prepend=ordered[..., :1]) != 0).cumsum(-1)
    fewest, most = (int(rank) + 1 for rank in ranks[..., -1].aminmax())
    if fewest != most:
        raise ValueError(
            f"The episodes of this batch have from {fewest} to {most} classes. Batch episodes "
            "with equally many, or number the labels from 0 and pass n_way."
        )
    return ranks.scatter(-1, order, ranks), most
