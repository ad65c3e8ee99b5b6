"""An uncertainty that does not grow with Q: random network distillation (Burda et al., 2019)."""

import math

import torch
from torch import Tensor, nn

from offrl.batch import Batch
from offrl.learner import Loss
from offrl.networks import MLP, pair

FEATURES, HIDDEN = 32, (128, 128)
STATE_FREQUENCY, ACTION_FREQUENCY = 1.0, 2.0  # Radians that a wave turns, per unit of a typical input


class Novelty(nn.Module):
    """A student learns fixed random waves on the data's rows alone, so its error is high wherever there were none."""

    frequencies: Tensor
    phases: Tensor

    def __init__(self, observation_size: int, action_size: int) -> None:
        super().__init__()
        parts = ((observation_size, STATE_FREQUENCY), (action_size, ACTION_FREQUENCY))
        self.register_buffer("frequencies", torch.cat([torch.randn(n, FEATURES) * f / n**0.5 for n, f in parts]))
        self.register_buffer("phases", 2 * math.pi * torch.rand(FEATURES))
        self.student = MLP([observation_size + action_size, *HIDDEN, FEATURES])

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        """The student's squared error (..., rows), for actions (..., rows, act)."""
        x = pair(observation, action)
        waves = torch.sin(x @ self.frequencies + self.phases)
        return (self.student(x) - waves).square().mean(-1).view(action.shape[:-1])

    def loss(self, batch: Batch) -> Loss:
        error = self(batch.observation, batch.action).mean()
        return error, {"novelty/loss": error.detach()}
