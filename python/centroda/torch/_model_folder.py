"""Finding the files from which a network of transformers was loaded.

A network records the name of its folder or hub repository, but not the `revision`, `subfolder`
or `cache_dir` that it was loaded with. So the copies on disk are compared with its weights.
"""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import torch
from torch import Tensor, nn

from ._devices import on_host

# A matrix is known by its shape and this many values, since transformers renames some on loading.
_VALUES_COMPARED = 16
# A copy need not hold every matrix, since a pooler, a head or an adapter may be new.
_LEAST_SHARE_HELD = 0.5


@dataclass(frozen=True)
class ModelFolder:
    """A folder of a local model or of a hub repository."""

    source: str
    subfolder: tuple[str, ...] = ()
    snapshot: Path | None = None  # CACHE/models--NAME/snapshots/COMMIT, if the revision is known

    def __str__(self) -> str:
        return self.source if self.path is None else str(self.path)

    @property
    def path(self) -> Path | None:
        top = Path(self.source) if os.path.isdir(self.source) else self.snapshot
        return top and top.joinpath(*self.subfolder)

    @property
    def is_default(self) -> bool:
        """Whether ``from_pretrained(source)`` would read it: the top of the main branch."""
        if self.subfolder or self.snapshot is None:
            return not self.subfolder
        main = self.snapshot.parents[1] / "refs" / "main"
        return main.is_file() and main.read_text().strip() == self.snapshot.name

    def above(self) -> "ModelFolder | None":
        if self.subfolder:
            return replace(self, subfolder=self.subfolder[:-1])
        is_local = os.path.isdir(self.source)
        return ModelFolder(os.path.dirname(os.path.abspath(self.source))) if is_local else None

    def read_json(self, name: str) -> Any:
        """None if the model has no such file, and an OSError if that cannot be told."""
        file = PurePosixPath(*self.subfolder, name)
        path = Path(self.source, file) if os.path.isdir(self.source) else self._fetch(str(file))
        return json.loads(path.read_bytes()) if path and path.exists() else None

    def _fetch(self, file: str) -> Path | None:
        from huggingface_hub import errors, file_exists, hf_hub_download, try_to_load_from_cache

        commit, cache = None, None
        try:
            if self.snapshot is not None:
                commit, cache = self.snapshot.name, self.snapshot.parents[2]
                for place in cache, None:
                    known = try_to_load_from_cache(self.source, file, place, commit)
                    if known is not None:  # a path, or a record that there is no such file
                        return Path(known) if isinstance(known, str) else None
                cache = cache if os.access(cache, os.W_OK) else None
            return Path(hf_hub_download(self.source, file, revision=commit, cache_dir=cache))
        except errors.LocalEntryNotFoundError as error:
            # The hub is out of reach, or a mirror gave a 404 that does not say what it lacks.
            status = getattr(getattr(error.__cause__, "response", None), "status_code", None)
            config = "/".join([*self.subfolder, "config.json"])
            if status == 404 and file_exists(self.source, config, revision=commit):
                return None
            raise
        except errors.EntryNotFoundError:
            return None
        except errors.HFValidationError as error:  # a folder that has gone
            raise FileNotFoundError(self.source) from error


def possible_folders(
    source: str, network: nn.Module, tokenizer: Any
) -> tuple[list[ModelFolder], bool]:
    """The folders that the network may come from, likeliest first, and whether it must.

    One from the hub may also come from a cache that neither the settings nor the tokenizer name.
    """
    beside_tokenizer = _tokenizer_folder(tokenizer)
    is_local = os.path.isdir(source)
    tops = [ModelFolder(source)] if is_local else _snapshots(source, beside_tokenizer)
    copies = [copy for top in tops for copy in _folders_with_weights(top)]
    holding = _holding(network, copies)
    folders = sorted(holding or copies, key=lambda folder: not folder.is_default)
    # A tokenizer from anywhere but the default place shows what the caller asked for.
    asked = [f for f in folders if not f.is_default and _is_same(f.path, beside_tokenizer)]
    if not (asked or holding or is_local or any(folder.is_default for folder in folders)):
        folders = []  # nothing speaks for these cached copies, so the hub's main branch is likelier
    return asked or folders or [ModelFolder(source)], is_local or bool(holding)


def _is_same(first: Path | None, second: Path | None) -> bool:
    return first is not None and second is not None and first.resolve() == second.resolve()


def _tokenizer_folder(tokenizer: Any) -> Path | None:
    """A tokenizer keeps the path of its vocabulary, unless it has only a tokenizer.json."""
    options = getattr(tokenizer, "init_kwargs", {})
    paths = [options.get(name) for name in getattr(tokenizer, "vocab_files_names", ())]
    paths.append(getattr(tokenizer, "vocab_file", None))
    return next((Path(path).absolute().parent for path in paths if isinstance(path, str)), None)


def _snapshots(repository: str, beside_tokenizer: Path | None) -> list[ModelFolder]:
    """Each revision of the repository in the tokenizer's cache or in the default one."""
    from huggingface_hub import constants

    name = "--".join(["models", *repository.split("/")])
    parents = beside_tokenizer.parents if beside_tokenizer else ()
    places = [Path(constants.HF_HUB_CACHE, name), *(p for p in parents if p.name == name)]
    by_commit = {path.name: path for place in places for path in sorted(place.glob("snapshots/*"))}
    return [ModelFolder(repository, snapshot=path) for path in by_commit.values()]


def _folders_with_weights(top: ModelFolder) -> list[ModelFolder]:
    root = top.snapshot or Path(top.source)
    return [
        replace(top, subfolder=folder.relative_to(root).parts)
        for folder in sorted(config.parent for config in root.rglob("config.json"))
        if any(folder.glob("*.safetensors")) or any(folder.glob("pytorch_model*.bin"))
    ]


def _holding(network: nn.Module, copies: list[ModelFolder]) -> list[ModelFolder]:
    """The copies that hold most of the network's matrices, and those that cannot be compared."""
    matrices = [
        (matrix.dtype, _mark(matrix.shape, _corner(matrix, matrix.ndim)))
        for matrix in network.parameters()
        if type(matrix) is nn.Parameter  # not quantised or sharded
        and matrix.ndim > 1
        and matrix.is_floating_point()
        and not matrix.is_meta
    ]
    shares = {copy: _share_held(matrices, Path(str(copy))) for copy in copies}
    most = max([_LEAST_SHARE_HELD, *filter(None, shares.values())])
    return [copy for copy, share in shares.items() if share in (most, None)]


def _share_held(matrices: list[tuple[torch.dtype, Any]], folder: Path) -> float | None:
    from safetensors import SafetensorError, safe_open

    types, stored = {dtype for dtype, _ in matrices}, set()
    try:
        for path in folder.glob("*.safetensors"):
            with on_host(), safe_open(path, "pt") as file:
                for name in file.keys():  # noqa: SIM118
                    shape = file.get_slice(name).get_shape()
                    if len(shape) > 1:
                        corner = _corner(file.get_slice(name), len(shape))
                        stored |= {(dtype, _mark(shape, corner.to(dtype))) for dtype in types}
    except (OSError, SafetensorError):
        return None
    return sum(m in stored for m in matrices) / len(matrices) if matrices and stored else None


def _corner(matrix: Any, ndim: int) -> Tensor:
    return matrix[(slice(1),) * (ndim - 1) + (slice(_VALUES_COMPARED),)]


def _mark(shape: Any, corner: Tensor) -> tuple[Any, ...]:
    return tuple(shape), *corner.flatten().tolist()
