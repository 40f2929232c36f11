"""A network as a scikit-learn transformer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from torch import Tensor, nn
from torch.utils.data import Subset

from centroda import _parameters as parameters

from ._devices import Device, on_host, place
from ._forward import Output, PoolingChoice, checked_features, embed_all, evaluating, precision
from ._images import ReadingImages, is_image_processor
from ._inputs import Inputs
from ._pooling import MODES, Pooling
from ._seeding import seeded
from ._texts import (
    Text,
    Tokenizing,
    is_sentence_transformer,
    is_tokenizer,
    read_texts,
    refuse_labels_in_pairs,
    warn_of_cut_texts,
)
from ._trained_pooling import Reading, found_poolings, trained_pooling

_MEAN = Pooling(("mean",))


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Turn texts, images or any other inputs, into feature rows with a frozen network.

    Nothing is learned, so `transform` works without `fit`. The network runs in evaluation mode
    without gradients, and gets its own mode back afterwards.

    Parameters
    ----------
    backbone : torch.nn.Module
        A plain, timm or transformers model, or a ``SentenceTransformer``, which takes texts
        with no `preprocess` and is the surest way to run a sentence encoder. Of a network whose
        decoder needs inputs of its own, such as T5, only the encoder runs.
    preprocess : callable, optional
        Maps one input, such as a path or an image, to a tensor or an array with no batch
        dimension, or to a dict of them, which the backbone takes as keyword arguments. A
        tokenizer or an image processor of transformers can be passed as it is.
    output : str or callable, optional
        The entry of the backbone's result to use, or a function of that result. By default:
        a tensor itself, a tuple's first item, a list's last, or a mapping's first of
        ``image_embeds``, ``text_embeds``, ``pooler_output``, ``last_hidden_state`` and
        ``logits``. Then (n, channels, height, width) is averaged over space, and
        (n, tokens, features) over the tokens that ``attention_mask`` keeps.
    pooling : str or None, default="auto"
        How a text's tokens become one row. ``"auto"``, unless `output` is given, reads from the
        model's folder or hub repository how a sentence encoder was trained; any other model gets
        the mean if `preprocess` is a tokenizer. ``"mean"``, ``"cls"``, ``"max"``,
        ``"lasttoken"``, ``"weightedmean"`` and ``"mean_sqrt_len_tokens"`` choose for yourself.
        None leaves it to `output`.
    read_images : bool or "auto", default="auto"
        Turn paths, bytes and PIL images of any mode into upright RGB images before `preprocess`.
        ``"auto"`` does so for an image processor of transformers.
    batch_size : int, default=64
        The inputs of one forward pass.
    device : torch.device or str, optional
        The backbone is moved there. By default it is not moved, so it may be offloaded or
        spread over devices.
    autocast : {torch.bfloat16, torch.float16}, optional
        Run the backbone in mixed precision.
    num_workers : int, default=0
        The processes that load and preprocess inputs.
    verbose : bool, default=False
        Show a progress bar.

    Notes
    -----
    Inputs may be arrays, tensors, lists or map-style datasets. Arrays are neither rescaled nor
    transposed: `preprocess` does that. If transformers reports that a checkpoint has no pooler
    weights, its pooler is random, so pass ``output="last_hidden_state"``.

    **Texts.** A missing value is an error. A list ``[first, second]`` is a pair of texts, and a
    tuple is ``(text, label)``. A tuple of two strings draws a warning unless the labels show that
    its second is the label. Texts that you have tokenized are padded by batch. A sentence encoder
    then keeps its own pooling, and any other network follows `output`. So after training one on
    such texts, pass its tokenizer with ``pooling=None``. BART runs whole, unless you pass its
    ``get_encoder()``.

    **A sentence encoder that transformers loaded** gives the features of its
    ``SentenceTransformer``, with these exceptions.

    - Further layers, such as a dense one, and chat templates are refused.
    - A text that starts with one of the model's prompts is not given the default one too.
    - ``save_pretrained`` writes no ``modules.json``, so such a copy gets the mean of its tokens.
    - The network does not record its ``revision``, ``subfolder`` or ``cache_dir``. Its settings
      are read from the copy whose weights are nearest, which may mean reading a few values from the
      hub. There is a warning if no copy fits, or if several do and differ. A revision in a
      ``cache_dir`` that the tokenizer does not reveal is taken for any other of the same weights.

    **Images.** They are turned upright by their EXIF tag and converted to RGB. 16 bits are scaled
    to 8, and transparent parts are laid on white. In the modes ``I`` and ``F``, white is the least
    of 1 (for ``F``), 255 and 65,535 that holds the pixels. A file that cannot be read is an error
    that names it. Float pixels between −3 and 3 are refused if the processor would rescale them.

    Examples
    --------
    >>> import numpy as np
    >>> from centroda.torch import Conv4, FeatureExtractor
    >>> FeatureExtractor(Conv4(in_channels=1)).transform(np.zeros((3, 1, 28, 28))).shape
    (3, 64)
    """

    _reading: Reading = "auto"
    _is_labelled = False  # whether `fit` saw that the second string of a tuple is its label

    def __init__(
        self,
        backbone: nn.Module,
        *,
        preprocess: Callable[[Any], Any] | None = None,
        output: Output = None,
        pooling: str | None = "auto",
        read_images: bool | str = "auto",
        batch_size: int = 64,
        device: Device = None,
        autocast: torch.dtype | None = None,
        num_workers: int = 0,
        verbose: bool = False,
    ) -> None:
        self.backbone = backbone
        self.preprocess = preprocess
        self.output = output
        self.pooling = pooling
        self.read_images = read_images
        self.batch_size = batch_size
        self.device = device
        self.autocast = autocast
        self.num_workers = num_workers
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> "FeatureExtractor":
        """Run the first input, to check the settings and to count the features.

        A sentence encoder's pooling is kept, so a pickle needs neither its folder nor the hub.
        Pairs of texts are refused if one of the two is the label in `y`.
        """
        self._reading, self._is_labelled = "auto", self._check_labels(X, y)
        self._found_pooling: tuple[nn.Module | None, Pooling | None] = None, None
        self._n_features_out = self._embed(X, [0], quietly=True).shape[1]
        if self.backbone in found_poolings["auto"]:
            self._found_pooling = self.backbone, found_poolings["auto"][self.backbone]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the features of each input.

        Parameters
        ----------
        X : array, tensor, list or map-style dataset of n_rows inputs
            Of a tuple such as (image, label) the first item is used. A pair of texts is a list,
            ``[first, second]``. Floats and bytes are cast to the backbone's type, and never
            rescaled.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            float32, or float64 from a float64 backbone.
        """
        return self._embed(X).numpy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return ``featureextractor0``, ``featureextractor1`` and so on. Needs `fit`."""
        if not hasattr(self, "_n_features_out"):
            raise NotFittedError("The number of features is not known yet. Call fit first.")
        return np.array([f"featureextractor{i}" for i in range(self._n_features_out)], dtype=object)

    def _check_labels(self, X: Any, y: Any) -> bool:
        """Refuse pairs that hold their labels, and tell whether X is tuples (text, label)."""
        reads_pairs = is_tokenizer(self.preprocess) or is_sentence_transformer(self.backbone)
        if y is None or (self.preprocess is None and not reads_pairs):
            return False
        inputs = Inputs(X)
        with on_host(), seeded([], 0):  # a look at the rows must not use up an augmentation's draws
            if reads_pairs:
                refuse_labels_in_pairs(inputs, y)
            return inputs.has_in_tuples(y)

    def _embed(
        self, X: Any, rows: Sequence[int] | None = None, quietly: bool = False, labels: Any = None
    ) -> Tensor:
        """The features of these rows of X, on the host."""
        parameters.choice("pooling", self.pooling, ("auto", *MODES, None))
        parameters.choice("read_images", self.read_images, ("auto", True, False))
        inputs = Inputs(X, self._preprocess(), self._check_labels(X, labels) or self._is_labelled)
        rows = range(len(inputs)) if rows is None else rows
        device = place(self.device, self.backbone)
        if is_sentence_transformer(self.backbone):
            return self._encode(read_texts(inputs, rows), device, quietly)

        def embed(inputs: Inputs, rows: Sequence[int]) -> Tensor:
            return embed_all(
                self.backbone,
                Subset(inputs, rows),
                device,
                output=self.output,
                pooling=self._pooling(),
                batch_size=self.batch_size,
                autocast=self.autocast,
                num_workers=0 if quietly else self.num_workers,
                verbose=self.verbose and not quietly,
            )

        if not is_tokenizer(self.preprocess):
            return embed(inputs, rows)
        texts, pooling = read_texts(inputs, rows), self._pooling()
        trained = pooling if isinstance(pooling, Pooling) else None
        tokenizing = Tokenizing(self.preprocess, self.backbone, trained)
        order = [0] if quietly else tokenizing.longest_first(texts).tolist()
        return embed(Inputs(texts, tokenizing), order)[np.argsort(order)]

    def _encode(self, texts: list[Text], device: torch.device, quietly: bool) -> Tensor:
        if self.preprocess is not None or self.output is not None or self.pooling != "auto":
            raise ValueError(
                "A SentenceTransformer tokenizes and pools for itself. Leave out `preprocess`, "
                "`output` and `pooling`."
            )
        encoder: Any = self.backbone
        if not quietly:
            warn_of_cut_texts(encoder, texts)
        with evaluating(encoder), precision(device, self.autocast), on_host():
            features = encoder.encode(
                texts,
                batch_size=parameters.count("batch_size", self.batch_size),
                show_progress_bar=self.verbose and not quietly,
            )
        return checked_features(torch.from_numpy(features))

    def _preprocess(self) -> Callable[[Any], Any] | None:
        is_automatic = self.read_images == "auto"
        if not (is_image_processor(self.preprocess) if is_automatic else self.read_images):
            return self.preprocess
        if self.preprocess is None:
            raise ValueError("read_images=True needs a `preprocess` that makes a tensor of one.")
        return ReadingImages(self.preprocess)

    def _pooling(self) -> PoolingChoice:
        if self.pooling != "auto":
            return None if self.pooling is None else Pooling((self.pooling,), is_chosen=True)
        if self.output is not None:
            return None
        fallback = _MEAN if is_tokenizer(self.preprocess) else None
        backbone, found = getattr(self, "_found_pooling", (None, None))
        if backbone is self.backbone:
            return found or fallback
        if fallback is None:
            return self._reading
        return trained_pooling(self.backbone, self._reading, self.preprocess) or fallback

    def __getstate__(self) -> dict[str, Any]:
        return {
            **super().__getstate__(),
            "_reading": self._reading,
            "_is_labelled": self._is_labelled,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from before these entries existed goes on as it did without them.
        earlier = {
            "pooling": None,
            "read_images": "auto",
            "_reading": "basic",
            "_is_labelled": True,
        }
        super().__setstate__({**earlier, **state})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags
