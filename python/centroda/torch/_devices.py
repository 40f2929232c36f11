"""Where networks run, and moving tensors there."""

from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

Device = torch.device | str | int | None


def place(device: Device, *modules: nn.Module) -> torch.device:
    """Move the modules to `device` and return it. Given None, move nothing and say where they run.

    A network may be spread over several devices, or keep its weights on the meta device and load
    them layer by layer. Moving such a network destroys it.
    """
    for module in modules:
        if not isinstance(module, nn.Module):
            raise TypeError(f"A {type(module).__name__} is not a network. Pass a torch.nn.Module.")
    if device is None:
        return next(chain.from_iterable(map(devices_of, modules)), torch.device("cpu"))
    device = _with_index(device)
    for module in modules:
        module.to(device)
    return device


def devices_of(network: nn.Module) -> list[torch.device]:
    """Each device on which a network computes, starting with the one that takes its input."""
    # Accelerate's hooks name the device to which an offloaded layer is brought for its turn.
    hooks = [getattr(layer, "_hf_hook", None) for layer in network.modules()]
    hooks += [part for hook in hooks for part in getattr(hook, "hooks", ())]
    named = dict.fromkeys(getattr(hook, "execution_device", None) for hook in hooks)
    found = [_with_index(device) for device in named if device is not None]
    found += [tensor.device for tensor in chain(network.parameters(), network.buffers())]
    return sorted(dict.fromkeys(found), key=lambda device: device.type == "meta")


def moved(tensor: Tensor, device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """The tensor on `device`, as `dtype` or else its own type. MPS has no float64."""
    if device.type == "mps" and (dtype or tensor.dtype) == torch.float64:
        dtype = torch.float32
    return tensor.to(device, dtype, non_blocking=device.type == "cuda")


def default_device() -> torch.device:
    """Where a new tensor goes, under torch.set_default_device or ``with torch.device(...)``."""
    return _with_index(None)


def on_host() -> AbstractContextManager[Any]:
    """Make new tensors on the host, also in code that is not ours, whatever the default device."""
    # A device's context slows every call of PyTorch, so it is entered only where it is needed.
    return nullcontext() if default_device().type == "cpu" else torch.device("cpu")


def _with_index(device: Device) -> torch.device:
    return torch.empty(0, device=device).device
