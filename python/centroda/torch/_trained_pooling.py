"""Reading from a sentence encoder's files how it was trained to give a text's row.

This serves a bare network of transformers. A ``SentenceTransformer`` does all of it for itself,
so each message here offers one.
"""

import warnings
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from weakref import WeakKeyDictionary

from torch import nn

from ._model_folder import ModelFolder, Origin, cached_repository
from ._pooling import FLAGS, MODES, Pooling

_WAYS_OUT = (
    "Pass FeatureExtractor a SentenceTransformer, load the network from a folder that holds just "
    'this model, or choose with FeatureExtractor\'s `pooling`, such as "mean" or "cls".'
)

# "auto" follows all of an encoder's settings. "basic" is what it meant to earlier releases, whose
# pickles and checkpoints keep it: the settings at the top of the source, without the default
# prompt, `include_prompt` and `truncate_dim`.
Reading = Literal["auto", "basic"]

found_poolings: dict[Reading, WeakKeyDictionary[nn.Module, Pooling | None]] = {
    "auto": WeakKeyDictionary(),
    "basic": WeakKeyDictionary(),
}


def trained_pooling(backbone: nn.Module, reading: Reading, tokenizer: Any = None) -> Pooling | None:
    """What the folder or hub repository of a transformers model says; None if it says nothing.

    The model itself does not know: its ``pooler_output`` is a layer that sentence encoders leave
    untrained. The tokenizer helps to find the files.
    """
    source = str(getattr(getattr(backbone, "config", None), "name_or_path", ""))
    found = found_poolings[reading]
    if source and backbone not in found:
        doubts: list[str] = []
        try:
            if reading == "basic":
                pooling = _find_basic_pooling(source, backbone.config)
            else:
                pooling, doubts = _find_pooling(source, backbone, tokenizer)
        except OSError as error:
            pooling = None
            doubts = [
                f"Could not find out whether {source} was trained with a pooling of its own "
                f"({type(error).__name__})."
            ]
        if doubts:
            warnings.warn(" ".join([*doubts, _WAYS_OUT]), stacklevel=2)
        found[backbone] = pooling
    return found.get(backbone)


def _find_basic_pooling(source: str, config: Any) -> Pooling | None:
    commit = getattr(config, "_commit_hash", None)  # which older versions of transformers keep
    snapshot = cached_repository(source) / "snapshots" / commit if commit else None
    folder = ModelFolder(source, snapshot=snapshot)
    paths = _step_paths(folder)
    return _read_basics(folder, paths, folder)[0] if "Pooling" in paths else None


def _find_pooling(
    source: str, backbone: nn.Module, tokenizer: Any
) -> tuple[Pooling | None, list[str]]:
    """The pooling in the likeliest folder, and a sentence for each reason to doubt it."""
    origin = Origin(source, backbone, tokenizer)
    likeliest, *others = origin.folders()
    folder = _with_settings(likeliest)
    pooling, doubts = _read_pooling(folder)
    rivals = [str(other) for other in others if not _has_pooling(other, pooling)]
    if rivals:
        doubts.append(
            f"The pooling is read from {folder}, but the network may as well come from "
            f"{' or '.join(rivals)}, which may have another."
        )
    elif (pooling or not origin.has_weights(folder)) and not origin.is_explained_by(folder):
        doubts.append(
            f"The pooling is read from {folder}, but no copy of {source} was found that has both "
            "settings and the network's weights. That is wrong if it comes from another revision "
            "or subfolder."
        )
    return pooling, doubts


def _with_settings(copy: ModelFolder) -> ModelFolder:
    """A subfolder with no settings, such as a checkpoint, stands for the encoder around it."""
    above = copy
    folder, paths = _read_steps(above)
    while not paths and above.subfolder:
        above = replace(above, subfolder=above.subfolder[:-1])
        folder, paths = _read_steps(above)
    if above is copy or not paths:
        return copy
    inside = PurePosixPath(paths.get("Transformer", "")).parts
    return replace(folder, subfolder=folder.subfolder + inside)


def _has_pooling(folder: ModelFolder, pooling: Pooling | None) -> bool:
    try:
        return _read_pooling(_with_settings(folder))[0] == pooling
    except (OSError, ValueError):
        return False


def _read_basics(
    folder: ModelFolder, paths: dict[str, str], network_folder: ModelFolder
) -> tuple[Pooling, dict[str, Any], dict[str, Any]]:
    """The basic pooling, and all the options of the pooling step and of the network's step."""
    others = sorted(paths.keys() - {"Transformer", "Pooling", "Normalize"})
    if others:
        raise ValueError(
            f"{folder.source} was trained with {' and '.join(others)} layers that transformers "
            f"does not load. Pass FeatureExtractor a SentenceTransformer({folder.source!r}), or "
            'do without them by pooling="mean".'
        )
    options = folder.read_json(f"{paths['Pooling']}/config.json")
    if options is None:
        raise FileNotFoundError(f"{folder} has no {paths['Pooling']}/config.json.")
    modes = options.get("pooling_mode") or [mode for mode in MODES if options.get(FLAGS[mode])]
    modes = (modes,) if isinstance(modes, str) else tuple(modes)
    if not modes or not set(modes) <= set(MODES):
        raise ValueError(f"{folder} pools by {modes}. Pass `pooling` one of {MODES}.")
    text = network_folder.read_json("sentence_bert_config.json") or {}
    limit, lower_case = text.get("max_seq_length"), text.get("do_lower_case", False)
    return Pooling(modes, "Normalize" in paths, limit, lower_case), options, text


def _read_pooling(network_folder: ModelFolder) -> tuple[Pooling | None, list[str]]:
    folder, paths = _read_steps(network_folder)
    if "Pooling" not in paths:
        return None, []
    pooling, options, text = _read_basics(folder, paths, network_folder)
    if "message" in text.get("modality_config", ()):
        raise ValueError(
            f"{folder} was trained on texts in a chat template, which only sentence-transformers "
            f"applies. {_WAYS_OUT}"
        )
    doubts = [
        f"{folder} sets {name}={text[name]}, which only sentence-transformers applies."
        for name in ("processing_kwargs", "processor_kwargs", "tokenizer_args")
        if text.get(name)
    ]
    pooling = replace(pooling, include_prompt=options.get("include_prompt", True))
    try:
        model = folder.read_json("config_sentence_transformers.json") or {}
    except OSError:
        return pooling, [*doubts, f"Could not find out whether {folder} has a default prompt."]
    prompts = model.get("prompts") or {}
    if default := prompts.get(model.get("default_prompt_name")):
        pooling = replace(pooling, prompts=(default, *sorted(filter(None, prompts.values()))))
    return replace(pooling, truncate_dim=model.get("truncate_dim")), doubts


def _read_steps(network_folder: ModelFolder) -> tuple[ModelFolder, dict[str, str]]:
    """The folder whose modules.json has the network as a step, and the path of each step in it.

    Some encoders keep their network one folder down, which sentence-transformers names after the
    step, as in ``0_Transformer``.
    """
    name, above = Path(str(network_folder)).absolute().name, network_folder.above()
    if above is not None and name.endswith("Transformer"):
        paths = _step_paths(above)
        if paths.get("Transformer") == name:
            return above, paths
    return network_folder, _step_paths(network_folder)


def _step_paths(folder: ModelFolder) -> dict[str, str]:
    steps = folder.read_json("modules.json") or []
    return {step["type"].rpartition(".")[2]: step["path"] for step in steps}
