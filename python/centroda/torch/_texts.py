"""Raw text as the input of a backbone."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from torch import nn

from ._inputs import Inputs, are_the_labels, sole_input
from ._pooling import PROMPT_LENGTH, Pooling

Text = str | list[str]  # one text, or a pair that the network reads together

_TEXTS_COUNTED_AT_ONCE = 4096
_NO_LIMIT = 10**9  # transformers gives a tokenizer without a limit a huge one


def is_tokenizer(preprocess: Any) -> bool:
    return hasattr(preprocess, "model_max_length") and hasattr(preprocess, "model_input_names")


def is_sentence_transformer(backbone: Any) -> bool:
    return any(kind.__name__ == "SentenceTransformer" for kind in type(backbone).__mro__)


def read_texts(inputs: Inputs, rows: Sequence[int]) -> list[Text]:
    texts = [_as_text(inputs.text(row), row) for row in rows]
    for row, text in zip(rows, texts, strict=True):
        if type(text) is not type(texts[0]):
            raise TypeError(
                f"Of rows {rows[0]} and {row}, one is a single text and one a pair. Pass one kind."
            )
    return texts


def refuse_labels_in_pairs(inputs: Inputs, labels: Any) -> None:
    """A row such as [text, label] is read as a pair, so its label would reach the features."""
    if _as_pair(inputs.unlabelled(0)) is None:
        return
    pairs = [_as_pair(inputs.unlabelled(row)) or ["", ""] for row in range(len(inputs))]
    for place, texts in zip(("first", "second"), zip(*pairs, strict=True), strict=True):
        if are_the_labels(texts, labels):
            raise ValueError(
                f"Each row is a pair of texts whose {place}, such as {texts[0]!r:.60}, gives away "
                "its label. Pass the texts alone, or tuples (text, label)."
            )


def _as_pair(item: Any) -> list[str] | None:
    item = sole_input(item)
    if isinstance(item, Mapping) and item.keys() >= {"text", "text_pair"}:
        item = [item["text"], item["text_pair"]]
    # Two columns of a table are not taken for a pair, since the second is often the label.
    if isinstance(item, list | tuple) and [isinstance(x, str) for x in item] == [True, True]:
        return list(map(str, item))
    return None


def _as_text(item: Any, row: int) -> Text:
    if isinstance(item, str):
        return str(item)
    if pair := _as_pair(item):
        return pair
    raise TypeError(
        f"Row {row} is a {type(item).__name__}, {item!r:.60}, and not text. Pass one string for "
        "each row, or a list of two for a pair: fill or drop missing values, and decode bytes."
    )


class Tokenizing:
    """A tokenizer of transformers as a `preprocess` that cuts texts to what the network takes."""

    def __init__(self, tokenizer: Any, backbone: nn.Module, trained: Pooling | None) -> None:
        self._tokenizer = tokenizer
        self._trained = trained or Pooling(())
        limits = [tokenizer.model_max_length, self._trained.max_tokens, *_position_limits(backbone)]
        self._limit = min((n for n in limits if n and 0 < n < _NO_LIMIT), default=None)
        self._prompt_lengths = {p: self._prompt_length(p) for p in self._trained.prompts}

    def __call__(self, text: Text) -> Any:
        prompt, parts = self._prepared(text)
        # A network that takes no mask, such as SigLIP, was trained on texts padded to the limit.
        is_masked = "attention_mask" in self._tokenizer.model_input_names
        tokens = self._tokenizer(
            *parts,
            padding=False if is_masked else "max_length",
            truncation=self._limit is not None,
            max_length=self._limit,
        )
        return {**tokens, PROMPT_LENGTH: self._prompt_lengths[prompt]} if prompt else tokens

    def longest_first(self, texts: list[Text]) -> np.ndarray:
        """An order in which batches need little padding, and a lack of memory shows at once."""
        batches = _tokenized(self._tokenizer, [self._prepared(text)[1] for text in texts])
        counts = np.array([len(tokens) for batch in batches for tokens in batch["input_ids"]])
        if not counts.all():
            raise ValueError(
                f"This tokenizer gives no token for the text {texts[counts.argmin()]!r:.60}. "
                "Drop or fill empty texts."
            )
        if self._limit is not None:
            longest = f"; the longest has {counts.max()}"
            _warn_of_cuts((counts > self._limit).sum(), len(texts), self._limit, longest)
        return np.argsort(-counts, kind="stable")

    def _prepared(self, text: Text) -> tuple[str, list[str]]:
        """The text's prompt, and the one or two strings that the tokenizer gets."""
        first, *second = _parts(text)
        prompt, first = self._trained.prompted(first)
        return prompt, [x.lower() if self._trained.lower_case else x for x in (first, *second)]

    def _prompt_length(self, prompt: str) -> int:
        """With a token such as [CLS] before it, and without the one that closes every text."""
        tokens = self._tokenizer(*self._prepared(prompt)[1])["input_ids"]
        return len(tokens) - any(last in self._tokenizer.all_special_ids for last in tokens[-1:])


def warn_of_cut_texts(encoder: Any, texts: list[Text]) -> None:
    """A SentenceTransformer cuts long texts without a word."""
    tokenizer = getattr(encoder, "tokenizer", None)
    if tokenizer is None or not getattr(tokenizer, "is_fast", False):
        return
    name = getattr(encoder, "default_prompt_name", None)
    prompt = (encoder.prompts.get(name) if name else None) or ""
    prompted = [[prompt + first, *second] for first, *second in map(_parts, texts)]
    # These are the encoder's own options. A tokenizer keeps them, so others would reach a thread
    # that is encoding.
    limit = encoder.max_seq_length
    options = {"max_length": limit, "truncation": True, "padding": tokenizer.pad_token is not None}
    if limit is not None and limit < _NO_LIMIT:
        batches = _tokenized(tokenizer, prompted, **options)
        n_cut = sum(bool(text.overflowing) for batch in batches for text in batch.encodings)
        _warn_of_cuts(n_cut, len(texts), limit)


def _position_limits(backbone: nn.Module) -> list[int | None]:
    """Numbers of tokens beyond which the network has no positions."""
    config: Any = getattr(backbone, "config", None)
    configs = [config, getattr(config, "encoder", None)]  # the second, of two joined networks
    names = ["max_position_embeddings", "max_encoder_position_embeddings"]
    limits = [getattr(config, name, None) for config in configs for name in names]
    # RoBERTa and its kin keep a position for padding, and number the tokens from the next one.
    for layer in backbone.modules():
        table: Any = getattr(layer, "position_embeddings", None)
        if getattr(table, "padding_idx", None) is not None:
            limits.append(len(table.weight) - table.padding_idx - 1)
    return limits


def _parts(text: Text) -> list[str]:
    return [text] if isinstance(text, str) else text


def _tokenized(tokenizer: Any, texts: list[list[str]], **options: Any) -> Iterator[Any]:
    for start in range(0, len(texts), _TEXTS_COUNTED_AT_ONCE):
        columns = zip(*texts[start : start + _TEXTS_COUNTED_AT_ONCE], strict=True)
        yield tokenizer(*map(list, columns), verbose=False, **options)


def _warn_of_cuts(n_cut: int, n_texts: int, limit: int, more: str = "") -> None:
    if n_cut:
        warnings.warn(
            f"{n_cut} of the {n_texts} texts are cut to the {limit} tokens that the network "
            f"takes{more}. Split them if the rest matters.",
            stacklevel=2,
        )
