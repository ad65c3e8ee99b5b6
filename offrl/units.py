"""Between the simulator's units and the networks'."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from offrl.batch import Batch

CONSTANT = 1e-6  # A column that varies less than this, relative to its size or to 1, is not stretched.


class Scaler(nn.Module):
    """Centres and scales each column."""

    centre: Tensor
    scale: Tensor

    def __init__(self, centre: Tensor, scale: Tensor) -> None:
        super().__init__()
        self.register_buffer("centre", centre.float())
        self.register_buffer("scale", scale.float())

    @classmethod
    def fit(cls, parts: Sequence[Tensor], counts: Sequence[int]) -> "Scaler":
        """To mean 0 and deviation 1, in batches that take `counts` rows from the parts."""
        shares = torch.tensor(counts, dtype=torch.float64)[:, None] / sum(counts)
        moments = [torch.var_mean(part, 0, correction=0) for part in parts]
        variances, means = (torch.stack(values).double() for values in zip(*moments, strict=True))
        mean = (shares * means).sum(0)
        deviation = (shares * (variances + (means - mean).square())).sum(0).sqrt()
        return cls(mean, deviation.where(deviation > CONSTANT * mean.abs().clamp(min=1), 1.0))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.centre) / self.scale

    def undo(self, x: Tensor) -> Tensor:
        return x * self.scale + self.centre


class Units(nn.Module):
    """Observations scaled, and actions in [-1, 1]."""

    low: Tensor
    high: Tensor

    def __init__(self, observation: Scaler, action_low: np.ndarray, action_high: np.ndarray) -> None:
        super().__init__()
        self.observation = observation
        self.register_buffer("low", torch.tensor(action_low))
        self.register_buffer("high", torch.tensor(action_high))
        half_range = (self.high - self.low) / 2
        self.action = Scaler(self.low + half_range, half_range.where(half_range > 0, 1.0))

    def forward(self, batch: Batch) -> Batch:
        here, following = self.observation(batch.observation), self.observation(batch.next_observation)
        return Batch(here, self.action(batch.action), batch.reward, following, batch.continues)

    def to_simulator(self, action: Tensor) -> Tensor:
        return self.action.undo(action).clamp(self.low, self.high)
