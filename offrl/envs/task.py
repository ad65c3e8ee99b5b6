"""The task that a dataset is about: its sizes, bounds, simulator and reference returns."""

from dataclasses import dataclass

import numpy as np
from gymnasium.envs.registration import EnvSpec


@dataclass(frozen=True)
class Reference:
    """The returns that score 0 and 100. Borrowed ones were measured in another simulator than the one in use."""

    min: float
    max: float
    source: str
    borrowed: bool = False

    def score(self, episode_return: float) -> float:
        return 100 * (episode_return - self.min) / (self.max - self.min)


@dataclass(frozen=True)
class Task:
    known: str | None  # The name of a known task, unless its simulator was given other rules for ending
    observation_size: int
    action_low: np.ndarray
    action_high: np.ndarray
    spec: EnvSpec | None = None
    reference: Reference | None = None

    @property
    def action_size(self) -> int:
        return len(self.action_low)
