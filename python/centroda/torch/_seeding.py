"""Random draws that depend on the episode alone, whichever process makes them."""

import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch


@contextmanager
def seeded(devices: Iterable[torch.device], *key: int) -> Iterator[None]:
    """Seed the global generators that augmentations and dropout use, and put them back after."""
    generators = _generators(devices)
    states = [generator.get_state() for generator in generators]
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    torch_seed, python_seed, numpy_seed = np.random.SeedSequence(key).generate_state(3).tolist()
    try:
        for generator in generators:
            generator.manual_seed(torch_seed)
        random.seed(python_seed)
        np.random.seed(numpy_seed)  # noqa: NPY002
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            generator.set_state(state)
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def _generators(devices: Iterable[torch.device]) -> list[Any]:
    generators: list[Any] = [torch.default_generator]
    for device in devices:
        if device.type in ("cuda", "xpu"):
            generators.append(getattr(torch, device.type).default_generators[device.index])
        elif device.type == "mps":  # whose generator is public only through functions
            generators.append(
                SimpleNamespace(
                    get_state=torch.mps.get_rng_state,
                    set_state=torch.mps.set_rng_state,
                    manual_seed=torch.mps.manual_seed,
                )
            )
    return generators
