"""The settings of one training run, and the identity and directory that follow from them."""

import os
import re
from pathlib import Path
from typing import Any, Literal

from offrl.data.settings import DatasetSettings
from offrl.envs.settings import EnvSettings
from offrl.files import digest
from offrl.run.stored import essentials
from offrl.schema import Count, Fraction, plain, settings
from offrl.settings import AlgoSettings, StrategySettings

SOURCES = ("dataset", "unlabelled", "unlabelled2", "unlabelled3")
CHOOSE_STRATEGY = (
    "Choose what to do with them: reward_strategy=labelled_only (leave them out), "
    "reward_prediction, dynamics_only, uds, pessimistic, cds_uds, best_episodes or oracle"
)


@settings
class TrainSettings:
    steps: Count


@settings
class EvalSettings:
    every: Count
    episodes: Count
    last: Fraction


@settings
class Interval:
    every: Count


@settings
class WandbSettings:
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str
    entity: str | None
    group: str | None
    tags: tuple[str, ...]


@settings
class RunSettings:
    algo: AlgoSettings
    env: EnvSettings
    dataset: DatasetSettings
    seed: int
    train: TrainSettings
    eval: EvalSettings
    log: Interval
    checkpoint: Interval
    device: Literal["auto", "cpu", "cuda"]
    precision: Literal["auto", "fp32", "bf16"]
    compile: Literal["auto"] | bool
    threads: Count
    wandb: WandbSettings
    runs_root: Path
    run_dir: Path | None
    reward_strategy: StrategySettings | None = None
    unlabelled: DatasetSettings | None = None
    unlabelled2: DatasetSettings | None = None
    unlabelled3: DatasetSettings | None = None

    def __post_init__(self) -> None:
        for dataset in self.datasets().values():
            dataset.check(self.env.name)
        if self.reward_strategy:
            self.reward_strategy.check(self.algo)
        elif len(self.datasets()) > 1:
            raise ValueError(f"There are unlabelled rows. {CHOOSE_STRATEGY}.")
        self.algo.check(self.reward_strategy)

    def datasets(self) -> dict[str, DatasetSettings]:
        return {key: dataset for key in SOURCES if (dataset := getattr(self, key))}

    def identity(self) -> dict[str, Any]:
        """Every setting that shapes learning, but for the seed. Data counts by content, wherever it came from."""
        identity = {key: plain(getattr(self, key)) for key in ("algo", "env", "reward_strategy", "precision")}
        for key, dataset in self.datasets().items():
            identity[key] = {name: value for name, value in plain(dataset).items() if name not in ("path", "url")}
        return identity

    def method(self) -> str:
        return self.algo.name + (f"-{self.reward_strategy.name}" if self.reward_strategy else "")

    def group(self) -> Path:
        """Where the seeds of these settings go, under `runs_root`."""
        sources = [(data.label(self.env.name), getattr(data, "path", None)) for data in self.datasets().values()]
        places = [os.path.relpath(path) if path else label for label, path in sources]
        code = digest([essentials(self.identity()), places])
        parts = (self.env.id or self.env.name, sources[0][0], self.method())
        task, data, method = (re.sub(r"[^\w.+-]+", "-", part)[:80].lstrip(".") for part in parts)
        return Path(task, data, f"{method}-{code[:8]}")

    def directory(self) -> Path:
        return (self.run_dir or self.runs_root / self.group() / f"seed{self.seed}").expanduser()


@settings
class Episodes:
    episodes: Count


@settings
class RescoreSettings:
    run_dir: Path
    eval: Episodes
    seed: int
    video: bool
    uncertainty: bool
