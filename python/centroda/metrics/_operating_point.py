"""The best threshold of any scores."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import column_or_1d

from centroda import _core
from centroda._inputs import read_weights
from centroda._labels import encode_labels


def operating_point(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[float, float]:
    """The threshold of `y_score` with the best `performance_score`, and that score.

    The search is exact. The threshold lies midway between two distinct neighbouring scores, and is
    the middle one of equally good cuts. If all scores are equal, it is that value.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true labels.
    y_score : array-like of shape (n_rows,)
        Any model's decision values or probabilities; higher means positive.
    pos_label : label, optional
        The positive class, set against all others. By default the later of two classes in sorted
        order, as in `decision_function`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight of 2 is as two copies of the row, and 0 drops it.

    Returns
    -------
    threshold : float
        Rows with ``y_score > threshold`` are called positive. It is a NumPy float64, so that
        float32 scores are compared with it unrounded.
    score : float

    Examples
    --------
    >>> from centroda.metrics import operating_point
    >>> threshold, score = operating_point(["no", "no", "yes", "yes"], [0.1, 0.25, 0.75, 0.9])
    >>> print(threshold, score)
    0.5 1.0
    """
    values = check_array(y_score, dtype=np.float64, ensure_2d=False, input_name="y_score")
    if values.size != len(values):
        raise ValueError(
            f"y_score has shape {values.shape}. Pass one score for each row, such as the positive "
            "class's column of predict_proba."
        )
    truth = column_or_1d(y_true)
    check_consistent_length(truth, values)
    weights = read_weights(sample_weight, len(truth))
    classes, labels = encode_labels(truth, weights)
    names = classes.tolist()
    if pos_label is None and len(names) == 2:
        pos_label = names[1]
    if pos_label not in names:
        raise ValueError(
            f"pos_label={pos_label!r} must name the positive one of y_true's {len(names)} classes: "
            f"{names[:10]}."
        )
    positive = (labels == names.index(pos_label)).view(np.uint8)
    values = np.require(values.ravel(), requirements=["C", "A"])
    threshold, score = _core.operating_point(values, positive, weights)
    return np.float64(threshold), score
