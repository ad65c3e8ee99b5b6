"""Tasks that can be learned in seconds. `env.id=tests.toys:Corridor-v0` imports this module."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Corridor(gym.Env):
    """Walk from 0 along [-1, 1]. Each step that starts beyond 0.7 pays 1."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-0.05, 0.05, 1).astype(np.float32)
        return self.x, {}

    def step(self, action):
        reward, self.x = float(self.x[0] > 0.7), np.clip(self.x + 0.25 * action, -1, 1)
        return self.x, reward, False, False, {}


class Valve(gym.Env):
    """One step, with Dict observations and lopsided bounds. The best action is (75, -1)."""

    observation_space = spaces.Dict(pressure=spaces.Box(-1, 1, (2,)), flow=spaces.Box(0, 9, (1,)), sort_keys=False)
    action_space = spaces.Box(np.float32([0, -2]), np.float32([100, 2]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = {"pressure": self.np_random.uniform(-1, 1, 2).astype(np.float32), "flow": np.float32([7])}
        return self.state, {}

    def step(self, action):
        assert self.action_space.contains(np.float32(action))
        return self.state, -float(np.abs((action - [75, -1]) / [50, 2]).sum()), True, False, {}


class Camera(Corridor):
    observation_space = spaces.Dict(view=spaces.Box(0, 255, (8, 8, 3), np.uint8))


gym.register("Corridor-v0", "tests.toys:Corridor", max_episode_steps=10)
gym.register("Valve-v0", "tests.toys:Valve")
gym.register("Camera-v0", "tests.toys:Camera")


def corridor_rows(rows=400, seed=0, positions=(-1, 1), actions=(-1, 1)):
    """Single steps, in D4RL's layout."""
    rng = np.random.default_rng(seed)
    x, action = (rng.uniform(*bounds, (rows, 1)).astype(np.float32) for bounds in (positions, actions))
    return {
        "observations": x,
        "actions": action,
        "rewards": np.float32(x[:, 0] > 0.7),
        "next_observations": np.clip(x + 0.25 * action, -1, 1),
        "terminals": np.zeros(rows, bool),
        "timeouts": np.ones(rows, bool),
    }
