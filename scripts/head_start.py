"""Score runs after the shipped expert has played an episode's first steps. It tells a bad start from a bad gait."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from offrl import api
from offrl.agent import act
from offrl.cli.exits import plain_exits
from offrl.collect.behaviour import Behaviour
from offrl.data.generated import policies_of
from offrl.envs import simulator
from offrl.envs.rollout import run_episodes
from offrl.errors import InputError
from offrl.run.directory import RunDirectory


class HeadStart(gym.Wrapper):
    """Episodes begin where `expert` is after `steps` steps, which count towards the time limit."""

    def __init__(self, env: gym.Env, expert: Behaviour, steps: int) -> None:
        super().__init__(env)
        self.expert, self.steps = expert, steps

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        space: Any = self.action_space
        observation, info = self.env.reset(seed=seed, options=options)
        choose = self.expert.acting(space.low, space.high, seed or 0)
        for _ in range(self.steps):
            observation, _, terminated, truncated, info = self.env.step(choose(observation[None].astype(np.float32))[0])
            if terminated or truncated:
                raise InputError(f"The expert's episode ends within {self.steps} steps. Give fewer --steps.")
        return observation, info


def play(run: Path, steps: int, episodes: int) -> tuple[float, float]:
    """The mean length and return of the part that the run's policy plays."""
    policy, result = api.load_policy(run), RunDirectory(run).read_result()
    path = result and result["simulator"] and policies_of(result["settings"]["env"]["name"] or "", "expert")[0]
    if not (result and path and path.is_file()):
        raise InputError(f"No expert ships for the task of {run}.")
    spec, expert = simulator.from_json(result["simulator"], result["settings"]["env"]["id"]), Behaviour.load(path)
    envs = [HeadStart(simulator.make(spec), expert, steps) for _ in range(episodes)]
    torch.manual_seed(0)
    rewards = [episode.rewards for episode in run_episodes(envs, partial(act, policy), range(episodes))]
    return sum(map(len, rewards)) / episodes, sum(map(sum, rewards)) / episodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="directories of finished runs")
    parser.add_argument("--steps", nargs="+", type=int, default=[0, 50], help="that the expert plays")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for run in arguments.runs:
        for steps in arguments.steps:
            length, total = play(run, steps, episodes=20)
            print(f"{run} after {steps} expert steps: {length:.0f} more steps, return {total:.0f}")


if __name__ == "__main__":
    with plain_exits():
        main()
