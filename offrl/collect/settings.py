"""The settings of collect.py."""

from pathlib import Path
from typing import Literal

from offrl.envs.settings import EnvSettings
from offrl.schema import Count, Fraction, Positive, Share, Widths, settings


@settings
class SACSettings:
    hidden: Widths
    batch_size: Count
    learning_rate: Positive
    entropy_weight: Positive
    discount: Fraction
    tau: Share
    lookahead: Count
    envs: Count
    random_steps: Count
    memory: Count

    def __post_init__(self) -> None:
        if min(self.random_steps, self.memory) <= self.lookahead * self.envs:
            raise ValueError("sac.random_steps and sac.memory must exceed sac.lookahead times sac.envs")


@settings
class CollectSettings:
    env: EnvSettings
    sac: SACSettings
    seed: int
    steps: Count
    snapshot_every: Count
    episodes: Count
    dir: Path
    policy: str | None
    dataset_id: str | None
    rows: Count
    device: Literal["auto", "cpu", "cuda"]
    precision: Literal["auto", "fp32", "bf16"]
    compile: Literal["auto"] | bool

    def __post_init__(self) -> None:
        if self.policy and not self.dataset_id:
            raise ValueError("policy=... needs dataset_id=<namespace/name-v0>, the dataset to write with it")
