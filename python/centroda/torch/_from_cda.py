"""Layers and networks that start out as a fitted CDA classifier."""

from typing import Any

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from torch import nn

from centroda import _core
from centroda._linear.decoding import decoding_of
from centroda._linear.logistic import LogisticCDAClassifier

from ._devices import Device, default_device

_MOST_WEIGHTS = 2**30


def linear_from_cda(
    classifier: Any, *, device: Device = None, dtype: torch.dtype | None = None
) -> nn.Linear:
    """Copy a fitted `CDAClassifier` into a layer with one output for each of its problems.

    Parameters
    ----------
    classifier : CDAClassifier or LogisticCDAClassifier
        The outputs of the second are its `decision_function`. Any standardising is part of
        the weights, so the layer takes the same rows as the classifier.
    device : torch.device or str, optional
    dtype : torch.dtype, optional
        By default that of ``classifier.coef_``.

    Returns
    -------
    torch.nn.Linear
        Maps (n_rows, n_features) to the scores w·x + b, (n_rows, n_problems).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from centroda import CDAClassifier
    >>> from centroda.torch import linear_from_cda
    >>> linear_from_cda(CDAClassifier().fit(*load_iris(return_X_y=True)))
    Linear(in_features=4, out_features=3, bias=True)
    """
    return _linear(*_weights_and_biases(classifier), device, dtype)


def network_from_cda(
    classifier: Any, *, device: Device = None, dtype: torch.dtype | None = None
) -> nn.Sequential:
    """Build a trainable network that starts with a fitted `CDAClassifier`'s predictions.

    The first layer gives each problem's score f and then −f. After the ReLU these are the
    hinge losses of the problem's negative and positive classes, which the last layer adds up.

    Parameters
    ----------
    classifier : CDAClassifier or LogisticCDAClassifier
        The second gives a single layer; if it is multi-label, the sigmoid of its logits is
        `predict_proba`. A network of more than 2³⁰ weights is refused.
    device : torch.device or str, optional
    dtype : torch.dtype, optional
        By default that of ``classifier.coef_``.

    Returns
    -------
    torch.nn.Sequential
        Linear, ReLU, Linear, and then the classifier's link if it has a tail. Maps
        (n_rows, n_features) to logits (n_rows, n_classes) in the order of ``classifier.classes_``;
        their softmax is `predict_proba`.

    Examples
    --------
    >>> import torch
    >>> from sklearn.datasets import load_iris
    >>> from centroda import CDAClassifier
    >>> from centroda.torch import network_from_cda
    >>> X, y = load_iris(return_X_y=True)
    >>> classifier = CDAClassifier().fit(X, y)
    >>> logits = network_from_cda(classifier)(torch.tensor(X))
    >>> logits.argmax(1).tolist() == classifier.predict(X).tolist()
    True
    """
    weights, biases = _weights_and_biases(classifier)
    if isinstance(classifier, LogisticCDAClassifier):
        if len(weights) < len(classifier.classes_):  # the first of two classes has the logit 0
            weights, biases = np.vstack([0 * weights, weights]), np.hstack([0, biases])
        return nn.Sequential(_linear(weights, biases, device, dtype))
    n_weights = 2 * len(weights) * (weights.shape[1] + len(classifier.classes_))
    if n_weights > _MOST_WEIGHTS:
        raise MemoryError(
            f"The network would have {n_weights:,} weights, and the limit is {_MOST_WEIGHTS:,}. "
            'Fit with coding="ovr", which has fewer problems.'
        )
    hidden = _linear(np.vstack([weights, -weights]), np.hstack([biases, -biases]), device, dtype)
    code = classifier.code_.toarray()
    penalties = np.hstack([code < 0, code > 0]) / -classifier.temperature_
    decoding = decoding_of(classifier)
    offsets = _core.class_offsets(decoding)
    if decoding.tail == 0:
        output = _linear(penalties, offsets, device, hidden.weight.dtype)
        return nn.Sequential(hidden, nn.ReLU(), output)
    output = _linear(penalties, np.zeros_like(offsets), device, hidden.weight.dtype)
    return nn.Sequential(
        hidden, nn.ReLU(), output, _Link(decoding.tail, output.bias.new_tensor(offsets))
    )


class _Link(nn.Module):
    """−log(1 + tail · excess) / tail + offsets, for each score's excess below the row's best."""

    tail: torch.Tensor
    offsets: torch.Tensor

    def __init__(self, tail: float, offsets: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("tail", offsets.new_tensor(tail))
        self.register_buffer("offsets", offsets)

    def forward(self, scores: torch.Tensor) -> torch.Tensor:
        excess = scores.amax(dim=-1, keepdim=True) - scores
        return self.offsets - torch.log1p(self.tail * excess) / self.tail


def _weights_and_biases(classifier: Any) -> tuple[np.ndarray, np.ndarray]:
    check_is_fitted(classifier)
    has_code = hasattr(classifier, "coef_") and hasattr(classifier, "code_")
    if not (has_code or isinstance(classifier, LogisticCDAClassifier)):
        raise TypeError(
            f"A {type(classifier).__name__} has no linear CDA weights. Pass a fitted CDAClassifier."
        )
    weights, biases = classifier.coef_, classifier.intercept_
    origin = getattr(classifier, "origin_", None)  # a linear kernel's weights apply to X - origin_
    return weights, biases if origin is None else biases - weights @ origin.astype(np.float64)


def _linear(
    weights: np.ndarray, biases: np.ndarray, device: Device, dtype: torch.dtype | None
) -> nn.Linear:
    device = default_device() if device is None else torch.device(device)
    if dtype is None and device.type == "mps":
        dtype = torch.float32  # it has no float64
    # On the meta device the layer draws no random start.
    layer = nn.Linear(weights.shape[1], weights.shape[0], device="meta")
    layer.weight = nn.Parameter(torch.tensor(weights, dtype=dtype, device=device).contiguous())
    layer.bias = nn.Parameter(torch.tensor(biases, dtype=layer.weight.dtype, device=device))
    return layer
