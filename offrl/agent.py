"""What every offline agent shares: its real rows, its units and its way of acting."""

import copy
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from offrl.batch import Batch, Table
from offrl.data.feed import Feed, split_batch
from offrl.learner import Metrics, Trainable
from offrl.settings import AlgoSettings
from offrl.units import Scaler, Units


class Policy(nn.Module):
    """Raw observations (n, obs) in, actions (n, act) in the simulator's units out."""

    def __init__(self, units: Units, choose: nn.Module) -> None:
        super().__init__()
        self.units, self.choose = units, choose

    def forward(self, observation: Tensor) -> Tensor:
        return self.units.to_simulator(self.choose(self.units.observation(observation)))


def act(policy: nn.Module, observation: np.ndarray) -> np.ndarray:
    with torch.inference_mode():
        return policy(torch.from_numpy(observation)).numpy()


class Agent(Trainable[Batch]):
    """Batches are in the networks' units, and hold labelled rows first, then shared ones."""

    def __init__(self, settings: AlgoSettings, feed: Feed) -> None:
        super().__init__()
        self.batch_size, self.labelled_share = settings.batch_size, feed.labelled_share
        parts = [Batch.of(rows) for rows in feed.real()]
        self.lengths = [len(rows) for rows in feed.real()]
        self.tables: Any = nn.ModuleList(map(Table, parts))
        size = feed.task.observation_size
        scaler = Scaler(torch.zeros(size), torch.ones(size))
        if settings.scale_observations:
            scaler = Scaler.fit([part.observation for part in parts], self.counts(self.batch_size))
        self.units = Units(scaler, feed.task.action_low, feed.task.action_high)

    def counts(self, rows: int) -> list[int]:
        """How many of `rows` real rows are labelled, and how many shared if any are."""
        return split_batch(rows, self.labelled_share, self.lengths)

    def real_rows(self, rows: int) -> list[Batch]:
        return [Batch(*table.sample(count)) for table, count in zip(self.tables, self.counts(rows), strict=True)]

    def sample(self) -> Batch:
        return self.units(Batch.join(self.real_rows(self.batch_size)))

    @abstractmethod
    def chooser(self) -> nn.Module:
        """From scaled observations to actions in [-1, 1]."""

    def policy(self) -> Policy:
        """A copy on the CPU. It is what evaluation scores and what a run saves."""
        return copy.deepcopy(Policy(self.units, self.chooser())).cpu().requires_grad_(False)

    def errors(self, batch: Batch) -> Metrics:
        """Squared errors for each row of held-out data."""
        return {"eval/action_error": (self.chooser()(batch.observation) - batch.action).square().mean(-1)}


class ValueAgent(Agent):
    """An agent with critics."""

    @abstractmethod
    def bellman_error(self, batch: Batch) -> Tensor:
        """Q minus its target, as (critics, rows)."""

    def errors(self, batch: Batch) -> Metrics:
        return super().errors(batch) | {"eval/bellman_error": self.bellman_error(batch).square().mean(0)}
