"""Training a behaviour policy in its simulator, with snapshots along the way."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from filelock import FileLock, Timeout
from tqdm import tqdm

from offrl import checkpoint
from offrl.collect.behaviour import Behaviour, mean_return, to_bounds
from offrl.collect.sac import SAC
from offrl.collect.settings import CollectSettings
from offrl.envs import simulator
from offrl.envs.simulator import Bounds
from offrl.errors import InputError
from offrl.files import derive_seed, write_text
from offrl.learner import Learner
from offrl.runtime import Runtime
from offrl.schema import plain
from offrl.signals import Stopped, deferred_signals

log = logging.getLogger(__name__)


class Explorer:
    """Steps simulators and restarts them as they end."""

    def __init__(self, envs: Sequence[gym.Env], bounds: Bounds, seed: int) -> None:
        self.envs, self.bounds, self.rng = envs, bounds, np.random.default_rng(seed)
        self.observations = np.array([env.reset(seed=seed + i)[0] for i, env in enumerate(envs)], np.float32)

    def step(self, behaviour: Behaviour) -> np.ndarray:
        """Rows for `Memory.add`."""
        before = self.observations.copy()
        actions = behaviour.sample(before, len(self.bounds[0]), self.rng)
        outcomes = []
        for i, (env, action) in enumerate(zip(self.envs, to_bounds(actions, *self.bounds), strict=True)):
            observation, reward, terminated, truncated, _ = env.step(action)
            outcomes.append([reward, *observation.tolist(), terminated, terminated or truncated])
            self.observations[i] = env.reset()[0] if terminated or truncated else observation
        return np.hstack([before, actions, np.array(outcomes, np.float32)])


def train_behaviour(settings: CollectSettings) -> Path:
    """Train, or go on training, in `settings.dir`. Returns the best snapshot."""
    simulator.bounds_of(settings.env, simulator.configured(settings.env))  # Refuses a task before anything is written.
    settings.dir.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(settings.dir / ".lock", timeout=0):
            returns = _train(settings)
    except Timeout:
        raise InputError(f"Another process is training in {settings.dir}.") from None
    best = max(returns, key=returns.__getitem__)
    log.info("The best snapshot is %s, with a return of %.1f.", settings.dir / best, returns[best])
    return settings.dir / best


def _train(settings: CollectSettings) -> dict[str, float]:
    spec, sac = simulator.configured(settings.env), settings.sac
    envs, test_envs = ([simulator.make(spec) for _ in range(sac.envs)] for _ in range(2))
    observations: Any = envs[0].observation_space
    bounds = simulator.bounds_of(settings.env, spec)
    torch.manual_seed(derive_seed("sac", settings.seed))
    agent = SAC(sac, observations.shape[0], len(bounds[0]))
    learner = Learner(agent, Runtime.choose(settings.device, settings.precision, settings.compile))

    path, identity = settings.dir / "checkpoint.pt", plain([settings.env, sac, settings.seed])
    returns: dict[str, float] = {}
    if path.exists():
        state = checkpoint.load(path)
        if state["identity"] != identity:
            raise InputError(f"{settings.dir} holds a policy with other settings. Choose another dir=...")
        learner.load_state_dict(state["learner"])
        returns = state["returns"]
        agent.memory.rows[(agent.memory.written - 1) % len(agent.memory.rows), :, -1] = 1  # Episodes start afresh.
    explorer = Explorer(envs, bounds, derive_seed("explore", settings.seed, learner.step))
    while agent.memory.written * sac.envs < sac.random_steps:
        agent.memory.add(explorer.step(Behaviour()))

    bar = tqdm(total=settings.steps, initial=learner.step, unit="update", disable=None)
    with bar, deferred_signals() as signals:
        while learner.step < settings.steps:
            agent.memory.add(explorer.step(agent.behaviour()))
            learner.update()
            bar.update()
            stop = bool(signals)
            if due := learner.step % settings.snapshot_every == 0 or learner.step == settings.steps:
                snapshot = settings.dir / f"policy-{learner.step:07}.npz"
                agent.behaviour().save(snapshot)
                seed = derive_seed("test", settings.seed, learner.step)
                returns[snapshot.name] = mean_return(
                    test_envs, Behaviour.load(snapshot), bounds, settings.episodes, seed
                )
                write_text(settings.dir / "returns.json", json.dumps(returns, indent=1))
                bar.set_postfix({"return": returns[snapshot.name]})
            if due or stop:
                checkpoint.save(path, {"identity": identity, "learner": learner.state_dict(), "returns": returns})
            if stop:
                raise Stopped(signals[0])
    return returns
