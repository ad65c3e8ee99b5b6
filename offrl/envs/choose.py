"""Choosing the simulator that made a dataset, and the reference returns that go with it."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from offrl.envs import simulator
from offrl.envs.catalog import KNOWN
from offrl.envs.settings import LOCOMOTION, EnvSettings
from offrl.envs.task import Reference
from offrl.errors import InputError

log = logging.getLogger(__name__)

REPLAYED_ROWS = 200
REPLAY_TOLERANCE = 1e-4  # Stored as float32, a step replays to about 1e-6. In the wrong simulator it is off by 1e-3.


def choose_simulator(env: EnvSettings, recorded: EnvSpec | None) -> EnvSpec | None:
    if env.name == "none":
        return None
    if recorded and env.name in KNOWN and env.name.replace("_", "") not in recorded.id.lower():
        raise InputError(f"The dataset was made in {recorded.id}, which is not env={env.name}.")
    # Pen's reference returns are for 100 steps with the drop rule. Over Minari's 200 an expert would score about 280.
    return simulator.configured(env, None if env.name == "pen" else recorded)


def choose_reference(env: EnvSettings, spec: EnvSpec | None, recorded: Reference | None) -> Reference | None:
    if env.reference:
        return Reference(*env.reference, "env.reference")
    if spec is None:
        return None
    altered = bool(env.kwargs or env.time_limit)
    if recorded:
        return Reference(recorded.min, recorded.max, recorded.source, altered or recorded.borrowed)
    if env.name in KNOWN and (returns := KNOWN[env.name].reference):
        return Reference(*returns, "D4RL", altered or spec.id != KNOWN[env.name].simulators["d4rl"])
    return None


def known_name(env: EnvSettings, spec: EnvSpec | None) -> str | None:
    changed = spec is not None and any(key.endswith(("_range", "_unhealthy", "_observation")) for key in spec.kwargs)
    return env.name if env.name in KNOWN and not changed else None


def identify(env: EnvSettings, columns: Mapping[str, np.ndarray]) -> EnvSpec | None:
    """For a locomotion file that names no simulator, the one in which the most of its steps replay exactly."""
    if env.name not in LOCOMOTION or env.simulator != "auto" or env.kwargs:
        return None
    specs = [simulator.find(env_id) for env_id in KNOWN[env.name].simulators.values()]
    shares = [_replayed_share(spec, columns) for spec in specs]
    if max(shares) < 0.1:
        log.warning("The data's steps replay in no simulator of %s. Evaluating in %s.", env.name, specs[0].id)
        return None
    return specs[int(np.argmax(shares))]


def _replayed_share(spec: EnvSpec, columns: Mapping[str, np.ndarray]) -> float:
    observation, action = columns["observation"], columns["action"]
    following = columns.get("next_observation", observation[1:])
    if not len(following):
        return 0.0
    env: Any = simulator.make(spec).unwrapped
    positions, exact = env.model.nq - 1, []
    for row in np.linspace(0, len(following) - 1, REPLAYED_ROWS, dtype=int):
        env.reset(seed=0)
        env.set_state(np.r_[0, observation[row, :positions]], observation[row, positions:])
        exact.append(np.abs(env.step(action[row])[0] - following[row]).max() < REPLAY_TOLERANCE)
    return float(np.mean(exact))
