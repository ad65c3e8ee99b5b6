"""Today's MuJoCo tasks, set back to the ones that D4RL's data and reference returns came from."""

from typing import Any, SupportsFloat

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium.envs.registration import load_env_creator

PEN_HEIGHT, PEN_DROPPED = 26, 0.075
HAND_TO_OBJECT = {"door": slice(35, 38), "relocate": slice(30, 33)}


def locomotion(task: str, **kwargs: Any) -> gym.Env:
    """A -v4 task with the inertia before MuJoCo 2.1.1, where a capsule weighed as a cylinder longer by its radius."""
    env: Any = load_env_creator(str(gym.spec(f"{task}-v4").entry_point))(**kwargs)
    spec = mujoco.MjSpec.from_file(env.fullpath)
    for geom, compiled in zip(spec.geoms, map(env.model.geom, range(env.model.ngeom)), strict=True):
        if geom.type == mujoco.mjtGeom.mjGEOM_CAPSULE:
            radius, half_length, _ = compiled.size
            geom.type, geom.size = mujoco.mjtGeom.mjGEOM_CYLINDER, [radius, half_length + radius / 2, 0]
            geom.fromto, geom.pos, geom.quat = [np.nan] * 6, compiled.pos, compiled.quat
            geom.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    old = spec.compile()
    for name in ("body_mass", "body_inertia", "body_ipos", "body_iquat"):
        getattr(env.model, name)[:] = getattr(old, name)
    mujoco.mj_setConst(env.model, env.data)
    return env


class AdroitRules(gym.Wrapper):
    """Pen ends when the pen drops. The other tasks subtract the hand's distance from the object, where -v1 adds it."""

    def __init__(self, env: gym.Env, task: str) -> None:
        super().__init__(env)
        self.task = task

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, _, truncated, info = self.env.step(action)
        if self.task == "pen":
            return observation, reward, bool(observation[PEN_HEIGHT] < PEN_DROPPED), truncated, info
        gap = (
            observation[36:39] - observation[33:36] if self.task == "hammer" else observation[HAND_TO_OBJECT[self.task]]
        )
        return observation, float(reward) - 0.2 * float(np.linalg.norm(gap)), False, truncated, info


def adroit(task: str, **kwargs: Any) -> gym.Env:
    creator: Any = load_env_creator(f"gymnasium_robotics.envs.adroit_hand.adroit_{task}:AdroitHand{task.title()}Env")
    return AdroitRules(creator(**kwargs), task)
