"""What every offline agent shares: its real rows, its units and its way of acting."""

import copy
import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from offrl.batch import Batch, Table
from offrl.data.feed import Feed, split_batch
from offrl.data.transitions import Transitions
from offrl.learner import Metrics, Trainable
from offrl.networks import Average
from offrl.settings import AlgoSettings, ValueSettings
from offrl.units import Scaler, Units

ROWS_AT_ONCE = 256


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

    def __init__(self, settings: AlgoSettings, feed: Feed, actor: nn.Module, backup_steps: int = 1) -> None:
        super().__init__()
        self.actor: Any = actor
        self.average = Average(actor, settings.actor_average) if settings.actor_average else None
        self.batch_size, self.labelled_share = settings.batch_size, feed.labelled_share
        parts = [Batch.spanning(rows, backup_steps, settings.discount) for rows in feed.real()]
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

    def batches(self, rows: Transitions, most: int) -> Iterator[Batch]:
        """Up to `most` of these rows, evenly spaced, in the networks' units."""
        whole, device = Batch.of(rows), self.units.low.device
        index = torch.linspace(0, len(rows) - 1, min(len(rows), most), dtype=torch.float64).round().long()
        for part in index.split(ROWS_AT_ONCE):
            yield self.units(Batch(*(column.to(device) for column in whole.rows(part))))

    def settle(self) -> None:
        if self.average:
            self.average.follow(self.actor)

    def chooser(self) -> nn.Module:
        """From scaled observations to actions in [-1, 1]."""
        return self.average.net if self.average else self.actor

    def policy(self) -> Policy:
        """A copy on the CPU. It is what evaluation scores and what a run saves."""
        return copy.deepcopy(Policy(self.units, self.chooser())).cpu().requires_grad_(False)

    def errors(self, batch: Batch) -> Metrics:
        """Squared errors for each row of held-out data."""
        return {"eval/action_error": (self.chooser()(batch.observation) - batch.action).square().mean(-1)}


def return_range(feed: Feed, discount: float) -> tuple[float, float]:
    """The worst and best discounted returns that the rewards allow. An episode may end at any step."""
    rewards, horizon = [rows.rewards for rows in feed.real()], 1 / max(1 - discount, 1e-9)
    lowest, highest = min(r.min(initial=0) for r in rewards), max(r.max(initial=0) for r in rewards)
    return horizon * float(lowest), horizon * float(highest)


def cloning_loss(action: Tensor, logged: Tensor, q: Tensor) -> Tensor:
    """The squared distance from the logged actions, in units of the mean |Q|, so that one weight suits any reward."""
    return q.detach().abs().mean() * (action - logged).square().sum(-1).mean()


class ValueAgent(Agent):
    """An agent with critics."""

    def __init__(self, settings: ValueSettings, feed: Feed, actor: nn.Module) -> None:
        super().__init__(settings, feed, actor, settings.backup_steps)
        self.bounds = return_range(feed, settings.discount) if settings.bound_target else (-math.inf, math.inf)

    @abstractmethod
    def uncertainty(self, observation: Tensor, action: Tensor) -> Tensor:
        """How unsure the agent is of the values of actions (..., rows, act), as (..., rows)."""

    @abstractmethod
    def bellman_error(self, batch: Batch) -> Tensor:
        """Q minus its target, as (critics, rows)."""

    def errors(self, batch: Batch) -> Metrics:
        return super().errors(batch) | {"eval/bellman_error": self.bellman_error(batch).square().mean(0)}
