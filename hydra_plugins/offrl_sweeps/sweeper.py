"""Hydra's grid sweeper, with every job checked and frozen before the first one starts."""

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser


class CheckedSweeper(BasicSweeper):
    def __init__(self, params: dict[str, str] | None, runs_per_gpu: int) -> None:
        super().__init__(max_batch_size=None, params=params)
        self.runs_per_gpu = runs_per_gpu

    def sweep(self, arguments: list[str]) -> None:
        from offrl.cli.sweep import run_sweep  # Every Hydra program imports this file, so it stays light.

        assert self.config and self.launcher and self.hydra_context
        parser = OverridesParser.create(config_loader=self.hydra_context.config_loader)
        [jobs] = self.split_arguments(parser.parse_overrides(self._parse_config() + arguments), None)
        run_sweep(jobs, self.config, self.hydra_context, self.launcher, self.runs_per_gpu)
