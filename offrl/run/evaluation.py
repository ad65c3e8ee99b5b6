"""Scoring a policy: in its simulator, or on held-out rows where there is none."""

from collections.abc import Callable, Sequence
from functools import partial

import gymnasium as gym
import numpy as np
import torch
from gymnasium.envs.registration import EnvSpec
from torch import nn

from offrl.agent import Agent, ValueAgent, act
from offrl.data.load import Data
from offrl.data.transitions import Transitions
from offrl.envs import simulator
from offrl.envs.rollout import run_episodes
from offrl.envs.task import Reference
from offrl.run.directory import Row
from offrl.run.settings import RunSettings
from offrl.runtime import Runtime
from offrl.uncertainty import auc, contrast

SIDE_BY_SIDE = 32
AUC_ROWS = 1024
MOST_HELDOUT_ROWS = 20_000


class Scorer:
    def __init__(self, spec: EnvSpec, reference: Reference | None, episodes: int, discount: float) -> None:
        self.envs: Sequence[gym.Env] = [simulator.make(spec) for _ in range(min(episodes, SIDE_BY_SIDE))]
        self.reference, self.episodes, self.discount = reference, episodes, discount

    def __call__(self, policy: nn.Module, seed: int) -> Row:
        played = list(run_episodes(self.envs, partial(act, policy), range(seed, seed + self.episodes)))
        rewards = [np.array(episode.rewards) for episode in played]
        returns = np.array([steps.sum() for steps in rewards])
        row: dict[str, float] = {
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


class Evaluator:
    """The evaluations of one run."""

    def __init__(self, agent: Agent, data: Data, settings: RunSettings, runtime: Runtime) -> None:
        self.agent, self.data, self.runtime = agent, data, runtime
        spec, reference = data.task.spec, data.task.reference
        self.scorer = spec and Scorer(spec, reference, settings.eval.episodes, settings.algo.discount)

    def begin(self, seed: int) -> Callable[[], Row]:
        """Do what needs the agent. The rest, which this returns, uses only the CPU and a copy of the policy."""
        agent, heldout = self.agent, self.data.heldout
        with self.runtime.own_noise(seed):
            row = heldout_errors(agent, heldout) if heldout else {}
            if isinstance(agent, ValueAgent):
                row["eval/uncertainty_auc"] = auc(*contrast(agent, heldout or self.data.labelled, AUC_ROWS))
        return partial(self._play, agent.policy(), seed, row)

    def _play(self, policy: nn.Module, seed: int, row: Row) -> Row:
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            return (self.scorer(policy, seed) if self.scorer else {}) | row


@torch.no_grad()
def heldout_errors(agent: Agent, rows: Transitions) -> Row:
    errors = [agent.errors(batch) for batch in agent.batches(rows, MOST_HELDOUT_ROWS)]
    return {name: torch.cat([part[name] for part in errors]).mean().item() for name in errors[0]}
