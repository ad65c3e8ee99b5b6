"""Scoring a policy: in its simulator, or on held-out rows where there is none."""

from collections.abc import Callable, Sequence
from functools import partial

import gymnasium as gym
import numpy as np
import torch
from gymnasium.envs.registration import EnvSpec
from torch import nn

from offrl.agent import Agent, act
from offrl.batch import Batch
from offrl.data.load import Data
from offrl.data.transitions import Transitions
from offrl.envs import simulator
from offrl.envs.rollout import run_episodes
from offrl.envs.task import Reference
from offrl.run.directory import Row
from offrl.run.settings import RunSettings

SIDE_BY_SIDE = 32
ROWS_AT_ONCE = 256
MOST_HELDOUT_ROWS = 20_000


class Scorer:
    def __init__(self, spec: EnvSpec, reference: Reference | None, episodes: int, discount: float) -> None:
        self.envs: Sequence[gym.Env] = [simulator.make(spec) for _ in range(min(episodes, SIDE_BY_SIDE))]
        self.reference, self.episodes, self.discount = reference, episodes, discount

    def __call__(self, policy: nn.Module, seed: int) -> Row:
        played = list(run_episodes(self.envs, partial(act, policy), range(seed, seed + self.episodes)))
        rewards = [np.array(episode.rewards) for episode in played]
        returns = np.array([steps.sum() for steps in rewards])
        row = {
            "eval/return": returns.mean(),
            "eval/return_std": returns.std(),
            "eval/discounted_return": np.mean([steps @ self.discount ** np.arange(len(steps)) for steps in rewards]),
            "eval/length": np.mean([len(steps) for steps in rewards]),
        }
        if self.reference:
            row["eval/normalized_score"] = self.reference.score(returns.mean())
        if all("success" in episode.info for episode in played):
            row["eval/success_rate"] = np.mean([episode.info["success"] for episode in played])
        return {name: float(value) for name, value in row.items()}


def evaluator(data: Data, settings: RunSettings) -> Callable[[Agent, int], Row]:
    """Scores an agent, given a seed."""
    if heldout := data.heldout:
        return lambda agent, _: heldout_errors(agent, heldout)
    assert data.task.spec
    scorer = Scorer(data.task.spec, data.task.reference, settings.eval.episodes, settings.algo.discount)
    return lambda agent, seed: scorer(agent.policy(), seed)


@torch.no_grad()
def heldout_errors(agent: Agent, rows: Transitions) -> Row:
    batch, device = Batch.of(rows), agent.units.low.device
    index = torch.linspace(0, len(rows) - 1, min(len(rows), MOST_HELDOUT_ROWS), dtype=torch.float64).round().long()
    parts = [Batch(*(column.to(device) for column in batch.rows(part))) for part in index.split(ROWS_AT_ONCE)]
    errors = [agent.errors(agent.units(part)) for part in parts]
    return {name: torch.cat([part[name] for part in errors]).mean().item() for name in errors[0]}
