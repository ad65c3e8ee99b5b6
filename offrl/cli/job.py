"""What train.py does with one composed config, alone or as a job of a sweep."""

import functools
import re
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from offrl.cli.compose import build, resolve
from offrl.cli.exits import plain_exits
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
        _job_of_sweep(run_settings(config, []), hydra.runtime.choices["hydra/launcher"] == "local", hydra.sweep.dir)
        return
    with plain_exits():
        if (launcher := hydra.runtime.choices["hydra/launcher"]) != "basic":
            raise InputError(f"hydra/launcher={launcher} would be ignored, and the job would run here. Add -m.")
        settings = run_settings(config, hydra.overrides.task)
        if config.dry_run:
            print(settings.directory())
        else:
            _train(settings)


def _train(settings: RunSettings, **options: bool) -> None:
    from offrl.run.train import train

    print(summary(train(settings, **options), RunDirectory(settings.directory())), flush=True)


def _job_of_sweep(settings: RunSettings, parallel: bool, sweep_dir: str) -> None:
    try:
        if parallel and settings.device != "cpu":
            _take_gpu(sweep_dir)
        _train(settings, bar=not parallel, record_refusal=True)
    except Exception as error:
        reason = f"Error: {error}" if isinstance(error, InputError) else traceback.format_exc()
        print(f"Failed: {settings.directory()}\n{reason}", file=sys.stderr, flush=True)
        raise JobFailed(str(settings.directory())) from None


def _take_gpu(sweep_dir: str) -> None:
    import torch

    if count := torch.cuda.device_count():
        torch.cuda.set_device(take_slot(sweep_dir)[0] % count)


@functools.cache
def take_slot(sweep_dir: str) -> tuple[int, object]:
    """The lowest number that no other worker of this sweep holds. A worker keeps it for life."""
    slot = 0
    while True:
        with suppress(Timeout):
            return slot, FileLock(Path(sweep_dir, f"worker{slot}.lock")).acquire(timeout=0)
        slot += 1
