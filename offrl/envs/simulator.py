"""Making simulators with flat observations and actions."""

import contextlib
import dataclasses
import importlib.util
import io
import json
import logging
import warnings
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import FlattenObservation, TransformAction

from offrl.envs.catalog import KNOWN
from offrl.envs.settings import EnvSettings
from offrl.errors import InputError

log = logging.getLogger(__name__)

Bounds = tuple[np.ndarray, np.ndarray]  # The lowest and highest actions


def register_robotics() -> None:
    with contextlib.redirect_stderr(io.StringIO()):  # It prints a notice about the reward sign that d4rl.py handles.
        import gymnasium_robotics  # noqa: F401


def find(env_id: str) -> EnvSpec:
    """The spec of a Gymnasium id, which may be written `module:id`."""
    module, _, name = env_id.rpartition(":")
    try:
        if module:
            __import__(module)
        if name not in gym.registry:
            register_robotics()
        return gym.spec(name)
    except (gym.error.Error, ImportError) as error:
        raise InputError(f"env.id={env_id}: {error}") from error


def configured(env: EnvSettings, recorded: EnvSpec | None = None) -> EnvSpec:
    """The simulator that the settings name, else the one that the data records, else the task's default."""
    if env.id and not (recorded and recorded.id == env.id):
        spec = find(env.id)
    elif recorded and env.simulator == "auto":
        spec = recorded
    elif env.name not in KNOWN:
        raise InputError(
            f"Choose a simulator: env={'|'.join(KNOWN)}, or env=gym env.id=... Training also takes env=none."
        )
    elif env.simulator == "auto":
        spec = find(next(iter(KNOWN[env.name].simulators.values())))
    elif env.simulator in (simulators := KNOWN[env.name].simulators):
        spec = find(simulators[env.simulator])
    else:
        raise InputError(
            f"env={env.name} has the simulators {', '.join(simulators)}, not env.simulator={env.simulator}."
        )
    limit = env.time_limit or spec.max_episode_steps
    return dataclasses.replace(spec, kwargs=spec.kwargs | env.kwargs, max_episode_steps=limit)


def make_raw(spec: EnvSpec, **kwargs: Any) -> gym.Env:
    """The simulator with its own spaces."""
    if "adroit" in str(spec.entry_point):
        register_robotics()
    if "gymnasium.envs.box2d" in str(spec.entry_point) and not importlib.util.find_spec("Box2D"):
        raise InputError(  # The commands that Gymnasium's own error gives fail in pip's isolated build.
            f"{spec.id} needs Box2D, which is built with a C++ compiler. In a clone, run `make lunar-lander`. "
            "Elsewhere, run `pip install swig setuptools && pip install --no-build-isolation box2d-py`."
        )
    mujoco.set_mju_user_warning(_log_mujoco_warning)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(is out of date|is deprecated)")
            env = gym.make(spec, disable_env_checker=True, **kwargs)
    except (gym.error.Error, TypeError, ImportError) as error:
        raise InputError(f"Cannot make {spec.id}: {error}") from error
    check_spaces(spec.id, env.observation_space, env.action_space)
    return env


def _log_mujoco_warning(message: str) -> None:
    """MuJoCo's own handler writes a file in the working directory."""
    log.log(logging.DEBUG if "deprecated" in message else logging.WARNING, "MuJoCo: %s", message)


def make(spec: EnvSpec, **kwargs: Any) -> gym.Env:
    """The simulator with observations and actions as vectors."""
    env = make_raw(spec, **kwargs)
    if not (isinstance(env.observation_space, spaces.Box) and len(env.observation_space.shape) == 1):
        env = FlattenObservation(env)
    if len(shape := env.action_space.shape or ()) != 1:
        env = TransformAction(env, lambda action: np.reshape(action, shape), spaces.flatten_space(env.action_space))
    return env


def check_spaces(name: str, observations: spaces.Space, actions: spaces.Space) -> None:
    if not (isinstance(actions, spaces.Box) and np.issubdtype(actions.dtype or float, np.floating)):
        raise InputError(f"{name} has the action space {actions}. Only continuous actions work, not discrete ones.")
    if _has_images(observations):
        raise InputError(f"{name} has images among its observations. Only vectors of numbers work.")
    if not observations.is_np_flattenable:
        raise InputError(f"{name} has observations of no fixed size. Only vectors of numbers work.")


def _has_images(space: spaces.Space) -> bool:
    if isinstance(space, spaces.Dict):
        return any(map(_has_images, space.values()))
    if isinstance(space, spaces.Tuple):
        return any(map(_has_images, space))
    return isinstance(space, spaces.Box) and len(space.shape) >= (2 if space.dtype == np.uint8 else 3)


def bounds_of(env: EnvSettings, spec: EnvSpec) -> Bounds:
    space: Any = make(spec).action_space
    return action_bounds(env, space.low, space.high)


def action_bounds(env: EnvSettings, low: np.ndarray, high: np.ndarray) -> Bounds:
    """The bounds in the settings if there are any, else `low` and `high`."""
    if env.action_low is not None and env.action_high is not None:
        if {np.size(env.action_low), np.size(env.action_high)} - {1, low.size}:
            raise InputError(f"env.action_low and env.action_high need one number or {low.size}, one for each action.")
        low, high = np.broadcast_to(env.action_low, low.shape), np.broadcast_to(env.action_high, low.shape)
        if (low >= high).any():
            raise InputError("env.action_low must lie below env.action_high.")
    if not np.isfinite(np.stack([low, high])).all():
        raise InputError("The actions have no finite bounds. Set env.action_low and env.action_high.")
    return low.astype(np.float32), high.astype(np.float32)


def to_json(spec: EnvSpec) -> dict[str, Any]:
    """Enough to make the same simulator again. A class that was registered as an object is found by its id."""
    entry_point = spec.entry_point if isinstance(spec.entry_point, str) else None
    described = dataclasses.replace(spec, entry_point=entry_point, vector_entry_point=None)
    return json.loads(json.dumps(dataclasses.asdict(described), default=repr))


def from_json(described: dict[str, Any], env_id: str | None) -> EnvSpec:
    """`env_id` is the run's `env.id`, which may name a module to import."""
    fields = {key: value for key, value in described.items() if key not in ("namespace", "name", "version")}
    spec = EnvSpec.from_json(json.dumps(fields))
    return spec if spec.entry_point else dataclasses.replace(spec, entry_point=find(env_id or spec.id).entry_point)
