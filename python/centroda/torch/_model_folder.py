"""Finding the files from which a network of transformers was loaded.

A network records the name of its folder or hub repository, but not the `revision`, `subfolder`
or `cache_dir` that it was loaded with. So the copies on disk are compared with its weights.
"""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from torch import nn

from ._stored_weights import UNRELATED, Weights, typical

_WEIGHT_FILES = ("*.safetensors", "pytorch_model*.bin")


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


class Origin:
    """What a network's weights and its tokenizer show of the folder that it came from."""

    def __init__(self, source: str, network: nn.Module, tokenizer: Any) -> None:
        self._source, self._is_local = source, os.path.isdir(source)
        self._weights = Weights(network)
        self._beside_tokenizer = _tokenizer_folder(tokenizer)
        tops = [ModelFolder(source)] if self._is_local else self._snapshots()
        self._distances = {
            copy: self._weights.distances(Path(str(copy)))
            for top in tops
            for copy in _folders_with_weights(top)
        }

    def folders(self) -> list[ModelFolder]:
        """The copies whose weights are nearest to the network's, the likeliest first."""
        folders = sorted(self._nearest(), key=lambda folder: not folder.is_default)
        # A tokenizer from anywhere but the default place shows what the caller asked for.
        asked = [f for f in folders if not f.is_default and self._has_tokenizer(f)]
        if asked or any(f.is_default or self._distance(f) < UNRELATED for f in folders):
            return asked or folders
        return [ModelFolder(self._source)]  # nothing speaks for any copy

    def is_explained_by(self, folder: ModelFolder) -> bool:
        """Whether this folder accounts for the network's weights.

        Weights that are as they were loaded must be the folder's own, since a revision in a cache
        that cannot be seen is often a near relative. A local model has no such revisions.
        """
        if self._is_local and not self._distances:  # its weights are gone, or of another format
            return Path(self._source, "config.json").exists()
        is_seen = self._is_local or self._has_tokenizer(folder)
        if self._weights.are_changed and is_seen and self._nothing_is_nearer(folder):
            return True
        if folder.path is None:
            distance = typical(self._weights.distances_on_the_hub(self._source))
        else:
            distance = self._distance(folder)
        return distance < UNRELATED if self._weights.are_changed or self._is_local else not distance

    def has_weights(self, folder: ModelFolder) -> bool:
        return any(_is_same(copy.path, folder.path) for copy in self._distances)

    def _distance(self, folder: ModelFolder) -> float:
        """A copy that cannot be compared may be the right one, so it is at 0."""
        found = [d for copy, d in self._distances.items() if _is_same(copy.path, folder.path)]
        return typical(np.nan_to_num(found[0])) if found else UNRELATED

    def _nothing_is_nearer(self, folder: ModelFolder) -> bool:
        return all(self._distance(folder) <= self._distance(copy) for copy in self._distances)

    def _nearest(self) -> list[ModelFolder]:
        """Each matrix votes for the copies that are at most twice as far as the nearest."""
        compared = {copy: d for copy, d in self._distances.items() if not np.isnan(d).any()}
        least = np.min(list(compared.values()) or [np.zeros(1)], 0)
        votes = {copy: (distances <= 2 * least).sum() for copy, distances in compared.items()}
        most = max(votes.values(), default=0)
        return [copy for copy in self._distances if votes.get(copy, most) == most]

    def _has_tokenizer(self, folder: ModelFolder) -> bool:
        path = folder.path
        if path is None and self._beside_tokenizer:  # a main branch whose weights are not cached
            path = next((top.path for top in self._snapshots() if top.is_default), None)
        return _is_same(path, self._beside_tokenizer)

    def _snapshots(self) -> list[ModelFolder]:
        """Each revision of the repository in the tokenizer's cache or in the default one."""
        default = cached_repository(self._source)
        parents = self._beside_tokenizer.parents if self._beside_tokenizer else ()
        places = [default, *(parent for parent in parents if parent.name == default.name)]
        by_commit = {p.name: p for place in places for p in sorted(place.glob("snapshots/*"))}
        return [ModelFolder(self._source, snapshot=path) for path in by_commit.values()]


def cached_repository(repository: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, "--".join(["models", *repository.split("/")]))


def _is_same(first: Path | None, second: Path | None) -> bool:
    return first is not None and second is not None and first.resolve() == second.resolve()


def _tokenizer_folder(tokenizer: Any) -> Path | None:
    """A tokenizer keeps the path of its vocabulary, unless it has only a tokenizer.json."""
    options = getattr(tokenizer, "init_kwargs", {})
    paths = [options.get(name) for name in getattr(tokenizer, "vocab_files_names", ())]
    paths.append(getattr(tokenizer, "vocab_file", None))
    return next((Path(path).absolute().parent for path in paths if isinstance(path, str)), None)


def _folders_with_weights(top: ModelFolder) -> list[ModelFolder]:
    """Links are followed, unless they lead back up or to a folder that has been searched."""
    root = top.snapshot or Path(top.source)
    found, seen = [], set(root.resolve().parents)
    for name, inside, files in os.walk(root, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen:
            inside.clear()
            continue
        seen.add(folder.resolve())
        inside.sort()
        if "config.json" in files and any(any(folder.glob(kind)) for kind in _WEIGHT_FILES):
            found.append(replace(top, subfolder=folder.relative_to(root).parts))
    return found
