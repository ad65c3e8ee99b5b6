"""Model rollouts on the device, and the buffer of their latest rounds."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from combo_u.settings import RolloutSettings
from combo_u.world import World
from offrl.batch import Batch, Table
from offrl.learner import Metrics
from offrl.runtime import Runtime

ROWS_PER_MEMBER = 400  # At once, so that the activations stay in a CPU's cache
GPU_ROWS_PER_MEMBER = 10_000


class ModelBuffer(Table):
    """The rows of the last few rounds, oldest first, at the front of tensors that never move."""

    filled: Tensor

    def __init__(self, rounds: int, rows_per_round: int, observation_size: int, action_size: int) -> None:
        shapes = [(observation_size,), (action_size,), (), (observation_size,), ()]
        super().__init__([torch.empty(rounds * rows_per_round, *shape) for shape in shapes])
        self.rounds = rounds
        self.sizes: list[int] = []
        self.register_buffer("filled", torch.tensor(0))

    def add(self, rows: Batch) -> None:
        dropped = self.sizes.pop(0) if len(self.sizes) == self.rounds else 0
        kept = sum(self.sizes)
        for column, new in zip(self.columns(), rows, strict=True):
            column[:kept] = column[dropped : dropped + kept].clone()
            column[kept : kept + len(new)] = new
        self.sizes.append(len(rows.reward))
        self.filled.fill_(sum(self.sizes))

    def get_extra_state(self) -> Any:
        return {"sizes": self.sizes, "rows": [column[: sum(self.sizes)].clone() for column in self.columns()]}

    def set_extra_state(self, state: Any) -> None:
        self.sizes = list(state["sizes"])
        for column, rows in zip(self.columns(), state["rows"], strict=True):
            column[: len(rows)] = rows


class Rollouts(nn.Module):
    last_round: Tensor  # Mean rollout length, and rows left out

    def __init__(self, settings: RolloutSettings, world: World, runtime: Runtime) -> None:
        super().__init__()
        self.settings, self.world = settings, world
        members, _, observation_size = world.dynamics.floor.shape
        action_size = len(world.dynamics.inputs.centre) - observation_size
        self.buffer = ModelBuffer(settings.rounds, settings.starts * settings.length, observation_size, action_size)
        per_member = GPU_ROWS_PER_MEMBER if runtime.device.type == "cuda" else ROWS_PER_MEMBER
        self.block = members * min(per_member, -(-settings.starts // members))
        self._step_block = runtime.accelerate(self._act_and_step)
        self.register_buffer("last_round", torch.zeros(2))

    def _act_and_step(self, observation: Tensor, act: Callable[[Tensor], Tensor]) -> Batch:
        return self.world(observation, act(observation))

    def step(self, observation: Tensor, act: Callable[[Tensor], Tensor]) -> Batch:
        """Each row goes through one member at random. The rows come back shuffled."""
        rows = len(observation)
        order = torch.randperm(rows + -rows % self.block, device=observation.device)  # Padded to whole blocks
        blocks = [self._step_block(observation[index % rows], act) for index in order.split(self.block)]
        return Batch.join(blocks).rows(order < rows)

    @torch.no_grad()
    def add_round(self, starts: Tensor, act: Callable[[Tensor], Tensor]) -> None:
        """Roll out from `starts`, with `act` from raw observations to raw actions. Reaching the length ends nothing."""
        steps: list[Batch] = []
        observation, left_out = starts, 0
        while len(steps) < self.settings.length and len(observation):
            rows = self.step(observation, act)
            finite = rows.next_observation.isfinite().all(1) & rows.reward.isfinite()
            left_out += int((~finite).sum())
            steps.append(rows := rows.rows(finite))
            observation = rows.next_observation[rows.continues > 0]
        rows = Batch.join(steps)
        if not len(rows.reward):
            raise FloatingPointError(
                "No model rollout gave a finite row: the actor or the dynamics model has diverged."
            )
        self.buffer.add(rows)
        self.last_round.copy_(torch.tensor([len(rows.reward) / len(starts), left_out]))

    def sample(self, count: int) -> Batch:
        return Batch(*self.buffer.sample(count, self.buffer.filled))

    def metrics(self) -> Metrics:
        return {
            "model/rollout_length": self.last_round[0],
            "model/rows_left_out": self.last_round[1],
            "model/dynamics_error": self.world.dynamics.heldout_error,
            "model/reward_error": self.world.reward.heldout_error,
        }
