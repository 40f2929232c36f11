"""A fitted estimator with its gate, and how each of the two follows the rows."""

from __future__ import annotations

import copy
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from centroda._execution import Execution, quiet_execution
from centroda._few_shot.batches import Batch, place_to_drop
from centroda._few_shot.class_centres import Frame, find_centres, find_frame, in_unit_of
from centroda._few_shot.class_totals import NO_TOTALS
from centroda._few_shot.fitting import read_shrinkage
from centroda._few_shot.held_out import Split, measure, only, together
from centroda._few_shot.incremental import IncrementalProtoClassifier
from centroda._few_shot.kept_rows import KeptRows, Rest
from centroda._few_shot.novelty import DISTANCE, Gate, HeldOut, Probabilities, Weights, make_gate
from centroda._few_shot.updates import turn_of
from centroda._frames import is_arrow
from centroda._inputs import Matrix, as_matrix
from centroda._warnings import collected, warn

TOO_FEW_ROWS = (
    "No row can be held out to set the threshold. Give the classes at least two rows each, and "
    "better five."
)


class Rules(NamedTuple):
    """OpenSetClassifier's arguments, checked."""

    rate: float
    weights: Weights | None  # None leaves them to be chosen
    cv: Any
    kept_rows: int


class Known:
    """An update makes another, so a prediction sees one throughout.

    After an update the gate is found once it is asked for, since that dwarfs a batch.
    """

    def __init__(
        self,
        estimator: Any,
        gate: Gate | None,
        kept: KeptRows | None = None,
        rules: Rules | None = None,
    ) -> None:
        self.estimator = estimator
        self.kept = kept
        self.rules = rules  # for a gate that is still to be found
        self._gate = gate

    @property
    def gate(self) -> Gate:
        if self._gate is None:
            with turn_of(self):
                self._gate = self._gate or self._find_gate()
        return self._gate

    def settle(self, rules: Rules) -> KeptRows:
        self.kept = self._checked_rows(rules).settled(rules.kept_rows, self._settings())
        return self.kept

    def was_bypassed(self) -> bool:
        """Whether classes were added to the estimator, or dropped, behind the gate's back."""
        last, n_centres = parts_of(self.estimator)[1], len(self.gate.centres.points)
        if not isinstance(last, IncrementalProtoClassifier):
            return False
        if self.kept is None:
            return len(last.classes_) != n_centres
        return not np.array_equal(last.classes_, self.kept.sample.classes)

    def plus(self, inputs: Any, y: Any, passed: Any, batch: Batch, rules: Rules) -> Known:
        kept = self._checked_rows(rules)
        estimator, last = _copied(self.estimator)
        last.partial_fit(inputs, y, **passed)
        return Known(estimator, None, kept.plus(batch, rules.kept_rows, self._settings()), rules)

    def without(self, label: Any, rules: Rules) -> Known:
        kept = self.settle(rules)
        place = place_to_drop(kept.sample.classes, label)
        estimator, last = _copied(self.estimator)
        last.drop_class(label)
        return Known(estimator, None, kept.without(place, self._settings()), rules)

    def _find_gate(self) -> Gate:
        assert self.rules is not None
        rules, last, settings = self.rules, parts_of(self.estimator)[1], self._settings()
        kept = self.settle(rules)
        centres = kept.centres(np.arange(len(kept.keys)))
        shrinkage = None if kept.rest is None else read_shrinkage(last.shrinkage)
        with collected():  # the estimator itself has warned of all the rows
            held_out = kept.hold_out(rules.cv, centres[:2], shrinkage, settings)
        if rules.rate and not len(held_out.rows):
            warn(f"{TOO_FEW_ROWS} Until then no row is rejected.")
        return make_gate(
            kept.scaled_up(),
            centres,
            held_out,
            DISTANCE if kept.rest is None else rules.weights,
            rules.rate,
            lambda rows: kept.probabilities(last._learnt, settings, rows),
        )

    def renamed(self, classes: NDArray[Any]) -> Known:
        """The kept rows know only the old names, and so are dropped."""
        estimator, last = _copied(self.estimator)
        last.classes_ = classes
        return Known(estimator, self.gate)

    def _checked_rows(self, rules: Rules) -> KeptRows:
        if self.kept is None or not can_keep_rows(rules):
            raise ValueError(
                "To go on learning, the model needs a sample of its rows. It has none if "
                "kept_rows is 0, if cv is not a number, or if version 0.2 fitted it. Fit it again."
            )
        if self.kept.rest is None and rules.weights not in (None, DISTANCE):
            raise ValueError(
                "In a stream, novelty='probability' needs an IncrementalProtoClassifier, and must "
                "be set from the first rows on. Pass 'auto' or 'distance'."
            )
        return self.kept

    def _settings(self) -> Execution:
        return _settings_of(parts_of(self.estimator)[1])


