"""Accuracy over episodes, with intervals and paired comparisons."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from scipy import stats
from sklearn.base import BaseEstimator, clone
from torch import Tensor, nn
from tqdm.auto import tqdm

from ._devices import Device, moved, place
from ._extractor import FeatureExtractor
from ._forward import evaluating
from ._inputs import Inputs
from ._sampler import EpisodeSampler

Classifier: TypeAlias = nn.Module | BaseEstimator
Backbone = nn.Module | FeatureExtractor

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
    heads: Classifier | Mapping[str, Classifier],
    dataset: Any,
    sampler: EpisodeSampler,
    *,
    backbone: Backbone | Mapping[str, Backbone] | None = None,
    batch_size: int = 256,
    device: Device = None,
    autocast: torch.dtype | None = None,
    num_workers: int = 0,
    verbose: bool = False,
) -> Evaluation:
    """Score heads and scikit-learn classifiers on the same episodes.

    A backbone embeds each row that the episodes use once, in evaluation mode, however many
    episodes and heads there are.

    Parameters
    ----------
    heads : Module, scikit-learn classifier, or dict of str to either
        A module is called as ``head(support, support_labels, query, n_way=n_way)`` on batches of
        episodes. A classifier is cloned and fitted to each episode's support.
    dataset : map-style dataset, array or tensor of n_rows items
        An item is an input, a tuple that begins with one, or a dict of the backbone's keyword
        arguments. Labels in it are ignored: the sampler has them.
    sampler : EpisodeSampler
        The episodes, built from this dataset's labels.
    backbone : Module, FeatureExtractor, or dict of str to either, optional
        One network for all heads, or one for each name in `heads`. Without it the dataset's
        items are the features, flattened. A `FeatureExtractor` takes raw texts or images, and
        runs with its own settings.
    batch_size : int, default=256
        The inputs of one forward pass of the backbone.
    device : torch.device or str, optional
        The modules are moved there. By default no backbone is moved, and the heads run where
        the first one is; without one, where a tensor of features is.
    autocast : {torch.bfloat16, torch.float16}, optional
        Run the backbone in mixed precision.
    num_workers : int, default=0
        The processes that load inputs.
    verbose : bool, default=False
        Show progress bars while embedding and while fitting classifiers.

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
    for name, head in named.items():
        if not isinstance(head, nn.Module) and not all(
            hasattr(head, m) for m in ("fit", "predict")
        ):
            raise TypeError(
                f"{name!r} is a {type(head).__name__}. Pass a torch.nn.Module, or a scikit-learn "
                "classifier with fit and predict."
            )
    sampler._check_dataset(Inputs(dataset))
    extractors = {
        network: network
        if isinstance(network, FeatureExtractor)
        else FeatureExtractor(
            network,
            batch_size=batch_size,
            device=device,
            autocast=autocast,
            num_workers=num_workers,
            verbose=verbose,
        )
        for network in backbones.values()
    }
    drawn = np.array(list(sampler))
    used_rows, places = np.unique(drawn, return_inverse=True)
    episodes = places.reshape(drawn.shape)
    features = {
        network: extractor._embed(dataset, used_rows.tolist(), labels=sampler._codes)
        for network, extractor in extractors.items()
    }

    modules = [head for head in named.values() if isinstance(head, nn.Module)]
    if device is None:
        device = place(None, *(extractor.backbone for extractor in extractors.values()), *modules)
    device = place(device, *modules)
    per_episode = {}
    for name, head in named.items():
        rows = features[backbones[name]]
        if isinstance(head, nn.Module):
            per_episode[name] = _head_accuracies(head, moved(rows, device), episodes, sampler)
        else:
            shown = tqdm(episodes, str(name), unit="episode", disable=not verbose)
            per_episode[name] = _classifier_accuracies(head, rows.numpy(), shown, sampler)
    return Evaluation(per_episode)


class _Flatten(nn.Module):
    def forward(self, rows: Tensor) -> Tensor:
        return rows.reshape(len(rows), -1)


def _classifier_accuracies(
    classifier: Any, features: np.ndarray, episodes: Iterable[np.ndarray], sampler: EpisodeSampler
) -> np.ndarray:
    support_labels, query_labels = sampler.support_labels.numpy(), sampler.query_labels.numpy()
    accuracies = []
    for rows in episodes:
        support, query = sampler.split(features[rows])
        predicted = clone(classifier).fit(support, support_labels.copy()).predict(query)
        accuracies.append(np.mean(np.ravel(predicted) == query_labels))
    return np.array(accuracies)


def _head_accuracies(
    head: nn.Module, features: Tensor, episodes: np.ndarray, sampler: EpisodeSampler
) -> np.ndarray:
    support_labels = sampler.support_labels.to(features.device)
    query_labels = sampler.query_labels.to(features.device)
    n_support = len(support_labels)
    entries = episodes.shape[1] * max(features.shape[1], n_support)
    correct = []
    with evaluating(head):
        places = torch.as_tensor(episodes, device=features.device)
        for batch in places.split(max(1, _ENTRIES_IN_A_BATCH // entries)):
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
