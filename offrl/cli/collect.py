"""Train a behaviour policy, or write a Minari dataset with one."""

from omegaconf import DictConfig

from offrl.cli.compose import build, resolve, run_command
from offrl.cli.exits import plain_exits
from offrl.collect.settings import CollectSettings


def main() -> None:
    run_command("collect", _collect)


def _collect(config: DictConfig) -> None:
    with plain_exits():
        settings = build(CollectSettings, resolve(config))
        from offrl.collect.dataset import collect

        collect(settings)
