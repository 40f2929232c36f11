"""Running any backbone on a batch, and finding the feature rows in what it returns."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from tqdm.auto import tqdm

from ._arguments import check_choice, check_count
from ._inputs import collate

Device = torch.device | str | int | None
Output = str | Callable[[Any], Tensor] | None

_FEATURE_KEYS = ("image_embeds", "text_embeds", "pooler_output", "last_hidden_state", "logits")


def place(device: Device, *modules: nn.Module) -> torch.device:
    """Move the modules to `device`, by default that of their first tensor, and return it."""
    for module in modules:
        if not isinstance(module, nn.Module):
            raise TypeError(f"A {type(module).__name__} is not a network. Pass a torch.nn.Module.")
    if device is None:
        tensors = chain(*(chain(module.parameters(), module.buffers()) for module in modules))
        device = next((tensor.device for tensor in tensors), "cpu")
    device = torch.empty(0, device=device).device  # gives "cuda" its index
    for module in modules:
        module.to(device)
    return device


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


def embed_batch(
    backbone: nn.Module,
    batch: Tensor | Mapping[str, Tensor],
    device: torch.device,
    autocast: torch.dtype | None,
    output: Output = None,
) -> Tensor:
    check_choice("autocast", autocast, (None, torch.bfloat16, torch.float16))
    dtype = next((p.dtype for p in backbone.parameters() if p.is_floating_point()), None)
    named = batch if isinstance(batch, Mapping) else {"": batch}
    inputs = {name: _moved(tensor, device, dtype) for name, tensor in named.items()}
    with nullcontext() if autocast is None else torch.autocast(device.type, autocast):
        result = backbone(*inputs.values()) if len(inputs) == 1 else backbone(**inputs)
    return _pooled(_selected(result, output), inputs.get("attention_mask"))


def embed_all(
    backbone: nn.Module,
    inputs: Dataset[Any],
    device: torch.device,
    *,
    output: Output = None,
    batch_size: int,
    autocast: torch.dtype | None,
    num_workers: int,
    verbose: bool,
) -> Tensor:
    """The features of every input, on the host, in float32 or wider."""
    loader = DataLoader(
        inputs,
        check_count("batch_size", batch_size),
        collate_fn=collate,
        num_workers=num_workers,
        generator=torch.Generator(),  # or the loader would draw from the caller's
    )
    with evaluating(backbone):
        batches = tqdm(loader, "Embedding", unit="batch", disable=not verbose)
        # A copy, since a view of one token would keep the whole batch's activations alive.
        features = torch.cat(
            [
                embed_batch(backbone, b, device, autocast, output).to("cpu", copy=True)
                for b in batches
            ]
        )
    if not features.isfinite().all():
        raise ValueError(
            "The features hold NaN or infinity. Check the inputs and the weights; if float16 "
            "overflowed, pass autocast=torch.bfloat16 or None."
        )
    return features.to(torch.promote_types(features.dtype, torch.float32))


def _moved(tensor: Tensor, device: torch.device, dtype: torch.dtype | None) -> Tensor:
    # Bytes are pixels; wider integers are token numbers and stay as they are.
    is_measurement = tensor.is_floating_point() or tensor.dtype == torch.uint8
    return tensor.to(device, dtype if is_measurement else None, non_blocking=device.type == "cuda")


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
    weights = mask.to(features.dtype).unsqueeze(2)
    return (features * (weights / weights.sum(1, keepdim=True).clamp_min(1))).sum(1)
