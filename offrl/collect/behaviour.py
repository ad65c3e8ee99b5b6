"""Behaviour policies as NumPy arrays: small to ship, quick to call, and read without unpickling."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import gymnasium as gym
import numpy as np

from offrl.envs.rollout import Act, run_episodes
from offrl.envs.simulator import Bounds
from offrl.errors import InputError
from offrl.files import atomic


@dataclass(frozen=True)
class Behaviour:
    """A tanh-Gaussian policy with ReLU layers. With no layers, its actions are uniform."""

    layers: Sequence[tuple[np.ndarray, np.ndarray]] = ()
    log_std_range: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def load(cls, path: Path) -> "Behaviour":
        try:
            with np.load(path) as file:
                pairs = [(file[f"weight{i}"], file[f"bias{i}"]) for i in range(file["depth"])]
                low, high = file["log_std_range"].tolist()
        except (OSError, KeyError, ValueError, BadZipFile) as error:
            raise InputError(f"{path} is not a policy written by collect.py: {error}") from error
        return cls([(weight.astype(np.float32), bias.astype(np.float32)) for weight, bias in pairs], (low, high))

    def save(self, path: Path) -> None:
        """In half precision."""
        arrays = {"depth": np.array(len(self.layers)), "log_std_range": np.array(self.log_std_range)}
        for i, (weight, bias) in enumerate(self.layers):
            arrays |= {f"weight{i}": weight.astype(np.float16), f"bias{i}": bias.astype(np.float16)}
        with atomic(path) as draft:
            np.savez_compressed(draft, allow_pickle=False, **arrays)

    def sample(self, observation: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        """Actions (n, size) in [-1, 1]."""
        if not self.layers:
            return rng.uniform(-1, 1, (len(observation), size)).astype(np.float32)
        shape = (len(self.layers[0][0]), self.layers[-1][0].shape[1] // 2)
        if shape != (observation.shape[1], size):
            raise InputError(
                f"The policy maps {shape[0]} observations to {shape[1]} actions, which is not this task's."
            )
        *hidden, (weight, bias) = self.layers
        for hidden_weight, hidden_bias in hidden:
            observation = np.maximum(observation @ hidden_weight + hidden_bias, 0)
        output = observation @ weight + bias
        std = np.exp(output[:, size:].clip(*self.log_std_range))
        return np.tanh(output[:, :size] + std * rng.standard_normal(std.shape, np.float32))

    def acting(self, low: np.ndarray, high: np.ndarray, seed: int) -> Act:
        rng = np.random.default_rng(seed)
        return lambda observation: to_bounds(self.sample(observation, len(low), rng), low, high)


def to_bounds(action: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return ((high + low) / 2 + action * (high - low) / 2).clip(low, high)


def mean_return(envs: Sequence[gym.Env], behaviour: Behaviour, bounds: Bounds, episodes: int, seed: int) -> float:
    """With the policy's noise, as in the data that it makes."""
    played = run_episodes(envs, behaviour.acting(*bounds, seed), range(seed, seed + episodes))
    return float(np.mean([sum(episode.rewards) for episode in played]))
