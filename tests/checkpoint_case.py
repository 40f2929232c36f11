"""The run whose checkpoints are kept in tests/fixtures. Never change it.

`python tests/checkpoint_case.py FOLDER` writes the installed version's checkpoint there, with the
results of loading it and of extending it.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from centroda.torch import EpisodeSampler, LFDHead, train

SAVED_AT, EXTENDED_TO = 4, 8
LABELS = np.arange(60) % 3
ROWS = np.sin(np.arange(360.0).reshape(60, 6) ** 2) + np.eye(3, 6)[LABELS]


def run(checkpoint, n_episodes, seed=0):
    torch.manual_seed(seed)
    modules = torch.nn.ModuleList([torch.nn.Linear(6, 3), LFDHead(learn_temperature=True)]).double()
    optimizer = torch.optim.SGD(modules.parameters(), lr=0.1, momentum=0.9)
    history = train(
        modules[1],
        ROWS[:30],
        EpisodeSampler(LABELS[:30], 3, 2, 3, n_episodes=n_episodes),
        backbone=modules[0],
        optimizer=optimizer,
        scheduler=torch.optim.lr_scheduler.MultiStepLR(optimizer, [3, 6], 0.5),
        validation=(ROWS[30:], EpisodeSampler(LABELS[30:], 3, 2, 3, n_episodes=10)),
        validate_every=2,
        checkpoint=checkpoint,
    )
    return {
        "loss": history.loss,
        "validation": list(history.validation.values()),
        "weights": modules[0].weight.flatten().tolist(),
    }


if __name__ == "__main__":
    path = Path(sys.argv[1], "checkpoint.pt")
    path.parent.mkdir(exist_ok=True)
    results = {SAVED_AT: run(path, SAVED_AT)}
    with tempfile.TemporaryDirectory() as folder:
        results[EXTENDED_TO] = run(shutil.copy(path, folder), EXTENDED_TO)
    path.with_suffix(".json").write_text(json.dumps(results) + "\n")
