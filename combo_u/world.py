"""The learned world that rollouts step through, and the rules that end them."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from combo_u.models import Dynamics, Reward, fit_dynamics, fit_reward, fit_termination
from combo_u.settings import COMBOSettings
from offrl.batch import Batch
from offrl.data.feed import Feed
from offrl.envs.catalog import KNOWN
from offrl.envs.d4rl import PEN_DROPPED, PEN_HEIGHT
from offrl.runtime import Runtime

Ends = Callable[[Tensor, Tensor, Tensor], Tensor]  # From raw observation, action and next observation


def hopper_falls(observation: Tensor, action: Tensor, state: Tensor) -> Tensor:
    """Written as what is healthy, so that NaN is not."""
    return ~((state[:, 0] > 0.7) & (state[:, 1].abs() < 0.2) & (state[:, 1:].abs() < 100).all(1))


def walker2d_falls(observation: Tensor, action: Tensor, state: Tensor) -> Tensor:
    return ~((state[:, 0] > 0.8) & (state[:, 0] < 2.0) & (state[:, 1].abs() < 1.0))


def pen_drops(observation: Tensor, action: Tensor, state: Tensor) -> Tensor:
    return ~(state[:, PEN_HEIGHT] >= PEN_DROPPED)


def never(observation: Tensor, action: Tensor, state: Tensor) -> Tensor:
    return torch.zeros_like(state[:, 0], dtype=torch.bool)


RULES: dict[str | None, Ends] = {"hopper": hopper_falls, "walker2d": walker2d_falls, "pen": pen_drops}
RULES |= {name: never for name, task in KNOWN.items() if not task.terminates}


class World(nn.Module):
    """Works in the simulator's units."""

    def __init__(self, dynamics: Dynamics, reward: Reward, ends: Ends) -> None:
        super().__init__()
        self.dynamics, self.reward, self.ends = dynamics, reward, ends

    def forward(self, observation: Tensor, action: Tensor) -> Batch:
        following = self.dynamics(observation, action)
        continues = (~self.ends(observation, action, following)).float()
        return Batch(observation, action, self.reward(observation, action), following, continues)


def fit_world(settings: COMBOSettings, feed: Feed, runtime: Runtime, seed: int) -> World:
    moves = [rows for rows in (feed.labelled, feed.extra_dynamics) if rows]
    rewards = [rows for rows in (feed.labelled, feed.extra_rewards) if rows]
    ends = RULES.get(feed.task.known)
    if ends is None:
        ever_ends = any(rows.terminated.any() for rows in moves)
        ends = fit_termination(settings.termination, moves, runtime, seed) if ever_ends else never
    return World(
        fit_dynamics(settings.dynamics, moves, runtime, seed),
        fit_reward(settings.reward_model, rewards, runtime, seed),
        ends,
    )
