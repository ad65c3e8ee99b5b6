"""Reading Minari datasets as flat columns, and downloading those that are missing."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import gymnasium as gym
import minari
import numpy as np
from filelock import FileLock
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, load_env_creator
from minari.dataset.minari_dataset import parse_dataset_id
from minari.storage import get_dataset_path

from offrl.data.raw import Columns, Raw, require_memory
from offrl.envs import simulator
from offrl.envs.choose import choose_simulator
from offrl.envs.settings import EnvSettings
from offrl.envs.task import Reference
from offrl.errors import InputError
from offrl.files import digest

log = logging.getLogger(__name__)


def read_minari(dataset_id: str, env: EnvSettings) -> Raw:
    path = fetch(dataset_id)
    try:
        return _read(minari.MinariDataset(path / "data"), str(path), env)
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} is cut off, damaged or not a Minari dataset: {error}") from error


def locate(dataset_id: str) -> Path:
    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise InputError(f"{dataset_id} is not a Minari id, which looks like namespace/name-v0.") from None
    return get_dataset_path(dataset_id)


def fetch(dataset_id: str) -> Path:
    if not (path := locate(dataset_id)).exists():
        with FileLock(get_dataset_path() / f".{digest(dataset_id)[:16]}.lock"):
            if not path.exists():
                _download(dataset_id, path)
    return path


def _download(dataset_id: str, path: Path) -> None:
    log.info("Downloading %s. With no network, put its folder at %s yourself.", dataset_id, path)
    try:
        with staged(dataset_id):
            minari.download_dataset(dataset_id)
            minari.load_dataset(dataset_id)[-1]
    except Exception as error:  # Each kind of remote raises errors of its own.
        raise InputError(
            f"Could not download the Minari dataset {dataset_id}.\n"
            f"Put its folder at {path}, or set MINARI_DATASETS_PATH.\nCause: {error}"
        ) from error


@contextmanager
def staged(dataset_id: str) -> Iterator[None]:
    """Minari writes in place, and would take a cut-off dataset for a whole one. So it writes in a folder of its own."""
    root = get_dataset_path()
    with TemporaryDirectory(prefix=".staging-", dir=root) as staging:
        with mock.patch.dict(os.environ, MINARI_DATASETS_PATH=staging):
            yield
        (root / dataset_id).parent.mkdir(parents=True, exist_ok=True)
        Path(staging, dataset_id).rename(root / dataset_id)
        for namespace in Path(dataset_id).parents:
            metadata = namespace / "namespace_metadata.json"
            if (staging / metadata).exists() and not (root / metadata).exists():
                (staging / metadata).rename(root / metadata)


def _read(dataset: Any, name: str, env: EnvSettings) -> Raw:
    simulator.check_spaces(name, dataset.observation_space, dataset.action_space)
    recorded = dataset._eval_env_spec or dataset.env_spec
    spec = choose_simulator(env, recorded)
    if spec and recorded and spec.id == recorded.id:
        _check_is_simulator(name, spec)
    space = dataset.observation_space
    if spec and isinstance(space, spaces.Dict):  # Keys are flattened in the simulator's order.
        space = simulator.make_raw(spec).observation_space
    rows, width, actions = dataset.total_steps, spaces.flatdim(space), dataset.action_space
    require_memory(name, 4 * rows * (2 * width + actions.low.size))
    columns: Columns = {
        "observation": np.empty((rows, width), np.float32),
        "next_observation": np.empty((rows, width), np.float32),
        "action": np.empty((rows, actions.low.size), np.float32),
        "reward": np.empty(rows, np.float32),
        "terminated": np.zeros(rows, bool),
        "truncated": np.zeros(rows, bool),
    }
    end = 0
    for episode in dataset.iterate_episodes():
        steps, observations = len(episode.actions), _flatten(space, episode.observations)
        if (len(observations) - 1, len(episode.rewards)) != (steps, steps):
            raise ValueError(
                f"episode {episode.id} has {steps} actions, {len(episode.rewards)} rewards "
                f"and {len(observations)} observations"
            )
        part = slice(end, end := end + steps)
        columns["observation"][part], columns["next_observation"][part] = observations[:-1], observations[1:]
        columns["action"][part], columns["reward"][part] = episode.actions.reshape(steps, -1), episode.rewards.ravel()
        columns["terminated"][part], columns["truncated"][end - 1] = episode.terminations.ravel(), True
    if end != rows:
        raise ValueError(f"its metadata counts {rows:,} steps, and its episodes have {end:,}")

    metadata, reference = dataset.storage.metadata, None
    low, high = metadata.get("ref_min_score"), metadata.get("ref_max_score")
    if low is not None and high is not None and low < high:
        reference = Reference(float(low), float(high), "dataset", bool(spec and recorded and spec.id != recorded.id))
    return Raw(name, columns, recorded, reference, (actions.low.ravel(), actions.high.ravel()))


def _check_is_simulator(name: str, spec: EnvSpec) -> None:
    """A dataset's metadata may name any function to call. Only simulators and their wrappers are called."""
    simulator.register_robotics()
    registered = {known.entry_point for known in gym.registry.values()}
    for entry_point in {spec.entry_point, *(wrapper.entry_point for wrapper in spec.additional_wrappers)} - registered:
        try:
            creator = load_env_creator(str(entry_point))
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"{name} was made in {entry_point}, which is not installed. Install it, or use env=none."
            ) from error
        if not (isinstance(creator, type) and issubclass(creator, gym.Env)):
            raise InputError(f"{name} names {entry_point} as its simulator, which is not a Gymnasium class.")


def _flatten(space: spaces.Space, values: Any) -> np.ndarray:
    """`gymnasium.spaces.flatten` for a whole episode at once."""
    if isinstance(space, spaces.Dict):
        return np.hstack([_flatten(part, values[key]) for key, part in space.items()])
    if isinstance(space, spaces.Tuple):
        return np.hstack([_flatten(part, value) for part, value in zip(space, values, strict=True)])
    if isinstance(space, spaces.Box):
        return np.reshape(values, (len(values), -1))
    return np.array([spaces.flatten(space, value) for value in values])
