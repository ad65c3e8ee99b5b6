"""Datasets made on first use by the policies that ship with the project."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium.envs.registration import EnvSpec
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from offrl.collect.behaviour import Behaviour
from offrl.data.settings import GeneratedDataset
from offrl.envs import simulator
from offrl.envs.catalog import KNOWN
from offrl.envs.rollout import Episode, run_episodes
from offrl.files import cache_root, derive_seed, digest, made_once

POLICIES = Path(__file__).parent / "policies"
ROWS = {"medium-expert": 2_000_000, "medium-replay": 300_000}
USUAL_ROWS = 1_000_000
SIDE_BY_SIDE = 16


def rows_of(settings: GeneratedDataset) -> int:
    rows = ROWS.get(settings.kind, USUAL_ROWS)
    return min(rows, settings.size or rows)


def policies_of(env: str, kind: str) -> list[Path | None]:
    """The policies that share a dataset's rows equally. `None` acts at random."""
    folder = POLICIES / env
    if kind == "random":
        return [None]
    if kind == "medium-replay":
        return [None, *sorted(folder.glob("replay-*.npz")), folder / "medium.npz"]
    return [folder / f"{name}.npz" for name in kind.split("-")]


def fetch(settings: GeneratedDataset, env: str) -> Path:
    """The cached file, in D4RL's layout. Only as many episodes are made as the size needs."""
    spec = simulator.find(next(iter(KNOWN[env].simulators.values())))
    rows, paths = rows_of(settings), policies_of(env, settings.kind)
    seed = derive_seed("data", env, settings.kind, settings.seed)
    contents = [path and hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]
    key = digest([spec.id, rows, seed, contents, gym.__version__, mujoco.__version__])
    policies = [Behaviour.load(path) if path else Behaviour() for path in paths]
    path = cache_root() / "data" / f"{env}-{settings.kind}-{key[:16]}.npz"
    return made_once(path, lambda draft: _write(draft, play(spec, policies, rows, seed)))


def play(
    spec: EnvSpec, policies: Sequence[Behaviour], rows: int, seed: int, bounds: simulator.Bounds | None = None
) -> Iterator[Episode]:
    """Whole episodes from each policy in turn, until it has had its share of `rows`."""
    envs = [simulator.make(spec) for _ in range(SIDE_BY_SIDE)]
    space: Any = envs[0].action_space
    low, high = bounds or (space.low, space.high)
    bar = tqdm(desc=f"Making data in {spec.id}", total=rows, unit="row", disable=None, leave=False)
    with bar, threadpool_limits(1, "blas"):  # The thread count changes rounding, and the simulator magnifies that.
        made = 0
        for turn, policy in enumerate(policies, 1):
            first = derive_seed(seed, turn)
            episodes = run_episodes(envs, policy.acting(low, high, first), itertools.count(first))
            while made < rows * turn / len(policies):
                yield (episode := next(episodes))
                made += len(episode.rewards)
                bar.update(len(episode.rewards))


def _write(path: Path, episodes: Iterator[Episode]) -> None:
    parts = []
    for episode in episodes:
        observations, last = np.array(episode.observations, np.float32), np.arange(len(episode.rewards))[::-1] == 0
        steps = np.array(episode.actions, np.float32), np.array(episode.rewards, np.float32)
        parts.append((observations[:-1], observations[1:], *steps, last & episode.terminated, last & episode.truncated))
    names = ("observations", "next_observations", "actions", "rewards", "terminals", "timeouts")
    np.savez(path, allow_pickle=False, **dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True)))
