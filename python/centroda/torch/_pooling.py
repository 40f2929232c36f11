"""One row from a text's tokens, in the way that its encoder was trained to give it."""

import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

# The modes of sentence-transformers, in the order in which it joins them, and their older flags.
_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
MODES = tuple(_FLAGS)


@dataclass(frozen=True)
class Pooling:
    """How a sentence encoder cuts a text, and how it joins the tokens."""

    modes: tuple[str, ...]
    unit_length: bool = False
    max_tokens: int | None = None
    lower_case: bool = False
    is_chosen: bool = False  # or it gives way to a network's own row, such as CLIP's text_embeds

    def __call__(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        """(n, tokens, features) to (n, features), over the tokens that `mask` keeps."""
        if mask is None or mask.shape != tokens.shape[:2]:
            mask = tokens.new_ones(tokens.shape[:2])
        # A sum of hundreds of tokens can overflow in half precision.
        tokens = tokens.to(torch.promote_types(tokens.dtype, torch.float32))
        kept = mask.to(tokens.device, tokens.dtype).unsqueeze(2)
        rows = torch.cat([_pool(mode, tokens, kept) for mode in self.modes], 1)
        return nn.functional.normalize(rows) if self.unit_length else rows


def _pool(mode: str, tokens: Tensor, kept: Tensor) -> Tensor:
    if mode == "max":
        return tokens.masked_fill(kept == 0, -torch.inf).amax(1)
    places = kept.cumsum(1) * kept  # 1, 2, ... on the real tokens, whichever side is padded
    if mode == "cls":
        weights = kept * (places == 1)
    elif mode == "lasttoken":
        weights = kept * (places == kept.sum(1, keepdim=True))
    else:
        weights = places if mode == "weightedmean" else kept
    total = weights.sum(1).clamp_min(1)
    return (tokens * weights).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


found_poolings: WeakKeyDictionary[nn.Module, Pooling | None] = WeakKeyDictionary()


def trained_pooling(backbone: nn.Module) -> Pooling | None:
    """What the folder or hub repository of a transformers model says; None if it says nothing.

    The model itself does not know: its ``pooler_output`` is a layer that sentence encoders leave
    untrained.
    """
    config = getattr(backbone, "config", None)
    source = str(getattr(config, "name_or_path", ""))
    if source and backbone not in found_poolings:
        try:
            found_poolings[backbone] = _read_pooling(source, getattr(config, "_commit_hash", None))
        except OSError as error:
            found_poolings[backbone] = None
            warnings.warn(
                f"Could not find out whether {source} was trained with a pooling of its own "
                f"({type(error).__name__}). Load it from a folder that holds its modules.json, or "
                'choose with FeatureExtractor\'s `pooling`, such as "mean" or "cls".',
                stacklevel=2,
            )
    return found_poolings.get(backbone)


def _read_pooling(source: str, revision: str | None) -> Pooling | None:
    steps = _read_json(source, revision, "modules.json") or []
    folders = {step["type"].rpartition(".")[2]: step["path"] for step in steps}
    if "Pooling" not in folders:
        return None
    others = sorted(folders.keys() - {"Transformer", "Pooling", "Normalize"})
    if others:
        raise ValueError(
            f"{source} was trained with {' and '.join(others)} layers that transformers does not "
            f"load. Pass FeatureExtractor a SentenceTransformer({source!r}), or do without them "
            'by pooling="mean".'
        )
    options = _read_json(source, revision, f"{folders['Pooling']}/config.json")
    if options is None:
        raise FileNotFoundError(f"{source} has no {folders['Pooling']}/config.json.")
    modes = options.get("pooling_mode") or [mode for mode in MODES if options.get(_FLAGS[mode])]
    modes = (modes,) if isinstance(modes, str) else tuple(modes)
    if not modes or not set(modes) <= set(MODES):
        raise ValueError(f"{source} pools by {modes}. Pass `pooling` one of {MODES}.")
    text = _read_json(source, revision, "sentence_bert_config.json") or {}
    return Pooling(
        modes, "Normalize" in folders, text.get("max_seq_length"), text.get("do_lower_case", False)
    )


def _read_json(source: str, revision: str | None, name: str) -> Any:
    """None if the model has no such file, and an OSError if that cannot be told."""
    from huggingface_hub import errors, hf_hub_download

    path = Path(source, name)
    if not Path(source).is_dir():
        try:
            path = Path(hf_hub_download(source, name, revision=revision))
        except errors.LocalEntryNotFoundError:  # the hub is out of reach
            raise
        except errors.EntryNotFoundError:
            return None
        except errors.HFValidationError as error:  # a folder that has gone
            raise FileNotFoundError(source) from error
    return json.loads(path.read_bytes()) if path.exists() else None
