"""One row from a text's tokens, in the way that its encoder was trained to give it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

# The modes of sentence-transformers, in the order in which it joins them, and their older flags.
FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
MODES = tuple(FLAGS)
# The entry of a tokenized text that counts the tokens of its prompt. The network does not get it.
PROMPT_LENGTH = "centroda prompt length"


@dataclass(frozen=True)
class Pooling:
    """How a sentence encoder prepares a text, and how it joins the tokens."""

    modes: tuple[str, ...]
    unit_length: bool = False
    max_tokens: int | None = None
    lower_case: bool = False
    is_chosen: bool = False  # or it gives way to a network's own row, such as CLIP's text_embeds
    prompts: tuple[str, ...] = ()  # the default one and then all, or none if there is no default
    include_prompt: bool = True
    truncate_dim: int | None = None

    def prompted(self, text: str) -> tuple[str, str]:
        """The text's prompt, and the text with it. A text may bring one of the encoder's own."""
        own = max(filter(text.startswith, self.prompts), key=len, default="")
        return (own, text) if own or not self.prompts else (self.prompts[0], self.prompts[0] + text)

    def __call__(
        self, tokens: Tensor, mask: Tensor | None, prompt_lengths: Tensor | None = None
    ) -> Tensor:
        """(n, tokens, features) to (n, features), over the tokens that `mask` keeps."""
        if mask is None or mask.shape != tokens.shape[:2]:
            mask = tokens.new_ones(tokens.shape[:2])
        # A sum of hundreds of tokens can overflow in half precision.
        tokens = tokens.to(torch.promote_types(tokens.dtype, torch.float32))
        kept = mask.to(tokens.device, tokens.dtype).unsqueeze(2)
        places = kept.cumsum(1)  # 1, 2, ... on the real tokens, whichever side is padded
        if prompt_lengths is not None and not self.include_prompt:
            kept = kept * (places > prompt_lengths.to(tokens.device).view(-1, 1, 1))
        rows = torch.cat([_pool(mode, tokens, kept, places) for mode in self.modes], 1)
        return (nn.functional.normalize(rows) if self.unit_length else rows)[:, : self.truncate_dim]


def _pool(mode: str, tokens: Tensor, kept: Tensor, places: Tensor) -> Tensor:
    if mode == "max":
        return tokens.masked_fill(kept == 0, -torch.inf).amax(1)
    if mode == "cls":
        weights = kept * (kept.cumsum(1) == 1)
    elif mode == "lasttoken":
        weights = kept * (kept.cumsum(1) == kept.sum(1, keepdim=True))
    else:
        weights = kept * places if mode == "weightedmean" else kept
    total = weights.sum(1).clamp_min(1)
    return (tokens * weights).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)
