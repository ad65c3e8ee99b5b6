"""Train one run, or a sweep of them."""

import hydra
from omegaconf import DictConfig

from offrl.cli.compose import CONF
from offrl.cli.job import run_job


@hydra.main(str(CONF), "train", version_base="1.3")
def main(config: DictConfig) -> None:
    run_job(config)
