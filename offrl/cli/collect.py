"""Train a behaviour policy, or write a Minari dataset with one."""

import hydra
from omegaconf import DictConfig

from offrl.cli.compose import CONF, build, resolve
from offrl.cli.exits import plain_exits
from offrl.collect.settings import CollectSettings


@hydra.main(str(CONF), "collect", version_base="1.3")
def main(config: DictConfig) -> None:
    with plain_exits():
        settings = build(CollectSettings, resolve(config))
        from offrl.collect.dataset import collect

        collect(settings)
