"""The `dataset` group."""

from pathlib import Path
from typing import Literal

from offrl.envs.settings import ADROIT, LOCOMOTION
from offrl.schema import Count, settings

LOCOMOTION_KINDS: tuple[str, ...] = ("random", "medium", "medium-replay", "medium-expert", "expert")
_ADROIT_KINDS: dict[str, tuple[str, ...]] = dict.fromkeys(ADROIT, ("human", "cloned", "expert"))

KINDS: dict[str, dict[str, tuple[str, ...]]] = {
    "d4rl": dict.fromkeys(LOCOMOTION, LOCOMOTION_KINDS) | _ADROIT_KINDS,
    "minari": {**dict.fromkeys(LOCOMOTION, ("simple", "medium", "expert")), **_ADROIT_KINDS},
    "generated": dict.fromkeys(LOCOMOTION, LOCOMOTION_KINDS)
    | {"walker2d": (*LOCOMOTION_KINDS, "backward"), "lunar_lander": ("random", "expert")},
}

Names = str | tuple[str, ...] | None


@settings
class ColumnNames:
    """A file's own names for the fields. `None` looks for the usual ones, and `False` says that the file has none."""

    observation: Names
    action: Names
    next_observation: Names | Literal[False]
    reward: str | Literal[False] | None
    terminated: str | Literal[False] | None
    truncated: str | Literal[False] | None
    episode: str | Literal[False] | None


@settings
class DatasetSettings:
    size: Count | None
    seed: int
    clip_actions: bool
    timeouts: Literal["auto", "keep", "ignore"]

    def check(self, env: str) -> None:
        """Raise ValueError if this dataset does not exist for the task."""

    def label(self, env: str) -> str:
        """What results call this dataset."""
        raise NotImplementedError


@settings
class FileDataset(DatasetSettings):
    path: Path
    columns: ColumnNames
    decimal: Literal["point", "comma"]

    def label(self, env: str) -> str:
        return f"file/{self.path.name}"


@settings
class MinariIdDataset(DatasetSettings):
    id: str

    def minari_id(self, env: str) -> str:
        return self.id

    def label(self, env: str) -> str:
        return f"minari/{self.id}"


@settings
class NamedDataset(DatasetSettings):
    """One kind of data from a family that covers several tasks."""

    family: Literal["d4rl", "minari", "generated"]
    kind: str

    def check(self, env: str) -> None:
        tasks = KINDS[self.family]
        if env not in tasks:
            raise ValueError(f"{self.family}/{self.kind} needs one of env={'|'.join(tasks)}, not env={env}")
        if self.kind not in tasks[env]:
            raise ValueError(f"{self.family} has no {self.kind} data for {env}. It has: {', '.join(tasks[env])}")


@settings
class MinariDataset(NamedDataset):
    def minari_id(self, env: str) -> str:
        return f"D4RL/{env}/{self.kind}-v2" if env in ADROIT else f"mujoco/{env}/{self.kind}-v0"

    def label(self, env: str) -> str:
        return f"minari/{self.minari_id(env)}"


@settings
class GeneratedDataset(NamedDataset):
    def label(self, env: str) -> str:
        return f"generated/{env}-{self.kind}"


@settings
class D4RLDataset(NamedDataset):
    version: Literal["v0", "v1", "v2"]
    url: str

    def check(self, env: str) -> None:
        NamedDataset.check(self, env)
        if self.version not in (versions := ("v0", "v1") if env in ADROIT else ("v0", "v2")):
            raise ValueError(f"D4RL's {env} data comes as version {' or '.join(versions)}, not {self.version}")

    def label(self, env: str) -> str:
        return f"d4rl/{env}-{self.kind}-{self.version}"
