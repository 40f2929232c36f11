"""A network as a scikit-learn transformer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from torch import nn
from torch.utils.data import Subset

from ._forward import Device, Output, embed_all, place
from ._inputs import Inputs


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Turn images, or any other inputs, into feature rows with a frozen network.

    Nothing is learned, so `transform` works without `fit`. The network runs in evaluation mode
    without gradients, and gets its own mode back afterwards.

    Parameters
    ----------
    backbone : torch.nn.Module
        A plain, timm or transformers model.
    preprocess : callable, optional
        Maps one input, such as a path or an image, to a tensor or an array with no batch
        dimension, or to a dict of them, which the backbone takes as keyword arguments. An image
        processor of transformers can be passed as it is.
    output : str or callable, optional
        The entry of the backbone's result to use, or a function of that result. By default:
        a tensor itself, a tuple's first item, a list's last, or a mapping's first of
        ``image_embeds``, ``text_embeds``, ``pooler_output``, ``last_hidden_state`` and
        ``logits``. Then (n, channels, height, width) is averaged over space, and
        (n, tokens, features) over the tokens that ``attention_mask`` keeps.
    batch_size : int, default=64
        The inputs of one forward pass.
    device : torch.device or str, optional
        The backbone is moved there. By default it runs where it is.
    autocast : {torch.bfloat16, torch.float16}, optional
        Run the backbone in mixed precision.
    num_workers : int, default=0
        The processes that load and preprocess inputs.
    verbose : bool, default=False
        Show a progress bar.

    Examples
    --------
    >>> import numpy as np
    >>> from centroda.torch import Conv4, FeatureExtractor
    >>> FeatureExtractor(Conv4(in_channels=1)).transform(np.zeros((3, 1, 28, 28))).shape
    (3, 64)
    """

    def __init__(
        self,
        backbone: nn.Module,
        *,
        preprocess: Callable[[Any], Any] | None = None,
        output: Output = None,
        batch_size: int = 64,
        device: Device = None,
        autocast: torch.dtype | None = None,
        num_workers: int = 0,
        verbose: bool = False,
    ) -> None:
        self.backbone = backbone
        self.preprocess = preprocess
        self.output = output
        self.batch_size = batch_size
        self.device = device
        self.autocast = autocast
        self.num_workers = num_workers
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> "FeatureExtractor":
        """Run the first input, to check the settings and to count the features."""
        first = Subset(Inputs(X, self.preprocess), [0])
        self._n_features_out = self._embed(first, num_workers=0, verbose=False).shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the features of each input.

        Parameters
        ----------
        X : array, tensor, list or map-style dataset of n_rows inputs
            Of a tuple such as (image, label) the first item is used. Floats and bytes are cast
            to the backbone's type, and never rescaled.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            float32, or float64 from a float64 backbone.
        """
        return self._embed(Inputs(X, self.preprocess), self.num_workers, self.verbose)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return ``featureextractor0``, ``featureextractor1`` and so on. Needs `fit`."""
        if not hasattr(self, "_n_features_out"):
            raise NotFittedError("The number of features is not known yet. Call fit first.")
        return np.array([f"featureextractor{i}" for i in range(self._n_features_out)], dtype=object)

    def _embed(self, inputs: Any, num_workers: int, verbose: bool) -> np.ndarray:
        return embed_all(
            self.backbone,
            inputs,
            place(self.device, self.backbone),
            output=self.output,
            batch_size=self.batch_size,
            autocast=self.autocast,
            num_workers=num_workers,
            verbose=verbose,
        ).numpy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags
