"""Running episodes side by side, with one policy call for all of them at each step."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from offrl.errors import InputError

Act = Callable[[np.ndarray], np.ndarray]  # Observations (n, obs) to actions (n, act), in the simulator's units

LONGEST_EPISODE = 1_000_000


@dataclass
class Episode:
    seed: int
    observations: list[np.ndarray]  # One more than there are steps
    actions: list[np.ndarray] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False
    truncated: bool = False
    info: dict[str, Any] = field(default_factory=dict)  # The last step's

    @property
    def over(self) -> bool:
        return self.terminated or self.truncated

    def step(self, env: gym.Env, action: np.ndarray) -> None:
        observation, reward, self.terminated, self.truncated, self.info = env.step(action)
        self.observations.append(np.array(observation))  # Some simulators reuse their array.
        self.actions.append(action)
        self.rewards.append(float(reward))
        if len(self.rewards) > LONGEST_EPISODE:
            raise InputError(f"An episode has not ended after {LONGEST_EPISODE:,} steps. Set env.time_limit.")


def run_episodes(envs: Sequence[gym.Env], act: Act, seeds: Iterable[int]) -> Iterator[Episode]:
    """One episode for each seed. They come in the seeds' order, so stopping early favours no short ones."""
    waiting, idle = iter(seeds), list(envs)
    started: deque[Episode] = deque()
    running: list[tuple[gym.Env, Episode]] = []
    while True:
        while idle and (seed := next(waiting, None)) is not None:
            env = idle.pop()
            started.append(Episode(seed, [np.array(env.reset(seed=seed)[0])]))
            running.append((env, started[-1]))
        if not running:
            return
        actions = act(np.array([episode.observations[-1] for _, episode in running], np.float32))
        for (env, episode), action in zip(running, actions, strict=True):
            episode.step(env, action)
        idle += [env for env, episode in running if episode.over]
        running = [(env, episode) for env, episode in running if not episode.over]
        while started and started[0].over:
            yield started.popleft()
