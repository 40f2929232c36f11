"""What `keep` asks of each fit beside its scores, and where it goes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from centroda import _parameters as parameters
from centroda._linear.targets import count_outputs
from centroda._validation.blocks import Views
from centroda._validation.rounds import Column, Rounds

OF_MODELS = ("coefficients", "patterns")


class Kept(NamedTuple):
    """The core's Kept: the outputs' names, and the room that the largest fit needs."""

    names: frozenset[str] = frozenset()
    n_classes: int = 0
    n_outputs: int = 0
    n_features: int = 0

    def bytes_of_a_model(self, n_tested: int, n_splits: int) -> int:
        """For so many splits, which test so many rows in all."""
        of_rows = ("probabilities" in self.names) * n_tested * self.n_classes
        of_lines = len(self.names & {*OF_MODELS}) * n_splits * self.n_outputs * self.n_features
        return 8 * (of_rows + of_lines)


def read_keep(keep: Any, views: Views, columns: list[Column]) -> Kept:
    given = (
        () if keep is None else [keep] if isinstance(keep, str) or not np.iterable(keep) else keep
    )
    choices = ("probabilities", *OF_MODELS)
    return Kept(
        frozenset(
            parameters.choice("keep", name, choices, ", or a list of them") for name in given
        ),
        max(len(own.classes) for own in columns),
        max(count_outputs(len(own.classes), own.coding) for own in columns),
        max(map(len, views.subsets), default=views.n_features),
    )


def allocate(kept: Kept, views: Views, n_columns: int, n_splits: int) -> dict[str, NDArray[Any]]:
    """With all four axes of models. A model's coefficients have one test slice."""
    n_slices, n_tests, n_subsets = views.shape
    lines = (n_slices, 1, n_subsets, n_columns, n_splits, kept.n_outputs, kept.n_features)
    rows = (n_slices, n_tests, n_subsets, n_columns, views.n_rows, kept.n_classes)
    return {name: np.zeros(lines if name in OF_MODELS else rows) for name in kept.names}


def take(
    outputs: dict[str, NDArray[Any]],
    at: tuple[slice, ...],
    columns: slice,
    rounds: Rounds,
    flat: dict[str, Any],
) -> None:
    """From what `Scorer.score` gave for the real labels. A row gets the mean of its tests."""
    for name in outputs.keys() & {*OF_MODELS}:
        own = outputs[name][at[0], 0, at[2], columns]
        own[...] = flat[name].reshape(own.shape)
    if "probabilities" not in outputs:
        return
    by_column = np.moveaxis(outputs["probabilities"][(*at, columns)], (3, 4, 1), (0, 1, 4))
    n_rows, *models, n_classes = by_column.shape[1:]
    given = np.moveaxis(flat["probabilities"].reshape(*models, -1, n_classes), 3, 0)
    first = 0
    for own, splits in zip(by_column, rounds.split_of[0], strict=True):
        tests = [rounds.splits[split][1] for split in splits]
        for test in tests:
            rows, places = np.unique(test, return_index=True)
            own[rows] += given[first + places]
            first += len(test)
        counts = np.bincount(np.concatenate([np.unique(test) for test in tests]), minlength=n_rows)
        own /= np.where(counts > 0, counts, np.nan).reshape(-1, 1, 1, 1, 1)
