"""Transitions as tensors: batches, and the tables on the device that they are drawn from."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from offrl.data.transitions import Transitions


class Batch(NamedTuple):
    observation: Tensor
    action: Tensor
    reward: Tensor
    next_observation: Tensor
    continues: Tensor  # 0 where the task ended, else 1: a time limit is not an end

    @classmethod
    def join(cls, parts: Sequence["Batch"]) -> "Batch":
        return parts[0] if len(parts) == 1 else cls(*map(torch.cat, zip(*parts, strict=True)))

    @classmethod
    def of(cls, rows: Transitions) -> "Batch":
        """Shares the rows' memory. Rows with no reward get NaN, which no loss could use unnoticed."""
        reward = torch.full((len(rows),), torch.nan) if rows.reward is None else torch.from_numpy(rows.reward)
        observation, action, following = map(torch.from_numpy, (rows.observation, rows.action, rows.next_observation))
        return cls(observation, action, reward, following, torch.from_numpy(~rows.terminated).float())

    @classmethod
    def spanning(cls, rows: Transitions, steps: int, discount: float) -> "Batch":
        """Each row spans up to `steps` logged steps of its episode. `continues` takes on their discount."""
        single = cls.of(rows)
        if steps == 1:
            return single
        goes_on, last = torch.from_numpy(rows.goes_on()), torch.arange(len(rows))
        reward, scale = single.reward, torch.ones(len(rows))
        for _ in range(steps - 1):
            further = goes_on[last]
            last, scale = last + further, torch.where(further, discount * scale, scale)
            reward = reward + further * scale * single.reward[last]
        following, continues = single.next_observation[last], scale * single.continues[last]
        return cls(single.observation, single.action, reward, following, continues)

    def rows(self, which: slice | Tensor) -> "Batch":
        return Batch(*(column[which] for column in self))

    def target(self, discount: float, next_value: Tensor) -> Tensor:
        return self.reward + discount * self.continues * next_value


class Table(nn.Module):
    """Columns that move to the device with their owner, and stay out of its checkpoints."""

    def __init__(self, columns: Sequence[Tensor]) -> None:
        super().__init__()
        self.names = [f"column{i}" for i in range(len(columns))]
        for name, column in zip(self.names, columns, strict=True):
            self.register_buffer(name, column, persistent=False)

    def columns(self) -> list[Tensor]:
        return [getattr(self, name) for name in self.names]

    def sample(self, count: int, filled: Tensor | None = None) -> list[Tensor]:
        """Rows at random, from the first `filled` if that is given."""
        columns = self.columns()
        draw = torch.randint(2**62, (count,), device=columns[0].device)
        index = draw % (len(columns[0]) if filled is None else filled)
        return [column.index_select(0, index) for column in columns]
