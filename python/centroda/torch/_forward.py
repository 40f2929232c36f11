"""Running any backbone on a batch, and finding the feature rows in what it returns."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.utils.data import Subset
from tqdm.auto import tqdm

from centroda import _parameters as parameters

from ._devices import Device as Device
from ._devices import moved
from ._inputs import collate, load_batches, padding_token
from ._pooling import PROMPT_LENGTH, Pooling
from ._trained_pooling import Reading, trained_pooling

Output = str | Callable[[Any], Tensor] | None
PoolingChoice = Pooling | Reading | None

_FEATURE_KEYS = ("image_embeds", "text_embeds", "pooler_output", "last_hidden_state", "logits")

_needs_decoder_inputs: WeakKeyDictionary[nn.Module, bool] = WeakKeyDictionary()


@contextmanager
def evaluating(*modules: nn.Module) -> Iterator[None]:
    """Evaluation mode without gradients; afterwards every layer has its own mode back."""
    modes = [(layer, layer.training) for module in modules for layer in module.modules()]
    try:
        for module in modules:
            module.eval()
        with torch.no_grad():
            yield
    finally:
        for layer, training in modes:
            layer.training = training


def precision(device: torch.device, autocast: torch.dtype | None) -> AbstractContextManager[Any]:
    parameters.choice("autocast", autocast, (None, torch.bfloat16, torch.float16))
    return nullcontext() if autocast is None else torch.autocast(device.type, autocast)


def embed_batch(
    backbone: nn.Module,
    batch: Tensor | Mapping[str, Tensor],
    device: torch.device,
    autocast: torch.dtype | None,
    output: Output = None,
    pooling: PoolingChoice = "auto",
) -> Tensor:
    dtype = next((p.dtype for p in backbone.parameters() if p.is_floating_point()), None)
    named = batch if isinstance(batch, Mapping) else {"": batch}
    inputs = {name: _moved(tensor, device, dtype) for name, tensor in named.items()}
    prompt_lengths = inputs.pop(PROMPT_LENGTH, None)
    with precision(device, autocast):
        result = _call(_part_to_run(backbone, inputs), inputs)
    mask = inputs.get("attention_mask")
    if isinstance(pooling, str):
        is_read = output is None and "input_ids" in inputs
        pooling = trained_pooling(backbone, pooling) if is_read else None
    if pooling is None:
        return _pooled(_selected(result, output), mask)
    if pooling.prompts and prompt_lengths is None:
        warnings.warn(
            f"This encoder was trained with the prompt {pooling.prompts[0]!r}, which cannot be "
            "added to texts that are already tokenized, or left out of their pooling. Give "
            "FeatureExtractor the raw texts and the tokenizer, or put the prompt in yourself.",
            stacklevel=2,
        )
    if output is None and isinstance(result, Mapping):
        is_pooled = not pooling.is_chosen and result.get("text_embeds") is not None
        if not is_pooled and result.get("last_hidden_state") is not None:
            output = "last_hidden_state"
    features = _selected(result, output)
    if features.ndim == 3:
        return pooling(features, mask, prompt_lengths)
    if not pooling.is_chosen:
        return _pooled(features, mask)
    raise ValueError(
        f"`pooling` joins tokens of shape (n, tokens, features), but the backbone gave "
        f"{tuple(features.shape)}. Leave it out, or choose the tokens with `output`."
    )


def embed_all(
    backbone: nn.Module,
    inputs: Subset[Any],
    device: torch.device,
    *,
    output: Output = None,
    pooling: PoolingChoice = "auto",
    batch_size: int,
    autocast: torch.dtype | None,
    num_workers: int,
    verbose: bool,
) -> Tensor:
    """The features of every input, on the host, in float32 or wider."""
    n_batches = math.ceil(len(inputs) / parameters.count("batch_size", batch_size))
    loader = load_batches(
        inputs,
        batch_size=int(batch_size),
        collate_fn=partial(collate, padding=padding_token(backbone)),
        num_workers=num_workers,
    )
    with evaluating(backbone):
        batches = tqdm(loader, "Embedding", n_batches, unit="batch", disable=not verbose)
        # A copy, since a view of one token would keep the whole batch's activations alive.
        features = torch.cat(
            [
                embed_batch(backbone, b, device, autocast, output, pooling).to("cpu", copy=True)
                for b in batches
            ]
        )
    return checked_features(features)


def checked_features(features: Tensor) -> Tensor:
    if not features.isfinite().all():
        raise ValueError(
            "The features hold NaN or infinity. Check the inputs and the weights; if float16 "
            "overflowed, pass autocast=torch.bfloat16 or None."
        )
    return features.to(torch.promote_types(features.dtype, torch.float32))


def _call(network: nn.Module, inputs: Mapping[str, Tensor], **more: Tensor) -> Any:
    return network(*inputs.values(), **more) if len(inputs) == 1 else network(**inputs, **more)


def _part_to_run(backbone: Any, inputs: Mapping[str, Tensor]) -> nn.Module:
    """The backbone, or its encoder if its decoder needs inputs that these do not hold.

    T5's does, while BART's makes its own. No setting tells them apart, so one row is tried.
    """
    if not getattr(getattr(backbone, "config", None), "is_encoder_decoder", False):
        return backbone
    if any(name.startswith("decoder_input") for name in inputs):
        return backbone
    if backbone not in _needs_decoder_inputs:
        row = {name: tensor[:1] for name, tensor in inputs.items()}
        with evaluating(backbone):
            _needs_decoder_inputs[backbone] = _runs_only_with_decoder_inputs(backbone, row)
    return backbone.get_encoder() if _needs_decoder_inputs[backbone] else backbone


def _runs_only_with_decoder_inputs(backbone: nn.Module, row: Mapping[str, Tensor]) -> bool:
    try:
        _call(backbone, row)
    except (ValueError, TypeError, AttributeError):
        start = next(iter(row.values())).new_zeros((1, 1), dtype=torch.long)
        _call(backbone, row, decoder_input_ids=start)  # any other fault is raised again here
        return True
    return False


def _moved(tensor: Tensor, device: torch.device, dtype: torch.dtype | None) -> Tensor:
    # Bytes are pixels; wider integers are token numbers and stay as they are.
    is_measurement = tensor.is_floating_point() or tensor.dtype == torch.uint8
    return moved(tensor, device, dtype if is_measurement else None)


def _selected(result: Any, output: Output) -> Tensor:
    if callable(output):
        result = output(result)
    elif isinstance(result, Mapping):
        keys = _FEATURE_KEYS if output is None else (output,)
        found = [result[key] for key in keys if result.get(key) is not None]
        if not found:
            raise ValueError(
                f"The backbone returned {list(result)}, and none of {list(keys)}. Choose with "
                "FeatureExtractor's `output`, or wrap the backbone so that it returns a tensor."
            )
        result = found[0]
    elif output is not None:
        raise ValueError(
            f"output={output!r} names an entry, but the backbone returned a "
            f"{type(result).__name__}. Pass None or a function."
        )
    # A list is a network's stages, deepest last; a tuple is its result followed by extras.
    if isinstance(result, list | tuple):
        result = result[-1] if isinstance(result, list) else result[0]
    if not isinstance(result, Tensor):
        raise TypeError(
            f"The backbone returned a {type(result).__name__}. Pass FeatureExtractor's `output` "
            "a function that takes a tensor from it."
        )
    return result


def _pooled(features: Tensor, mask: Tensor | None) -> Tensor:
    """Average (n, tokens, features) over its real tokens and (n, channels, ...) over space."""
    if features.ndim <= 2:
        return features.reshape(len(features), -1)
    if features.ndim > 3:
        return features.flatten(2).mean(2)
    if mask is None or mask.shape != features.shape[:2]:
        return features.mean(1)
    weights = mask.to(features.device, features.dtype).unsqueeze(2)
    return (features * (weights / weights.sum(1, keepdim=True).clamp_min(1))).sum(1)
