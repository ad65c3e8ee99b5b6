"""Agents on random rows of a given size, for timing and for checks of the fast path."""

import numpy as np
import torch

from offrl.agent import Agent
from offrl.api import configure
from offrl.data.feed import Feed
from offrl.data.transitions import Transitions
from offrl.envs.task import Task
from offrl.runtime import Runtime

WALKER2D = (17, 6)


def random_feed(rows: int, observation_size: int, action_size: int) -> Feed:
    rng, ones = np.random.default_rng(0), np.ones(action_size, np.float32)
    observation, following = rng.standard_normal((2, rows, observation_size), np.float32)
    action = 2 * rng.random((rows, action_size), np.float32) - 1
    labelled = Transitions(
        observation, action, following, np.zeros(rows, bool), np.ones(rows, bool), action[:, 0].copy()
    )
    return Feed(Task(None, observation_size, -ones, ones), labelled)


def random_agent(overrides: str, runtime: Runtime, rows: int = 100_000, sizes: tuple[int, int] = WALKER2D) -> Agent:
    """COMBO's models get two updates, since their quality does not change the time."""
    brief = " algo.dynamics.max_updates=2 reward_model.max_updates=2" if "algo=combo" in overrides else ""
    settings = configure(*f"env=none dataset=file dataset.path=unused {overrides}{brief}".split())
    torch.manual_seed(0)
    return settings.algo.build(random_feed(rows, *sizes), runtime, 0)
