"""Raw text as the input of a backbone."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import nn

from ._inputs import Inputs, sole_input
from ._pooling import Pooling

_TEXTS_COUNTED_AT_ONCE = 4096
_NO_LIMIT = 10**9  # transformers gives a tokenizer without a limit a huge one


def is_tokenizer(preprocess: Any) -> bool:
    return hasattr(preprocess, "model_max_length") and hasattr(preprocess, "model_input_names")


def is_sentence_transformer(backbone: Any) -> bool:
    return any(kind.__name__ == "SentenceTransformer" for kind in type(backbone).__mro__)


def read_texts(inputs: Inputs, rows: Sequence[int]) -> list[str]:
    texts = [sole_input(inputs.unlabelled(row)) for row in rows]
    for row, text in zip(rows, texts, strict=True):
        if not isinstance(text, str):
            raise TypeError(
                f"Row {row} is a {type(text).__name__}, {text!r:.60}, and not text. Pass one "
                "string for each row: fill or drop missing values, and decode bytes."
            )
    return list(map(str, texts))


class Tokenizing:
    """A tokenizer of transformers as a `preprocess` that cuts texts to what the network takes."""

    def __init__(self, tokenizer: Any, backbone: nn.Module, trained: Pooling | None) -> None:
        positions = getattr(getattr(backbone, "config", None), "max_position_embeddings", None)
        limits = [tokenizer.model_max_length, positions, trained and trained.max_tokens]
        self._limit = min((n for n in limits if n and 0 < n < _NO_LIMIT), default=None)
        self._tokenizer = tokenizer
        self._lower_case = trained is not None and trained.lower_case

    def __call__(self, text: str) -> Any:
        # A network that takes no mask, such as SigLIP, was trained on texts padded to the limit.
        is_masked = "attention_mask" in self._tokenizer.model_input_names
        return self._tokenizer(
            text.lower() if self._lower_case else text,
            padding=False if is_masked else "max_length",
            truncation=self._limit is not None,
            max_length=self._limit,
        )

    def longest_first(self, texts: list[str]) -> np.ndarray:
        """An order in which batches need little padding, and a lack of memory shows at once."""
        counts = np.array(
            [
                len(tokens)
                for start in range(0, len(texts), _TEXTS_COUNTED_AT_ONCE)
                for tokens in self._tokenizer(
                    texts[start : start + _TEXTS_COUNTED_AT_ONCE], verbose=False
                )["input_ids"]
            ]
        )
        if not counts.all():
            raise ValueError(
                f"This tokenizer gives no token for the text {texts[counts.argmin()]!r:.60}. "
                "Drop or fill empty texts."
            )
        if self._limit is not None and counts.max() > self._limit:
            warnings.warn(
                f"{(counts > self._limit).sum()} of the {len(texts)} texts are cut to the "
                f"{self._limit} tokens that the network takes; the longest has {counts.max()}. "
                "Split them if the rest matters.",
                stacklevel=2,
            )
        return np.argsort(-counts, kind="stable")
