"""What train.py does with one composed config, alone or as a job of a sweep."""

import re
import traceback
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from offrl.cli.compose import build, resolve
from offrl.cli.exits import plain_exits
from offrl.cli.workers import as_worker
from offrl.console import remark, say
from offrl.errors import InputError
from offrl.run.directory import RunDirectory
from offrl.run.result import summary
from offrl.run.settings import RunSettings

GROUP_LIST = re.compile(r"\+*(dataset(@\w+)?|algo|env|reward_strategy|experiment|row|seeds)=\s*\[")


class JobFailed(Exception):
    """A job of a sweep failed, and has said why."""


def run_settings(config: DictConfig, overrides: Iterable[str]) -> RunSettings:
    for override in filter(GROUP_LIST.match, overrides):
        raise InputError(
            f"{override}: a list would be merged into one choice. To sweep, use -m and leave out the brackets. "
            "Further unlabelled sources are dataset@unlabelled2 and dataset@unlabelled3."
        )
    if "dataset" not in config:
        raise InputError("Choose the data: dataset=d4rl/<kind>, minari/<kind>, generated/<kind>, minari/id or file.")
    return build(RunSettings, resolve(config))


def run_job(config: DictConfig) -> None:
    hydra = HydraConfig.get()
    if hydra.mode == RunMode.MULTIRUN:
        _job_of_sweep(run_settings(config, []), "joblib" in hydra.launcher._target_, Path(hydra.sweep.dir))
        return
    with plain_exits():
        if (launcher := hydra.runtime.choices["hydra/launcher"]) != "basic":
            raise InputError(f"hydra/launcher={launcher} would be ignored, and the job would run here. Add -m.")
        settings = run_settings(config, hydra.overrides.task)
        if config.dry_run:
            say(settings.directory())
        else:
            _train(settings)


def _train(settings: RunSettings, **options: bool) -> None:
    from offrl.run.train import train

    say(summary(train(settings, **options), RunDirectory(settings.directory())))


def _job_of_sweep(settings: RunSettings, parallel: bool, sweep_dir: Path) -> None:
    with as_worker(settings, sweep_dir) if parallel else nullcontext():
        try:
            _train(settings, bar=not parallel, record_refusal=True)
        except Exception as error:
            reason = f"Error: {error}" if isinstance(error, InputError) else traceback.format_exc()
            remark(f"Failed: {settings.directory()}\n{reason}")
            raise JobFailed(str(settings.directory())) from None
