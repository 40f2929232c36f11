"""Episodic training."""

import copy
import math
import os
import time
import warnings
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau
from torch.utils.data import Dataset
from tqdm.auto import tqdm

from centroda import _parameters as parameters

from ._checkpoint import can_be_read_back, read_checkpoint, write_checkpoint
from ._data_sketch import same_data, sketch
from ._devices import Device, devices_of, moved, on_host, place
from ._evaluation import evaluate
from ._extractor import FeatureExtractor
from ._forward import embed_batch
from ._inputs import Inputs, collate, load_batches, padding_token
from ._sampler import EpisodeSampler
from ._seeding import seeded
from ._trained_pooling import Reading, trained_pooling

# Reading a loss waits for the device, so losses are read this many at a time.
_EPISODES_BETWEEN_READS = 20
# The streams of random numbers of one episode.
_LOADING, _STEPPING, _VALIDATING = 1, 2, 3


@dataclass
class TrainingHistory:
    """What `train` returns. After a resume it covers the whole run.

    Attributes
    ----------
    loss, accuracy : list of n_episodes floats
        The cross-entropy and the accuracy of each training episode's queries.
    validation : dict of int to float
        The validation accuracy, by the number of episodes trained.
    best_episode : int or None
        The key of the best validation accuracy; the earliest on a tie.
    seconds : float
        The time taken, validation included.
    """

    loss: list[float] = field(default_factory=list, repr=False)
    accuracy: list[float] = field(default_factory=list, repr=False)
    validation: dict[int, float] = field(default_factory=dict)
    best_episode: int | None = None
    seconds: float = 0.0


def train(
    head: nn.Module,
    dataset: Any,
    sampler: EpisodeSampler,
    *,
    backbone: nn.Module,
    optimizer: Optimizer | None = None,
    scheduler: LRScheduler | None = None,
    validation: tuple[Any, EpisodeSampler] | None = None,
    validate_every: int = 500,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: int = 500,
    device: Device = None,
    autocast: torch.dtype | None = None,
    num_workers: int = 0,
    verbose: bool = False,
) -> TrainingHistory:
    """Train a backbone and a head in place, with one step for each of the sampler's episodes.

    The loss is the cross-entropy of the queries. Augmentation and dropout are seeded from the
    sampler's seed and the episode's number, so a run gives the same weights for any
    `num_workers` and however often it is resumed, as long as the device's kernels are
    deterministic. The modules are left in evaluation mode.

    Parameters
    ----------
    head : Module
        Called as ``head(support, support_labels, query, n_way=n_way)``.
    dataset : map-style dataset, array or tensor of n_rows items
        As for `evaluate`.
    sampler : EpisodeSampler
        The episodes, built from this dataset's labels.
    backbone : Module
        The network. ``torch.nn.Identity()`` trains a head alone, on fixed features.
    optimizer : Optimizer, optional
        By default Adam at 1e-3, with a weight decay of 5e-4 on the backbone.
    scheduler : LRScheduler, optional
        Stepped after each episode. A `ReduceLROnPlateau` is stepped after each validation
        instead, with the error rate.
    validation : (dataset, EpisodeSampler), optional
        Evaluated every `validate_every` episodes and at the end. The modules finish with the
        weights that did best on it.
    validate_every : int, default=500
    checkpoint : path, optional
        Written every `checkpoint_every` episodes and at the end. If the file exists the run
        resumes from it; a sampler with more episodes extends a finished run. A file from other
        data or another set-up is refused. Before PyTorch 2.10 a crafted file can run code.
    checkpoint_every : int, default=500
    device : torch.device or str, optional
        The modules are moved there. By default the backbone is not moved, and the head joins it.
    autocast : {torch.bfloat16, torch.float16}, optional
        Run the backbone in mixed precision; float16 gets loss scaling.
    num_workers : int, default=0
        The processes that load episodes.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    TrainingHistory

    Notes
    -----
    A resumed run takes its learning rate and its schedule's state from the checkpoint. That state
    may hold NumPy's numbers and arrays, and other objects draw a warning at the start. With the
    same number of threads the run equals an unbroken one bit for bit, unless an augmentation has a
    generator of its own. On CUDA that also needs ``torch.use_deterministic_algorithms(True)``.

    A checkpoint notices a change of about 10⁻⁴ of a row's length. It covers every row of an array,
    a tensor or a ``TensorDataset`` of up to 2²⁸ values, evenly spaced rows of a larger one, and 64
    rows of any other dataset. If those differ between two loads, or the checkpoint is from version
    0.1, the run resumes with a warning.

    Checkpoints are read with ``weights_only=True``. Before PyTorch 2.10 a crafted file gets past
    that (CVE-2025-32434 and CVE-2026-24747), so resuming warns there.

    Examples
    --------
    >>> import torch
    >>> from sklearn.datasets import load_digits
    >>> from centroda.torch import EpisodeSampler, LFDHead, train
    >>> X, y = load_digits(return_X_y=True)
    >>> head, sampler = LFDHead(learn_temperature=True), EpisodeSampler(y, n_episodes=30)
    >>> len(train(head, X / 16, sampler, backbone=torch.nn.Linear(64, 16)).loss)
    30
    """
    parameters.count("validate_every", validate_every)
    parameters.count("checkpoint_every", checkpoint_every)
    episodes = _Episodes(dataset, sampler, padding_token(backbone))
    if validation is not None:
        validation[1]._check_dataset(validation[0])
    run = _Run(backbone, head, sampler, optimizer, scheduler, device, autocast, num_workers)
    run.check_scheduler(has_validation=validation is not None)
    path = None if checkpoint is None else Path(checkpoint)
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        run.prepare_checkpoints(dataset, validation)
        if path.exists():
            run.resume(path, episodes)
    run.find_pooling(episodes)

    start = len(run.history.loss)
    loader = load_batches(
        episodes, batch_size=None, sampler=range(start, len(sampler)), num_workers=num_workers
    )
    run.modules.train()
    with tqdm(
        desc="Training", total=len(sampler), initial=start, unit="episode", disable=not verbose
    ) as bar:
        for done, batch in enumerate(loader, start + 1):
            run.step(batch, done)
            bar.update()
            if done % _EPISODES_BETWEEN_READS == 0:
                bar.set_postfix(loss=run.read_losses(), refresh=False)
            if validation is not None and done % validate_every == 0:
                run.validate(*validation)
            if path is not None and (done % checkpoint_every == 0 or done == len(sampler)):
                run.save(path)
    # This comes after the last checkpoint, so an extended run equals one that never stopped.
    if validation is not None and len(sampler) not in run.history.validation:
        run.validate(*validation)
    return run.finish()


