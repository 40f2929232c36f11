"""Running a call's rounds on its blocks, and gathering the results."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from centroda._execution import Execution, spread
from centroda._validation import flags, kept
from centroda._validation.blocks import Views
from centroda._validation.result import trained_axes
from centroda._validation.rounds import Schedule
from centroda._validation.scorers import Scorer


class Study:
    """The arrays have four axes of models: slices, test slices, subsets and columns.

    `scores` by split, and `null` with the mean of each permutation, first have one of scorers.
    """

    def __init__(self, scorer: Scorer, views: Views, schedule: Schedule, keep: kept.Kept) -> None:
        self._scorer, self._views, self._schedule, self._keep = scorer, views, schedule, keep
        columns = {"column": schedule.n_columns} if schedule.has_columns else {}
        self._named_axes = views.axes | columns
        self.axes = self._named_axes or {"model": 1}
        models = (len(scorer.names), *views.shape, schedule.n_columns)
        self.scores = np.empty((*models, schedule.n_splits))
        self.null = np.empty((*models, schedule.n_permutations))
        self.outputs = kept.allocate(keep, views, schedule.n_columns, schedule.n_splits)
        self._flags = np.zeros(self.scores[0, :, :1].shape, np.uint8)
        self._causes: dict[str, str] = {}

    def run(self, settings: Execution) -> None:
        scorer, are_real = self._scorer, True
        for place, flat in spread(scorer.score, self._pieces(settings), scorer.estimator.n_jobs):
            at, columns, permutations, rounds = place
            if are_real and permutations is not None:  # before the long wait
                flags.refuse_total_failure(self.scores, self._flags, self._causes)
            are_real = permutations is None
            for name in ("failure", "refusal"):
                if flat.get(name):
                    self._causes.setdefault(name, flat[name])
            _, n_slices, n_tests, n_subsets = self.scores[(slice(None), *at)].shape[:4]
            fits = (n_slices, n_subsets, *rounds.split_of.shape)
            scores = np.moveaxis(flat["scores"].reshape(*fits, n_tests, -1), (-1, -2), (0, 2))
            if are_real:
                self.scores[(slice(None), *at, columns)] = scores[..., 0, :, :]
                self._flags[at[0], 0, at[2], columns] = flat["flags"].reshape(fits)[:, :, 0]
                kept.take(self.outputs, at, columns, rounds, flat)
            else:
                means = scores.mean(axis=-1).swapaxes(-1, -2)
                self.null[(slice(None), *at, columns, permutations)] = means
        flags.refuse_total_failure(self.scores, self._flags, self._causes)
        of_fits = trained_axes(self._named_axes) | {"split": self._schedule.n_splits}
        flags.warn_of_fits(self._flags, of_fits, scorer.estimator)
        flags.warn_of_undefined_scores(self.scores, self.null, self._flags, self._causes)

    def _pieces(self, settings: Execution) -> Iterator[tuple[Any, tuple[Any, ...], Execution]]:
        """Each with its place, and its stretch of the progress bar."""
        views, schedule = self._views, self._schedule
        for_rounds, settings = settings.set_aside()
        for_slices, settings = settings.set_aside()
        if self._keep.names:
            settings = settings.set_aside()[1]
        total = float(np.prod(views.shape)) * schedule.n_columns * (1 + schedule.n_permutations)
        done, of_a_model = 0.0, self._keep.bytes_of_a_model(views.n_rows, schedule.n_splits)
        chunks = schedule.chunks(for_rounds, len(self._scorer.names), of_a_model)
        for columns, permutations, rounds in chunks:
            keep = self._keep if permutations is None else kept.Kept()
            n_tested = sum(rounds.test_sizes()) if keep.names else 0
            # Python copies what the core gives once more.
            model_bytes = 2 * keep.bytes_of_a_model(n_tested, rounds.split_of.size)
            for at, block in views.blocks(for_slices, effective_n_jobs(None), model_bytes):
                before, done = done, done + np.prod(block.shape) * len(rounds.labels) / total
                place = at, columns, permutations, rounds
                yield place, (block, rounds, keep), settings.part(before, done)
