"""Behaviour cloning: the baseline that every table needs."""

from collections.abc import Iterable

from torch import Tensor, nn

from offrl.agent import Agent
from offrl.batch import Batch
from offrl.data.feed import Feed
from offrl.learner import Loss
from offrl.networks import MLP
from offrl.settings import BCSettings


class BC(Agent):
    def __init__(self, settings: BCSettings, feed: Feed) -> None:
        net = MLP([feed.task.observation_size, *settings.hidden, feed.task.action_size])
        super().__init__(settings, feed, nn.Sequential(net, nn.Tanh()))
        self.settings = settings

    def losses(self, batch: Batch) -> Loss:
        loss = (self.actor(batch.observation) - batch.action).square().mean()
        return loss, {"actor/loss": loss.detach()}

    def rates(self) -> list[tuple[Iterable[Tensor], float]]:
        return [(self.actor.parameters(), self.settings.actor_lr)]
