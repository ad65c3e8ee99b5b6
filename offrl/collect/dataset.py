"""Writing a standard Minari dataset with a behaviour policy."""

import itertools
import logging
import warnings
from pathlib import Path
from typing import Any

import minari
import numpy as np
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer

from offrl.collect.behaviour import Behaviour, mean_return
from offrl.collect.settings import CollectSettings
from offrl.data.generated import play
from offrl.data.minari import locate, staged
from offrl.envs import choose, simulator
from offrl.envs.rollout import Episode
from offrl.errors import InputError
from offrl.files import derive_seed

log = logging.getLogger(__name__)

REFERENCE_EPISODES = 100
EPISODES_AT_ONCE = 100


def collect(settings: CollectSettings) -> None:
    if settings.dataset_id and (path := locate(settings.dataset_id)).exists():
        raise InputError(f"{path} exists, and is left as it is. Choose another dataset_id.")
    if settings.policy:
        policy = Behaviour() if settings.policy == "random" else Behaviour.load(Path(settings.policy))
    else:
        from offrl.collect.online import train_behaviour

        policy = Behaviour.load(train_behaviour(settings))
    if settings.dataset_id:
        write_dataset(settings, settings.dataset_id, policy)


def write_dataset(settings: CollectSettings, dataset_id: str, policy: Behaviour) -> None:
    spec = simulator.configured(settings.env)
    env, bounds = simulator.make_raw(spec), simulator.bounds_of(settings.env, spec)
    if reference := choose.choose_reference(settings.env, spec, None):
        low, high, about = reference.min, reference.max, f"from {reference.source}"
    else:
        envs, seed = [simulator.make(spec) for _ in range(10)], derive_seed("reference", settings.seed)
        low, high = (mean_return(envs, actor, bounds, REFERENCE_EPISODES, seed) for actor in (Behaviour(), policy))
        about = "those of a random policy and of this one"
    scores: dict[str, Any] = {"ref_min_score": low, "ref_max_score": high} if low < high else {}
    played = play(spec, [policy], settings.rows, derive_seed("collect", settings.seed), bounds)
    buffers = (_buffer(episode, env.observation_space, env.action_space) for episode in played)
    with staged(dataset_id), warnings.catch_warnings(action="ignore", category=UserWarning):  # Minari asks for authors.
        dataset = minari.create_dataset_from_buffers(
            dataset_id,
            [],
            env,
            algorithm_name="SAC" if policy.layers else "random",
            description=f"Made by offrl-collect in {spec.id}."
            + (f" The reference returns are {about}." if scores else ""),
            data_format="hdf5",
            **scores,
        )
        while chunk := list(itertools.islice(buffers, EPISODES_AT_ONCE)):
            dataset.storage.update_episodes(chunk)
        dataset.storage.update_metadata({"dataset_size": dataset.storage.get_size()})
    log.info("Wrote %s. Train on it with dataset=minari/id dataset.id=%s", locate(dataset_id), dataset_id)


def _buffer(episode: Episode, observations: spaces.Space, actions: spaces.Space) -> EpisodeBuffer:
    last = np.arange(len(episode.rewards))[::-1] == 0
    return EpisodeBuffer(
        seed=episode.seed,
        observations=_unflatten(observations, np.array(episode.observations)),
        actions=_unflatten(actions, np.array(episode.actions)),
        rewards=episode.rewards,
        terminations=list(last & episode.terminated),
        truncations=list(last & episode.truncated),
    )


def _unflatten(space: spaces.Space, rows: np.ndarray) -> Any:
    """`gymnasium.spaces.unflatten` for a whole episode at once."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = list(space.values() if isinstance(space, spaces.Dict) else space)
        values = map(
            _unflatten, parts, np.split(rows, np.cumsum([spaces.flatdim(part) for part in parts[:-1]], dtype=int), 1)
        )
        return dict(zip(space, values, strict=True)) if isinstance(space, spaces.Dict) else tuple(values)
    if isinstance(space, spaces.Box):
        return rows.reshape(-1, *space.shape).astype(space.dtype)
    return np.array([spaces.unflatten(space, row) for row in rows])
