"""Soft actor-critic, to train behaviour policies online."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from offrl.batch import Batch
from offrl.collect.behaviour import Behaviour
from offrl.collect.settings import SACSettings
from offrl.learner import Loss, Trainable
from offrl.networks import LOG_STD_RANGE, Critics, follow, target_of
from offrl.soft_actor import SoftActor


class Memory(nn.Module):
    """The latest steps of several simulators, as a ring of (time, simulator) rows."""

    rows: Tensor
    written: Tensor

    def __init__(self, steps: int, envs: int, observation_size: int, action_size: int) -> None:
        super().__init__()
        self.widths = [observation_size, action_size, 1, observation_size, 1, 1]
        self.register_buffer("rows", torch.zeros(steps // envs, envs, sum(self.widths)))
        self.register_buffer("written", torch.tensor(0))

    def add(self, rows: np.ndarray) -> None:
        """One row for each simulator: observation, action, reward, next observation, terminated, episode over."""
        self.rows[int(self.written) % len(self.rows)] = torch.from_numpy(rows)
        self.written += 1

    def sample(self, count: int, lookahead: int, discount: float) -> Batch:
        """Transitions of up to `lookahead` steps within an episode. `continues` carries the further discount."""
        length, envs, _ = self.rows.shape
        ahead = torch.arange(lookahead, device=self.rows.device)[:, None]
        draw = torch.randint(2**62, (count,), device=self.rows.device)
        age = draw // envs % (self.written.clamp(max=length) - lookahead + 1)
        index = (self.written - lookahead - age + ahead) % length * envs + draw % envs
        steps = self.rows.flatten(0, 1).index_select(0, index.flatten()).view(lookahead, count, -1)
        observation, action, reward, next_observation, terminated, over = steps.split(self.widths, -1)
        within = (over.cumsum(0) - over) == 0
        weight = within * discount ** ahead[..., None]
        last = within & ((over > 0) | (ahead[..., None] == lookahead - 1))
        return Batch(
            observation[0].contiguous(),
            action[0].contiguous(),
            (weight * reward).sum(0)[:, 0],
            (last * next_observation).sum(0),
            (last * weight * (1 - terminated)).sum(0)[:, 0],
        )


class SAC(Trainable[Batch]):
    def __init__(self, settings: SACSettings, observation_size: int, action_size: int) -> None:
        super().__init__()
        self.settings = settings
        self.actor = SoftActor(observation_size, action_size, settings.hidden, settings.entropy_weight)
        self.critics = Critics(observation_size + action_size, settings.hidden, layer_norm=True)
        self.targets = target_of(self.critics)
        self.memory = Memory(settings.memory, settings.envs, observation_size, action_size)

    def sample(self) -> Batch:
        return self.memory.sample(self.settings.batch_size, self.settings.lookahead, self.settings.discount)

    def critic_loss(self, batch: Batch) -> Loss:
        with torch.no_grad():
            action, log_density = self.actor.distribution(batch.next_observation).sample()
            value = self.targets(batch.next_observation, action).amin(0)
            target = batch.target(self.settings.discount, value - self.actor.log_entropy_weight.exp() * log_density)
        loss = (self.critics(batch.observation, batch.action) - target).square().mean(-1).sum()
        return loss, {"critic/loss": loss.detach(), "critic/q_target": target.mean()}

    def losses(self, batch: Batch) -> Loss:
        critic, critic_metrics = self.critic_loss(batch)
        actor, actor_metrics, _ = self.actor.loss(
            self.actor.distribution(batch.observation), batch.observation, self.critics
        )
        return critic + actor, critic_metrics | actor_metrics

    def rates(self) -> list[tuple[Iterable[Tensor], float]]:
        return [([*self.actor.parameters(), *self.critics.parameters()], self.settings.learning_rate)]

    def settle(self) -> None:
        follow(self.targets, self.critics, self.settings.tau)

    def behaviour(self) -> Behaviour:
        layers = [(weight.numpy(force=True), bias.numpy(force=True)) for weight, bias in self.actor.net.layers()]
        return Behaviour(layers, LOG_STD_RANGE)
