"""Accuracy over episodes, with intervals and paired comparisons."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import stats
from torch import Tensor, nn
from torch.utils.data import Subset

from ._forward import Device, embed_all, evaluating, place
from ._inputs import Inputs
from ._sampler import EpisodeSampler

# Episodes are scored in batches whose largest tensors have about this many entries.
_ENTRIES_IN_A_BATCH = 2**22


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` returns. Printed, it is a table in points, with gains over the first head.

    Attributes
    ----------
    per_episode : dict of str to ndarray of shape (n_episodes,)
        For each head, the share of each episode's queries that it got right.

    Examples
    --------
    >>> import numpy as np
    >>> from centroda.torch import Evaluation
    >>> result = Evaluation({"a": np.array([0.5, 0.7, 0.9]), "b": np.array([0.6, 0.8, 1.0])})
    >>> print(result)
    head        accuracy     gain over a
    a      70.00 ± 49.68
    b      80.00 ± 49.68   +10.00 ± 0.00
    """

    per_episode: dict[str, np.ndarray]

    def accuracy(self, head: str | None = None) -> tuple[float, float]:
        """Return a head's mean accuracy and the half-width of its 95% interval.

        The name may be left out when there is one head.
        """
        return _mean_and_half_width(self._episodes(head))

    def gain(self, head: str, baseline: str) -> tuple[float, float]:
        """Return the mean of `head` minus `baseline`, and the half-width of its 95% interval.

        The difference is taken episode by episode, so an episode's difficulty cancels.
        """
        return _mean_and_half_width(self._episodes(head) - self._episodes(baseline))

    def _episodes(self, head: str | None) -> np.ndarray:
        if head is None and len(self.per_episode) == 1:
            (head,) = self.per_episode
        if head not in self.per_episode:
            raise ValueError(f"head={head!r} is unknown. Pass one of {list(self.per_episode)}.")
        return self.per_episode[head]

    def __str__(self) -> str:
        first, *others = self.per_episode
        rows = [("head", "accuracy", f"gain over {first}" if others else "")]
        for head in self.per_episode:
            accuracy = "{:.2f} ± {:.2f}".format(*100 * np.array(self.accuracy(head)))
            gain = "{:+.2f} ± {:.2f}".format(*100 * np.array(self.gain(head, first)))
            rows.append((head, accuracy, "" if head == first else gain))
        width = max(len(row[0]) for row in rows)
        gain_width = max(len(row[2]) for row in rows)
        return "\n".join(f"{a:<{width}} {b:>15}   {c:>{gain_width}}".rstrip() for a, b, c in rows)


def evaluate(
    heads: nn.Module | Mapping[str, nn.Module],
    dataset: Any,
    sampler: EpisodeSampler,
    *,
    backbone: nn.Module | Mapping[str, nn.Module] | None = None,
    batch_size: int = 256,
    device: Device = None,
    autocast: torch.dtype | None = None,
    num_workers: int = 0,
    verbose: bool = False,
) -> Evaluation:
    """Score one or more heads on the same episodes.

    A backbone embeds each row that the episodes use once, in evaluation mode, however many
    episodes and heads there are.

    Parameters
    ----------
    heads : Module or dict of str to Module
        Each is called as ``head(support, support_labels, query, n_way=n_way)`` on batches of
        episodes.
    dataset : map-style dataset, array or tensor of n_rows items
        An item is an input, a tuple that begins with one, or a dict of the backbone's keyword
        arguments. Labels in it are ignored: the sampler has them.
    sampler : EpisodeSampler
        The episodes, built from this dataset's labels.
    backbone : Module or dict of str to Module, optional
        One network for all heads, or one for each name in `heads`. Without it the dataset's
        items are the features, flattened.
    batch_size : int, default=256
        The inputs of one forward pass of the backbone.
    device : torch.device or str, optional
        The modules are moved there. By default everything runs where the backbone is; without
        one, where a tensor of features is.
    autocast : {torch.bfloat16, torch.float16}, optional
        Run the backbone in mixed precision.
    num_workers : int, default=0
        The processes that load inputs.
    verbose : bool, default=False
        Show a progress bar while embedding.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from centroda.torch import EpisodeSampler, LFDHead, ProtoHead, evaluate
    >>> X, y = load_digits(return_X_y=True)
    >>> sampler = EpisodeSampler(y, n_way=5, n_shot=10, n_episodes=100)
    >>> result = evaluate({"ProtoNet": ProtoHead(), "LFD": LFDHead()}, X, sampler)
    >>> gain, half_width = result.gain("LFD", "ProtoNet")
    >>> gain > half_width
    True
    """
    named = dict(heads) if isinstance(heads, Mapping | nn.ModuleDict) else {"head": heads}
    if backbone is None:
        backbone = _Flatten()
        if device is None and isinstance(dataset, Tensor):
            device = dataset.device
    backbones = backbone if isinstance(backbone, Mapping) else dict.fromkeys(named, backbone)
    if not named or backbones.keys() != named.keys():
        raise ValueError(
            f"The heads are {list(named)} and the backbones {list(backbones)}. Pass at least one "
            "head, and either one backbone or one under each head's name."
        )
    inputs = Inputs(dataset)
    sampler._check_dataset(inputs)
    device = place(device, *backbones.values(), *named.values())

    drawn = np.array(list(sampler))
    used_rows, places = np.unique(drawn, return_inverse=True)
    episodes = torch.as_tensor(places.reshape(drawn.shape), device=device)
    features = {
        network: embed_all(
            network,
            Subset(inputs, used_rows.tolist()),
            device,
            batch_size=batch_size,
            autocast=autocast,
            num_workers=num_workers,
            verbose=verbose,
        ).to(device)
        for network in dict.fromkeys(backbones.values())
    }
    return Evaluation(
        {
            name: _accuracies(head, features[backbones[name]], episodes, sampler)
            for name, head in named.items()
        }
    )


class _Flatten(nn.Module):
    def forward(self, rows: Tensor) -> Tensor:
        return rows.reshape(len(rows), -1)


def _accuracies(
    head: nn.Module, features: Tensor, episodes: Tensor, sampler: EpisodeSampler
) -> np.ndarray:
    support_labels = sampler.support_labels.to(features.device)
    query_labels = sampler.query_labels.to(features.device)
    n_support = len(support_labels)
    entries = episodes.shape[1] * max(features.shape[1], n_support)
    correct = []
    with evaluating(head):
        for batch in episodes.split(max(1, _ENTRIES_IN_A_BATCH // entries)):
            support, query = features[batch[:, :n_support]], features[batch[:, n_support:]]
            logits = head(support, support_labels, query, n_way=sampler.n_way)
            correct.append((logits.argmax(-1) == query_labels).sum(-1))
    return torch.cat(correct).cpu().numpy() / len(query_labels)


def _mean_and_half_width(values: np.ndarray) -> tuple[float, float]:
    """Student's 95% interval for the mean. One value says nothing about the spread."""
    if len(values) == 1:
        return float(values[0]), math.inf
    error = values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean()), float(stats.t.ppf(0.975, len(values) - 1) * error)
