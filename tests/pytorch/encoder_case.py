"""The encoder whose extractor and checkpoint are kept in tests/fixtures. Never change it.

`store(FOLDER)` writes the installed version's files there, with their results. It needs the
encoder's settings in the working directory, as does every use of those files.
"""

import json
import pickle
import shutil
from pathlib import Path
from types import SimpleNamespace

import torch

from centroda.torch import EpisodeSampler, FeatureExtractor, ProtoHead, train

TOKENS = [{"input_ids": [row, 5 - row, 1], "attention_mask": [1, 1, 1]} for row in range(6)]
LABELS = [0, 1] * 3


class Encoder(torch.nn.Module):
    """A stand-in for a network of transformers, whose pickles change with its version."""

    main_input_name = "input_ids"

    def __init__(self):
        super().__init__()
        self.config = SimpleNamespace(name_or_path="encoder")
        self.table = torch.nn.Parameter(torch.arange(24.0).double().square().sin().view(6, 4))

    def forward(self, input_ids, attention_mask):
        return self.table[input_ids] * attention_mask.unsqueeze(2)


def write_settings(truncate_dim):
    files = {
        "modules.json": [{"type": "Pooling", "path": "."}],
        "config.json": {"pooling_mode": "max"},
        "config_sentence_transformers.json": {"truncate_dim": truncate_dim},
    }
    Path("encoder").mkdir(exist_ok=True)
    for name, content in files.items():
        Path("encoder", name).write_text(json.dumps(content))


def run(checkpoint, n_episodes):
    sampler = EpisodeSampler(LABELS, 2, 2, 1, n_episodes=n_episodes)
    how = {"validation": (TOKENS, EpisodeSampler(LABELS, 2, 1, 2, n_episodes=20))}
    history = train(ProtoHead(), TOKENS, sampler, backbone=Encoder(), checkpoint=checkpoint, **how)
    return [*history.loss, *history.validation.values()]


def store(folder):
    extractor = FeatureExtractor(Encoder())
    (folder / "extractor.pickle").write_bytes(pickle.dumps(extractor, 4))
    (folder / "extractor.json").write_text(json.dumps(extractor.transform(TOKENS).tolist()) + "\n")
    run(folder / "checkpoint.pt", 1)
    extended = run(shutil.copy(folder / "checkpoint.pt", "run.pt"), 3)
    (folder / "checkpoint.json").write_text(json.dumps(extended) + "\n")