def can_keep_rows(rules: Rules) -> bool:
    return rules.kept_rows > 0 and isinstance(rules.cv, Integral)


def keep_rows(estimator: Any, batch: Batch, rules: Rules) -> KeptRows:
    """Only our own estimator is known to end at one model whatever the order of its rows."""
    last, rest = parts_of(estimator)[1], None
    if isinstance(last, IncrementalProtoClassifier) and rules.weights != DISTANCE:
        rest = Rest(last._learnt.map, NO_TOTALS)
    return KeptRows.start(batch, rest, rules.kept_rows, _settings_of(last))


def fit_gate(
    estimator: Any, X: Any, y: Any, inputs: Any, batch: Batch, splits: list[Split], rules: Rules
) -> Gate:
    """`inputs` are what the estimator's last step takes, and `batch.X` the same as a matrix."""
    if rules.rate and not splits:
        raise ValueError(TOO_FEW_ROWS)
    front, last = parts_of(estimator)
    weights = rules.weights
    if isinstance(last, FrozenEstimator) or get_tags(last).input_tags.pairwise:
        if weights not in (None, DISTANCE):
            raise ValueError(f"novelty='probability' cannot fit {last!r} again on some rows.")
        weights = DISTANCE

    frame, inliers = find_frame(batch.X, batch.places, batch.full_weights())
    centres = find_centres(batch.X, batch.places, inliers, frame)

    def hold_out(last: Any) -> HeldOut:
        with collected():  # the estimator itself has warned of all the rows
            return together([_fold(front, last, X, y, inputs, batch, frame, one) for one in splits])

    try:
        held_out = hold_out(None if weights == DISTANCE else last)
    except Exception:  # it may need more rows than a fold has, or hold splits of them all
        if weights is not None:
            raise
        held_out, weights = hold_out(None), DISTANCE
    probabilities_of = _probabilities(last, inputs, batch.X)
    return make_gate(batch, centres, held_out, weights, rules.rate, probabilities_of)


def parts_of(estimator: Any) -> tuple[Pipeline | None, Any]:
    """The steps before a pipeline's last, if there are any, and the last."""
    if not isinstance(estimator, Pipeline):
        return None, estimator
    return estimator[:-1] if len(estimator) > 1 else None, estimator[-1]


def learns(front: Pipeline | None) -> bool:
    return front is not None and any(
        not hasattr(step, "__sklearn_tags__") or get_tags(step).requires_fit
        for _, step in front.steps
        if step not in (None, "passthrough") and not isinstance(step, FrozenEstimator)
    )


def _fold(
    front: Any, last: Any, X: Any, y: Any, inputs: Any, batch: Batch, whole: Frame, split: Split
) -> HeldOut:
    """Without `last`, only distances are measured."""
    train, features, is_refitted = split[0], batch.X, learns(front)
    if is_refitted:  # it would draw its own rows towards their class
        inputs = clone(front).fit(_safe_indexing(X, train), y[train]).transform(X)
        features = as_matrix(inputs)
    frame, inliers = find_frame(features, batch.places, only(batch.full_weights(), train))
    if not is_refitted:
        frame = in_unit_of(whole, frame, features, train)
    centres, probabilities_of = find_centres(features, batch.places, inliers, frame), None
    if last is not None:
        passed = {} if batch.weights is None else {"sample_weight": batch.weights[train]}
        fitted = clone(last).fit(_rows_of(inputs, features, train), y[train], **passed)
        probabilities_of = _probabilities(fitted, inputs, features)
    return measure(features, batch.places, split, centres, probabilities_of)


def _probabilities(last: Any, inputs: Any, features: Matrix) -> Probabilities:
    return lambda rows: last.predict_proba(_rows_of(inputs, features, rows))


def _rows_of(inputs: Any, features: Matrix, rows: NDArray[np.intp]) -> Any:
    """A frame stays one, since the estimator may know its columns by name."""
    if is_arrow(inputs):
        return inputs.take(rows)
    return _safe_indexing(inputs, rows) if hasattr(inputs, "columns") else features[rows]


def _copied(estimator: Any) -> tuple[Any, Any]:
    """A copy whose last step can learn while others predict with the old one, and that step."""
    last = parts_of(estimator)[1]
    last = copy.copy(last) if type(last) is IncrementalProtoClassifier else copy.deepcopy(last)
    if not isinstance(estimator, Pipeline):
        return last, last
    pipeline = copy.copy(estimator)
    pipeline.steps = [*estimator.steps[:-1], (estimator.steps[-1][0], last)]
    return pipeline, last


def _settings_of(estimator: Any) -> Execution:
    is_ours = isinstance(estimator, IncrementalProtoClassifier)
    return quiet_execution(estimator.n_jobs if is_ours else None)
