"""The `env` group."""

from typing import Any, Literal

from offrl.schema import Count, OpenFraction, settings

EnvName = Literal[
    "hopper", "walker2d", "halfcheetah", "door", "pen", "hammer", "relocate", "lunar_lander", "gym", "none"
]
LOCOMOTION = ("hopper", "walker2d", "halfcheetah")
ADROIT = ("door", "pen", "hammer", "relocate")


@settings
class EnvSettings:
    name: EnvName
    id: str | None
    kwargs: dict[str, Any]
    simulator: Literal["auto", "d4rl", "v1", "v3", "v4", "v5"]
    time_limit: Count | None
    action_low: float | tuple[float, ...] | None
    action_high: float | tuple[float, ...] | None
    reference: tuple[float, float] | None
    holdout: OpenFraction

    def __post_init__(self) -> None:
        if self.id and self.name != "gym":
            raise ValueError(f"env.id={self.id} needs env=gym, not env={self.name}")
        if (self.action_low is None) != (self.action_high is None):
            raise ValueError("env.action_low and env.action_high go together")
        if self.reference and self.reference[0] >= self.reference[1]:
            raise ValueError("env.reference is [the return that scores 0, the larger return that scores 100]")
        if self.simulator != "auto" and self.name in ("gym", "none"):
            raise ValueError(f"env.simulator chooses among a known task's simulators, and env={self.name} is not one")
