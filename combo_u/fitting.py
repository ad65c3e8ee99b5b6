"""Fitting an ensemble to rows: early stopping, the best members, and the cache."""

import logging
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import tqdm

from combo_u.settings import FitSettings
from offrl import checkpoint
from offrl.batch import Table
from offrl.data.feed import split_batch
from offrl.data.transitions import hash_arrays
from offrl.errors import InputError
from offrl.files import cache_root, derive_seed, digest, made_once
from offrl.learner import Learner, Loss, Trainable
from offrl.networks import MLP
from offrl.runtime import Runtime
from offrl.schema import plain
from offrl.units import Scaler

log = logging.getLogger(__name__)

VERSION = 1  # Part of the cache's key: raise it when fitting changes.
MOST_HELDOUT_ROWS = 2000
IMPROVEMENT = 0.01
FEWEST_UPDATES_BETWEEN_CHECKS = 200
NEGLIGIBLE = 1e-4  # Of the targets' variance. Without it, a model of noiseless data would improve by 1% for ever.

Examples = tuple[Tensor, Tensor]  # Inputs and targets, a row each


class Ensemble(nn.Module):
    """Members that are fitted side by side. Every parameter has the members as its first dimension."""

    heldout_error: Tensor

    def __init__(self, settings: FitSettings, parts: Sequence[Examples], outputs: int) -> None:
        super().__init__()
        self.counts = split_batch(settings.batch_size, settings.labelled_share, [len(inputs) for inputs, _ in parts])
        self.inputs = Scaler.fit([inputs for inputs, _ in parts], self.counts)
        self.net = MLP([len(self.inputs.centre), *settings.hidden, outputs], settings.members, F.silu)
        self.register_buffer("heldout_error", torch.tensor(0.0))

    @abstractmethod
    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """The sum over members, each on its own rows (members, rows, -1)."""

    @abstractmethod
    def error(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """For each member, on rows that they share."""

    def narrow(self, members: Tensor) -> None:
        for name, weight in list(self.named_parameters()):
            owner, _, attribute = name.rpartition(".")
            setattr(self.get_submodule(owner), attribute, nn.Parameter(weight[members], requires_grad=False))


class Fit(Trainable[Examples]):
    def __init__(self, settings: FitSettings, model: Ensemble, parts: Sequence[Examples]) -> None:
        super().__init__()
        self.settings, self.model = settings, model
        self.tables: Any = nn.ModuleList(map(Table, parts))

    def sample(self) -> Examples:
        members = self.settings.members
        drawn = [table.sample(members * count) for table, count in zip(self.tables, self.model.counts, strict=True)]
        inputs, targets = (torch.cat([x.unflatten(0, (members, -1)) for x in xs], 1) for xs in zip(*drawn, strict=True))
        return inputs, targets

    def losses(self, batch: Examples) -> Loss:
        loss = self.model.loss(*batch)
        return loss, {"loss": loss.detach()}

    def rates(self) -> list[tuple[Iterable[Tensor], float]]:
        return [(self.model.parameters(), self.settings.lr)]


def fitted[E: Ensemble](
    name: str,
    make: Callable[[FitSettings, Sequence[Examples]], E],
    settings: FitSettings,
    parts: Sequence[Examples],
    runtime: Runtime,
    seed: int,
) -> E:
    """The kept members of a model of `parts`. A miss writes the cache and then reads it, so it equals a hit."""
    parts = [part for part in parts if len(part[0]) >= 2]  # One row to fit and one to hold out
    if not parts:
        raise InputError(f"The {name} model needs at least two rows with a known outcome.")
    seed = derive_seed(name, seed if settings.seed is None else settings.seed)
    content = hash_arrays(*(column.numpy() for part in parts for column in part))
    key = digest([VERSION, content, plain(settings), seed, runtime.describe(), torch.__version__])
    with runtime.own_noise(seed):
        model = make(settings, parts)

        def fit(path: Path) -> None:
            _fit(name, model, settings, parts, runtime)
            checkpoint.save(path, {"model": model.state_dict()})

        state = checkpoint.load(made_once(cache_root() / "models" / f"{name}-{key[:24]}.pt", fit))["model"]
    model.narrow(torch.arange(settings.keep))
    model.load_state_dict(state)
    return model.to(runtime.device)


def _fit(name: str, model: Ensemble, settings: FitSettings, parts: Sequence[Examples], runtime: Runtime) -> None:
    """Each member ends at its own best held-out error."""
    training, heldout = [], []
    for inputs, targets in parts:
        held = min(max(int(settings.holdout * len(inputs)), 1), MOST_HELDOUT_ROWS)
        test, train = torch.randperm(len(inputs)).tensor_split([held])
        training.append((inputs[train], targets[train]))
        heldout.append((inputs[test].to(runtime.device), targets[test].to(runtime.device)))
    learner = Learner(Fit(settings, model, training), runtime)
    best = [weight.detach().clone() for weight in model.parameters()]
    lowest, to_beat, stale = torch.full((settings.members,), torch.inf, device=runtime.device), math.inf, 0
    epoch = sum(len(inputs) for inputs, _ in training) // settings.batch_size
    interval = min(max(epoch, FEWEST_UPDATES_BETWEEN_CHECKS), settings.check_every)
    with tqdm(desc=f"Fitting the {name} model", unit="update", disable=None, leave=False) as bar:
        while stale < settings.patience and learner.step < settings.max_updates:
            for _ in range(min(interval, settings.max_updates - learner.step)):
                learner.update()
            with torch.no_grad(), runtime.precision():
                errors = torch.stack([model.error(*part) for part in heldout], 1)
                error = (errors * errors.new_tensor(model.counts)).sum(1) / settings.batch_size
                better = error < lowest
                for kept, weight in zip(best, model.parameters(), strict=True):
                    kept[better] = weight[better]
            lowest, stale = error.where(better, lowest), stale + 1
            errors, members = lowest.topk(settings.keep, largest=False)
            if (mean := errors.mean().item()) < to_beat:
                to_beat, stale = (1 - IMPROVEMENT) * mean - NEGLIGIBLE, 0
            bar.set_postfix(error=mean, refresh=False)
            bar.update(learner.step - bar.n)
    if not math.isfinite(mean):
        raise FloatingPointError(f"Fitting the {name} model diverged.")
    for kept, weight in zip(best, model.parameters(), strict=True):
        weight.data = kept
    model.narrow(members)
    model.heldout_error.fill_(mean)
    log.info("Fitted the %s model in %d updates, to a held-out error of %.3g.", name, learner.step, mean)