class _Episodes(Dataset[Any]):
    """Item i is the whole of episode i, so that one worker loads it under one seed."""

    def __init__(self, dataset: Any, sampler: EpisodeSampler, padding: int) -> None:
        self._inputs = Inputs(dataset)
        self._padding = padding
        self._sampler = sampler
        sampler._check_dataset(self._inputs)

    def __getitem__(self, episode: int) -> Any:
        with seeded([], self._sampler.random_state, episode, _LOADING):
            return collate([self._inputs[row] for row in self._sampler[episode]], self._padding)

    def are_tokenized(self) -> bool:
        with on_host(), seeded([], 0):
            item = self._inputs[0]
        return isinstance(item, dict) and "input_ids" in item


class _Run:
    """Everything that changes during training."""

    def __init__(
        self,
        backbone: nn.Module,
        head: nn.Module,
        sampler: EpisodeSampler,
        optimizer: Optimizer | None,
        scheduler: LRScheduler | None,
        device: Device,
        autocast: torch.dtype | None,
        num_workers: int,
    ) -> None:
        self.device = place(place(device, backbone, head), head)
        self.devices = list(dict.fromkeys([self.device, *devices_of(backbone)]))
        self.pooling: Reading | None = "auto"
        self.data: dict[str, Any] = {}
        self.backbone, self.head, self.sampler = backbone, head, sampler
        self.autocast, self.num_workers = autocast, num_workers
        self.modules = nn.ModuleDict({"backbone": backbone, "head": head})
        if not any(parameter.requires_grad for parameter in self.modules.parameters()):
            raise ValueError(
                "Neither the backbone nor the head has a parameter to train. Unfreeze the "
                "backbone, or use the head as it is with `evaluate`."
            )
        self.optimizer = optimizer or _default_optimizer(backbone, head)
        self.scheduler = scheduler
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=autocast == torch.float16)
        self.support_labels = sampler.support_labels.to(self.device)
        self.query_labels = sampler.query_labels.to(self.device)
        self.history = TrainingHistory()
        self.best_weights: dict[str, Tensor] | None = None
        self.unread: list[Tensor] = []
        self.started = time.perf_counter()

    def check_scheduler(self, has_validation: bool) -> None:
        if self.scheduler is not None and self.scheduler.optimizer is not self.optimizer:
            raise ValueError("The scheduler belongs to another optimizer. Pass both together.")
        if isinstance(self.scheduler, ReduceLROnPlateau) and not has_validation:
            raise ValueError("ReduceLROnPlateau follows the validation error. Pass `validation`.")

    def find_pooling(self, episodes: _Episodes) -> None:
        """Read an encoder's settings while its weights still show which files it came from."""
        takes_tokens = getattr(self.backbone, "main_input_name", None) == "input_ids"
        if self.pooling and takes_tokens and episodes.are_tokenized():
            trained_pooling(self.backbone, self.pooling)

    def step(self, batch: Any, episode: int) -> None:
        with seeded(self.devices, self.sampler.random_state, episode, _STEPPING):
            features = embed_batch(
                self.backbone, batch, self.device, self.autocast, pooling=self.pooling
            )
            support, query = self.sampler.split(moved(features, self.device))
            logits = self.head(support, self.support_labels, query, n_way=self.sampler.n_way)
            loss = nn.functional.cross_entropy(logits, self.query_labels)
            self.modules.zero_grad()
            self.scaler.scale(loss).backward()
            self.scaler.step(self.optimizer)
            self.scaler.update()
        self.step_scheduler(episode)
        accuracy = (logits.argmax(-1) == self.query_labels).to(loss.dtype).mean()
        self.unread.append(torch.stack([loss.detach(), accuracy]))

    def step_scheduler(self, episode: int) -> None:
        if self.scheduler is None or isinstance(self.scheduler, ReduceLROnPlateau):
            return
        if episode > 1:
            self.scheduler.step()
            return
        # Loss scaling may skip the first step, which PyTorch takes for calls in the wrong order.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Detected call of `lr_scheduler.step")
            self.scheduler.step()

    def read_losses(self) -> float:
        """Bring the history up to date, and return the recent mean loss."""
        for loss, accuracy in torch.stack(self.unread).tolist() if self.unread else []:
            if not math.isfinite(loss):
                raise ValueError(
                    f"The loss of episode {len(self.history.loss) + 1} is {loss}. Check the "
                    "inputs for NaN, lower the learning rate, or give the head a higher "
                    "temperature with learn_temperature=True."
                )
            self.history.loss.append(loss)
            self.history.accuracy.append(accuracy)
        self.unread.clear()
        self.history.seconds = time.perf_counter() - self.started
        recent = self.history.loss[-_EPISODES_BETWEEN_READS:]
        return sum(recent) / len(recent)

    def validate(self, dataset: Any, sampler: EpisodeSampler) -> None:
        self.read_losses()
        extractor = FeatureExtractor(
            self.backbone,
            pooling=self.pooling and "auto",
            batch_size=256,
            autocast=self.autocast,
            num_workers=self.num_workers,
        )
        extractor._reading = self.pooling or "auto"
        with seeded(self.devices, sampler.random_state, 0, _VALIDATING):
            scores = evaluate(self.head, dataset, sampler, backbone=extractor, device=self.device)
        accuracy, _ = scores.accuracy()
        history = self.history
        if accuracy > max(history.validation.values(), default=-1):
            history.best_episode = len(history.loss)
            self.best_weights = copy.deepcopy(self.modules.state_dict())
        history.validation[len(history.loss)] = accuracy
        if isinstance(self.scheduler, ReduceLROnPlateau):
            self.scheduler.step(1 - accuracy if self.scheduler.mode == "min" else accuracy)

    def finish(self) -> TrainingHistory:
        self.read_losses()
        if self.best_weights is not None:
            self.modules.load_state_dict(self.best_weights)
        self.modules.zero_grad()
        self.modules.eval()
        return self.history

    def prepare_checkpoints(
        self, dataset: Any, validation: tuple[Any, EpisodeSampler] | None
    ) -> None:
        self.data = {"dataset": sketch(Inputs(dataset))}
        if validation is not None:
            self.data["validation dataset"] = sketch(Inputs(validation[0]))
            self.data["validation sampler"] = [validation[1]._fingerprint(), len(validation[1])]
        for name, part in self._parts().items():
            if not can_be_read_back(part.state_dict()):
                warnings.warn(
                    f"The {name}'s state_dict holds objects other than tensors, arrays and plain "
                    "values, so this run's checkpoints cannot be resumed. Leave them out of it.",
                    stacklevel=3,
                )

    def save(self, path: Path) -> None:
        self.read_losses()
        state = {name: part.state_dict() for name, part in self._parts().items()}
        state.update(setup=self._setup(), history=asdict(self.history), best=self.best_weights)
        state.update(data=self.data, pooling=self.pooling)
        write_checkpoint(path, state)

    def resume(self, path: Path, episodes: _Episodes) -> None:
        state = read_checkpoint(path)
        for name, value in self._setup().items():
            if state["setup"][name] != value:
                raise _written_with_another(name, path)
        history = TrainingHistory(**state["history"])
        if len(history.loss) > len(self.sampler):
            raise ValueError(
                f"{path} has been trained for {len(history.loss)} episodes, and the sampler has "
                f"{len(self.sampler)}. Raise n_episodes, or pass another path to start afresh."
            )
        self._check_data(state.get("data"), history, path)
        self.pooling = state.get("pooling")  # a run of format 1 goes on as it began
        self.find_pooling(episodes)
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.history, self.best_weights = history, state["best"]
        self.started -= history.seconds

    def _check_data(
        self, saved: dict[str, Any] | None, history: TrainingHistory, path: Path
    ) -> None:
        names = ["dataset"]
        if history.validation and "validation dataset" in self.data:
            names += ["validation dataset", "validation sampler"]
        elif history.validation and len(history.loss) < len(self.sampler):
            raise ValueError(
                f"{path} was written with validation, and without it the run would end with the "
                "weights that did best so far. Pass the same `validation`."
            )
        if saved is None:
            warnings.warn(
                f"{path} is of format 1, which does not record its data. Its scores hold only if "
                "these are the same.",
                stacklevel=4,
            )
            return
        for name in names:
            old, new = saved[name], self.data[name]
            is_same = same_data(old, new) if isinstance(new, Tensor) else old == new
            if is_same is None:
                warnings.warn(
                    f"The {name} gives other values each time that it is read, so it cannot be "
                    f"compared with that of {path}. The scores hold only if it is the same.",
                    stacklevel=4,
                )
            elif not is_same:
                raise _written_with_another(name, path)

    def _parts(self) -> dict[str, Any]:
        parts = {
            "backbone": self.backbone,
            "head": self.head,
            "optimizer": self.optimizer,
            "scheduler": self.scheduler,
            "scaler": self.scaler,
        }
        return {name: part for name, part in parts.items() if part is not None}

    def _setup(self) -> dict[str, Any]:
        """What a checkpoint must share with the run that resumes it."""
        groups = [len(group["params"]) for group in self.optimizer.param_groups]
        return {
            "sampler": self.sampler._fingerprint(),
            "backbone": _shapes(self.backbone),
            "head": [type(self.head).__name__, self.head.extra_repr(), _shapes(self.head)],
            "optimizer": [type(self.optimizer).__name__, groups],
            "scheduler": type(self.scheduler).__name__,
            "loss scaling (autocast)": self.scaler.is_enabled(),
        }


def _written_with_another(name: str, path: Path) -> ValueError:
    return ValueError(
        f"{path} was written with another {name}. Pass the same one to resume, or another path to "
        "start afresh."
    )


def _shapes(module: nn.Module) -> dict[str, list[int]]:
    return {name: list(tensor.shape) for name, tensor in module.named_parameters()}


def _default_optimizer(backbone: nn.Module, head: nn.Module) -> Optimizer:
    # Decay would pull a temperature towards 1, which is no simpler than any other value.
    groups: list[dict[str, Any]] = [
        {"params": list(backbone.parameters()), "weight_decay": 5e-4},
        {"params": list(head.parameters())},
    ]
    return torch.optim.Adam(groups, lr=1e-3)
