"""The fitted models: dynamics, reward and termination."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from combo_u.fitting import Ensemble, Examples, fitted
from combo_u.settings import FitSettings
from offrl.data.transitions import Transitions
from offrl.networks import pair
from offrl.runtime import Runtime
from offrl.units import Scaler

LOG_VARIANCE_START = (-10.0, 0.5)
BOUND_WEIGHT = 0.01
ROWS_AT_ONCE = 4096


class Regression(Ensemble):
    """Errors are mean squares, in units of each target's variance."""

    def __init__(self, settings: FitSettings, parts: Sequence[Examples], outputs: int) -> None:
        super().__init__(settings, parts, outputs)
        self.targets = Scaler.fit([targets for _, targets in parts], self.counts)

    def error(self, inputs: Tensor, targets: Tensor) -> Tensor:
        mean = self.net(self.inputs(inputs))[..., : targets.shape[-1]]
        return (mean - self.targets(targets)).square().mean((1, 2))


class Dynamics(Regression):
    """Gaussians over the change in state, with learned soft bounds on their log-variance."""

    def __init__(self, settings: FitSettings, parts: Sequence[Examples]) -> None:
        size = parts[0][1].shape[1]
        super().__init__(settings, parts, 2 * size)
        self.floor, self.ceiling = (
            nn.Parameter(torch.full((settings.members, 1, size), x)) for x in LOG_VARIANCE_START
        )

    def gaussian(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_variance = self.net(self.inputs(inputs)).chunk(2, -1)
        log_variance = self.ceiling - F.softplus(self.ceiling - log_variance)
        return mean, self.floor + F.softplus(log_variance - self.floor)

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        mean, log_variance = self.gaussian(inputs)
        likelihood = (mean - self.targets(targets)).square() * torch.exp(-log_variance) + log_variance
        return (likelihood.mean((1, 2)) + BOUND_WEIGHT * (self.ceiling - self.floor).mean((1, 2))).sum()

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        """A next state for each row. The rows are dealt out to the members in equal blocks."""
        mean, log_variance = self.gaussian(pair(observation, action).unflatten(0, (len(self.floor), -1)))
        change = mean + torch.exp(log_variance / 2) * torch.randn(mean.shape, device=mean.device)
        return observation + self.targets.undo(change).flatten(0, 1)


class Reward(Regression):
    """The members' mean, kept within the range of the rewards that it was fitted on."""

    bounds: Tensor

    def __init__(self, settings: FitSettings, parts: Sequence[Examples]) -> None:
        super().__init__(settings, parts, 1)
        self.register_buffer("bounds", torch.stack(torch.cat([rewards for _, rewards in parts]).aminmax()))

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return self.error(inputs, targets).sum()

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        mean = self.net(self.inputs(pair(observation, action))).mean(0)
        return self.targets.undo(mean)[:, 0].clamp(self.bounds[0], self.bounds[1])

    def label(self, rows: Transitions, runtime: Runtime) -> np.ndarray:
        observations, actions = (torch.from_numpy(x).split(ROWS_AT_ONCE) for x in (rows.observation, rows.action))
        with runtime.precision():
            parts = [
                self(s.to(runtime.device), a.to(runtime.device)) for s, a in zip(observations, actions, strict=True)
            ]
        return torch.cat(parts).cpu().numpy()


class Termination(Ensemble):
    """The chance that a step ends the task. It also sees the next state, if the data has that for every step."""

    def __init__(self, settings: FitSettings, parts: Sequence[Examples]) -> None:
        super().__init__(settings, parts, 1)

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return self.error(inputs, targets).sum()

    def error(self, inputs: Tensor, targets: Tensor) -> Tensor:
        logit = self.net(self.inputs(inputs))
        return (F.softplus(logit) - targets * logit).mean((1, 2))

    def forward(self, observation: Tensor, action: Tensor, next_observation: Tensor) -> Tensor:
        inputs = torch.cat([observation, action, next_observation], -1)[:, : len(self.inputs.centre)]
        chance = self.net(self.inputs(inputs)).sigmoid().mean(0)[:, 0]
        return torch.rand(chance.shape, device=chance.device) < chance


def _examples(inputs: Sequence[np.ndarray], targets: np.ndarray) -> Examples:
    return torch.from_numpy(np.hstack(inputs)), torch.from_numpy(
        targets if targets.ndim == 2 else targets[:, None]
    ).float()


def dynamics_examples(rows: Transitions) -> Examples:
    """Only rows with a known successor."""
    inputs, changes = _examples([rows.observation, rows.action], rows.next_observation - rows.observation)
    return inputs[rows.next_known], changes[rows.next_known]


def fit_dynamics(settings: FitSettings, sources: Sequence[Transitions], runtime: Runtime, seed: int) -> Dynamics:
    return fitted("dynamics", Dynamics, settings, [dynamics_examples(rows) for rows in sources], runtime, seed)


def fit_reward(settings: FitSettings, sources: Sequence[Transitions], runtime: Runtime, seed: int) -> Reward:
    parts = [_examples([rows.observation, rows.action], rows.rewards) for rows in sources]
    return fitted("reward", Reward, settings, parts, runtime, seed)


def fit_termination(settings: FitSettings, sources: Sequence[Transitions], runtime: Runtime, seed: int) -> Termination:
    seen = 3 if all(rows.next_known.all() for rows in sources) else 2
    parts = [
        _examples([rows.observation, rows.action, rows.next_observation][:seen], rows.terminated) for rows in sources
    ]
    return fitted("termination", Termination, settings, parts, runtime, seed)
