"""Transitions: the one type that every source becomes."""

import dataclasses
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Transitions:
    """Rows in the simulator's units. Each has a known successor, or is terminal."""

    observation: np.ndarray
    action: np.ndarray
    next_observation: np.ndarray
    terminated: np.ndarray
    next_known: np.ndarray
    reward: np.ndarray | None = None  # Unlabelled rows have none.

    def __len__(self) -> int:
        return len(self.observation)

    @property
    def rewards(self) -> np.ndarray:
        """The rewards of rows that must have them."""
        if self.reward is None:
            raise ValueError("These rows are unlabelled.")
        return self.reward

    def columns(self) -> dict[str, np.ndarray]:
        return {f.name: column for f in dataclasses.fields(self) if (column := getattr(self, f.name)) is not None}

    def with_reward(self, reward: np.ndarray | None) -> "Transitions":
        return dataclasses.replace(self, reward=reward)

    def take(self, rows: np.ndarray) -> "Transitions":
        return Transitions(**{name: column[rows] for name, column in self.columns().items()})

    def goes_on(self) -> np.ndarray:
        """For each row, whether the next row is the next step of its episode."""
        follows = (self.next_observation[:-1] == self.observation[1:]).all(1)
        return np.append(follows, False) & ~self.terminated

    @classmethod
    def join(cls, parts: Sequence["Transitions"]) -> "Transitions":
        """The result has rewards only if every part does."""
        if len(parts) == 1:
            return parts[0]
        shared = [name for name in parts[0].columns() if all(name in part.columns() for part in parts)]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in shared})


def hash_arrays(*arrays: np.ndarray) -> str:
    content = hashlib.sha256()
    for array in arrays:
        content.update(f"{array.dtype}{array.shape}".encode())
        content.update(np.ascontiguousarray(array).data)
    return content.hexdigest()
