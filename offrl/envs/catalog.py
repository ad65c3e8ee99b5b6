"""The known tasks: their simulators and D4RL's reference returns."""

from dataclasses import dataclass

import gymnasium as gym


@dataclass(frozen=True)
class KnownTask:
    simulators: dict[str, str]  # Gymnasium ids by `env.simulator`. The first is the default.
    reference: tuple[float, float] | None  # The returns that score 0 and 100
    terminates: bool


def _register(name: str, family: str, task: str, steps: int) -> str:
    env_id = f"offrl/{name}D4RL-v0"
    gym.register(env_id, f"offrl.envs.d4rl:{family}", max_episode_steps=steps, kwargs={"task": task})
    return env_id


def _locomotion(name: str) -> dict[str, str]:
    return {"d4rl": _register(name, "locomotion", name, 1000), "v4": f"{name}-v4", "v5": f"{name}-v5"}


def _adroit(name: str, steps: int) -> dict[str, str]:
    return {"d4rl": _register(name, "adroit", name.lower(), steps), "v1": f"AdroitHand{name}-v1"}


KNOWN = {
    "hopper": KnownTask(_locomotion("Hopper"), (-20.272305, 3234.3), True),
    "walker2d": KnownTask(_locomotion("Walker2d"), (1.629008, 4592.3), True),
    "halfcheetah": KnownTask(_locomotion("HalfCheetah"), (-280.178953, 12135.0), False),
    "door": KnownTask(_adroit("Door", 200), (-56.512833, 2880.5693087298737), False),
    "hammer": KnownTask(_adroit("Hammer", 200), (-274.856578, 12794.134825156867), False),
    "pen": KnownTask(_adroit("Pen", 100), (96.262799, 3076.8331017826877), True),
    "relocate": KnownTask(_adroit("Relocate", 200), (-6.425911, 4233.877797728884), False),
    "lunar_lander": KnownTask({"v3": "LunarLanderContinuous-v3"}, None, True),
}
