"""The actor of soft actor-critic, which behaviour policies and COMBO both train."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from offrl.learner import Metrics
from offrl.networks import Actor, Critics, TanhGaussian


class SoftActor(Actor):
    """An actor with an entropy weight, which is tuned to keep the entropy at minus the action size."""

    def __init__(self, observation_size: int, action_size: int, hidden: Sequence[int], entropy_weight: float) -> None:
        super().__init__(observation_size, action_size, hidden)
        self.log_entropy_weight = nn.Parameter(torch.tensor(entropy_weight).log())

    def loss(self, policy: TanhGaussian, observation: Tensor, critics: Critics) -> tuple[Tensor, Metrics, Tensor]:
        """`policy` is this actor's distribution at `observation`. Also gives the values of its actions."""
        action, log_density = policy.sample()
        weight, entropy = self.log_entropy_weight.detach().exp(), -log_density.mean()
        q = critics(observation, action, frozen=True).amin(0)
        loss = -q.mean() - weight * entropy
        weight_loss = self.log_entropy_weight * (entropy.detach() + action.shape[-1])
        metrics = {"actor/loss": loss.detach(), "actor/entropy": entropy.detach(), "actor/entropy_weight": weight}
        return loss + weight_loss, metrics, q
