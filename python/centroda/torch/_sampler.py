"""Episodes drawn from an array of labels."""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Sampler

from centroda import _parameters as parameters

_MOST_CLASSES_NAMED = 20


class EpisodeSampler(Sampler[list[int]]):
    """Seeded episodes, each a list of row numbers: the support first, then the queries.

    It needs the labels alone, so it serves any map-style dataset, as the `batch_sampler` of a
    `DataLoader` with any number of workers. Episode ``sampler[i]`` depends only on the seed and
    on `i`: every pass gives the same episodes, and raising `n_episodes` only adds to them.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        The class of each row of the dataset: integers, with or without gaps, or strings.
        A class with too few rows for an episode is left out with a warning.
    n_way : int, default=5
        The classes of an episode.
    n_shot : int or sequence of n_way ints, default=5
        The support rows of each class.
    n_query : int or sequence of n_way ints, default=15
        The queries of each class.
    n_episodes : int, default=1000
        The sampler's length.
    random_state : int or None, default=0
        The seed. None draws a fresh one, which the attribute of this name then holds.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The classes that are drawn from.
    support_labels, query_labels : Tensor of shape (n_support,) and (n_queries,)
        The labels inside an episode, 0 to ``n_way - 1``. They are the same for every episode,
        and are on the host.

    Examples
    --------
    >>> from centroda.torch import EpisodeSampler
    >>> sampler = EpisodeSampler(list("aaabbbccc"), n_way=2, n_shot=2, n_query=1)
    >>> support_rows, query_rows = sampler.split(sampler[0])
    >>> len(support_rows), sampler.support_labels, sampler.query_labels
    (4, tensor([0, 0, 1, 1]), tensor([0, 1]))
    """

    def __init__(
        self,
        labels: Any,
        n_way: int = 5,
        n_shot: int | Sequence[int] = 5,
        n_query: int | Sequence[int] = 15,
        *,
        n_episodes: int = 1000,
        random_state: int | None = 0,
    ) -> None:
        self.n_way = parameters.count("n_way", n_way, 2)
        self.n_episodes = parameters.count("n_episodes", n_episodes)
        if random_state is None:
            random_state = int(np.random.default_rng().integers(2**63))
        self.random_state = parameters.count("random_state", random_state, 0)
        self._shots = _count_for_each_way("n_shot", n_shot, n_way)
        self._queries = _count_for_each_way("n_query", n_query, n_way)
        self.support_labels = torch.repeat_interleave(torch.from_numpy(self._shots))
        self.query_labels = torch.repeat_interleave(torch.from_numpy(self._queries))

        names, codes, sizes = np.unique(
            _label_array(labels), return_inverse=True, return_counts=True
        )
        usable = _usable_classes(names, sizes, int((self._shots + self._queries).max()), n_way)
        rows_by_class = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
        self.classes = names[usable]
        self._rows_by_class = [rows_by_class[code] for code in np.flatnonzero(usable)]
        self._codes = codes

    def __len__(self) -> int:
        return self.n_episodes

    def __iter__(self) -> Iterator[list[int]]:
        return (self[episode] for episode in range(self.n_episodes))

    def __getitem__(self, episode: int) -> list[int]:
        if not -self.n_episodes <= episode < self.n_episodes:
            raise IndexError(f"There is no episode {episode} among {self.n_episodes}.")
        generator = np.random.default_rng([self.random_state, episode % self.n_episodes])
        classes = generator.choice(len(self.classes), self.n_way, replace=False)
        support: list[int] = []
        query: list[int] = []
        for code, shots, queries in zip(classes, self._shots, self._queries, strict=True):
            rows = generator.choice(self._rows_by_class[code], shots + queries, replace=False)
            support += rows[:shots].tolist()
            query += rows[shots:].tolist()
        return support + query

    def split(self, episode: Any) -> tuple[Any, Any]:
        """Cut one episode's rows, images or features into its support and its queries."""
        n_support, n_queries = len(self.support_labels), len(self.query_labels)
        if len(episode) != n_support + n_queries:
            raise ValueError(
                f"An episode has {n_support + n_queries} rows, but {len(episode)} were given. "
                "Of a batch (images, labels), pass one part."
            )
        return episode[:n_support], episode[n_support:]

    def _check_dataset(self, dataset: Any) -> None:
        if len(dataset) != len(self._codes):
            raise ValueError(
                f"The dataset has {len(dataset)} rows, but the sampler was given "
                f"{len(self._codes)} labels. Build the sampler from this dataset's labels."
            )

    def _fingerprint(self) -> str:
        """Equal for two samplers exactly when the shorter one's episodes begin the longer's."""
        recipe = self.random_state, self._shots.tolist(), self._queries.tolist()
        labels = self._codes.astype("<i8").tobytes()
        return hashlib.sha256(repr(recipe).encode() + labels).hexdigest()


def _count_for_each_way(name: str, counts: Any, n_way: int) -> np.ndarray:
    if np.ndim(counts) == 0:
        counts = n_way * [counts]
    if len(counts) != n_way:
        raise ValueError(f"{name} has {len(counts)} counts. Pass one, or n_way={n_way} of them.")
    return np.array([parameters.count(name, count) for count in counts])


def _label_array(labels: Any) -> np.ndarray:
    array = np.asarray(labels.cpu() if isinstance(labels, Tensor) else labels)
    if array.ndim != 1:
        raise ValueError(f"labels has shape {array.shape}. Pass one label for each row, in 1-D.")
    if array.dtype.kind == "f" and not (np.isfinite(array) & (array == np.round(array))).all():
        raise ValueError("labels holds NaN or fractions. Pass a class for each row.")
    if array.dtype.kind == "O" and len({isinstance(label, str) for label in array}) > 1:
        raise ValueError("labels mixes text with missing values or numbers. Pass one kind.")
    return array


def _usable_classes(names: np.ndarray, sizes: np.ndarray, needed: int, n_way: int) -> np.ndarray:
    usable = sizes >= needed
    if usable.sum() < n_way:
        raise ValueError(
            f"Only {usable.sum()} of the {len(names)} classes have the {needed} rows that an "
            f"episode takes, and n_way={n_way}. Lower n_way, n_shot or n_query."
        )
    small = names[~usable].tolist()
    if small:
        listed = ", ".join(map(repr, small[:_MOST_CLASSES_NAMED]))
        if len(small) > _MOST_CLASSES_NAMED:
            listed += f" and {len(small) - _MOST_CLASSES_NAMED} more"
        warnings.warn(
            f"Classes with fewer than the {needed} rows that an episode takes are left out: "
            f"{listed}. Lower n_shot or n_query to include them.",
            stacklevel=3,
        )
    return usable
