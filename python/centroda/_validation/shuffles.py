"""How a permutation test shuffles the labels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import gammaln

from centroda import _parameters as parameters
from centroda._linear.splits import group_numbers

# A shuffle that changes under this share of the labels that a free one would leaves most of any
# effect in the permuted scores.
_LEAST_CHANGE = 0.25
# Swapping two classes changes no score, so with so few orders no p-value is sure to reach 0.05.
_FEW_ORDERS = 40


class Shuffles:
    def __init__(self, permute: Any, groups: Any, n_rows: int, random_state: Any) -> None:
        self.are_of_groups = parameters.choice("permute", permute, ("rows", "groups")) == "groups"
        if self.are_of_groups and groups is None:
            raise ValueError("permute='groups' needs groups, with the group of each row.")
        numbers = group_numbers(groups, n_rows)
        self._places = np.zeros(n_rows, np.int32) if numbers is None else numbers
        ends = np.cumsum(np.bincount(self._places))
        by_group = np.argsort(self._places, kind="stable")
        self._members, self._last_rows = np.split(by_group, ends[:-1]), by_group[ends - 1]
        self._random = random_state
        if not isinstance(random_state, np.random.RandomState | np.random.Generator):
            self._random = np.random.RandomState(parameters.seed(random_state))

    def draw(self) -> NDArray[np.intp]:
        """The row whose label each row takes. Rows are drawn as permutation_test_score does."""
        if self.are_of_groups:
            return self._random.permutation(self._last_rows)[self._places]
        order = np.empty(len(self._places), np.intp)
        for rows in self._members:
            order[rows] = self._random.permutation(rows)
        return order

    def fault(self, labels: NDArray[np.int32]) -> str | None:
        """Why the shuffles can hardly change these labels, if that is so."""
        blocks = self._places  # within which the labels move
        if self.are_of_groups:
            if (mixed := np.flatnonzero(labels != labels[self._last_rows][blocks])).size:
                raise ValueError(
                    f"permute='groups' needs one label for each group, but the group of row "
                    f"{mixed[0]} has several. Pass permute='rows' to shuffle within the groups."
                )
            labels, blocks = labels[self._last_rows], np.zeros(len(self._last_rows), np.int32)
        counts = sparse.csr_array((np.ones(len(labels)), (blocks, labels)))
        sizes, shares = counts.sum(axis=1), counts.sum(axis=0) / len(labels)
        changed = 1 - (counts.power(2).sum(axis=1) / sizes).sum() / len(labels)
        if counts.nnz == len(sizes):
            return (
                "Each group has one label{}, so permuting within groups changes nothing and the "
                "p-values say nothing. Pass permute='groups' to shuffle the groups' labels."
            )
        if changed < _LEAST_CHANGE * (1 - shares @ shares):
            return (
                f"Most groups have nearly one label{{}}, so permuting within groups changes only "
                f"{changed:.0%} of the labels, and the p-values will be too large. Give each group "
                "one label, and pass permute='groups'."
            )
        log_orders = gammaln(sizes + 1).sum() - gammaln(counts.data + 1).sum()
        if log_orders < np.log(_FEW_ORDERS + 0.5):
            return (
                f"The labels{{}} can be shuffled in only {np.exp(log_orders):.0f} ways, so no "
                f"p-value can be small. The test needs more "
                + ("groups." if self.are_of_groups else "rows.")
            )
        return None
