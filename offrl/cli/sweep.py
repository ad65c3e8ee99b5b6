"""A sweep: check every job, freeze its settings, launch, and say how it went."""

import copy
import json
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.utils import JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict

from offrl.cli.compose import resolve
from offrl.cli.exits import plain_exits
from offrl.cli.job import run_settings
from offrl.cli.workers import count_gpus, count_workers, sharing_gpus, supervising
from offrl.console import say
from offrl.errors import InputError
from offrl.files import digest
from offrl.run.directory import RunDirectory
from offrl.run.result import unstarted
from offrl.run.settings import RunSettings


@dataclass
class FrozenJobs:
    """Stands in for Hydra's config loader, which would read the YAML files again as each queued job starts."""

    folder: Path

    def path(self, overrides: Sequence[str]) -> Path:
        return self.folder / f"job-{digest(list(overrides))[:16]}.json"

    def load_sweep_config(self, master: DictConfig, overrides: Sequence[str]) -> DictConfig:
        config = OmegaConf.create(json.loads(self.path(overrides).read_text()))
        config.hydra = copy.deepcopy(master.hydra)
        return config


def run_sweep(
    jobs: Sequence[Sequence[str]], master: DictConfig, context: HydraContext, launcher: Launcher, runs_per_gpu: int
) -> None:
    with plain_exits():
        configs = [context.config_loader.load_sweep_config(master, list(overrides)) for overrides in jobs]
        runs = [_checked(config, overrides) for config, overrides in zip(configs, jobs, strict=True)]
        _refuse_shared_directories(runs, jobs)
        if master.dry_run:
            for run, overrides in zip(runs, jobs, strict=True):
                say(f"{run.directory()}  {' '.join(_varying(overrides, jobs))}")
            say(f"{len(jobs)} job(s)")
            return
        frozen = FrozenJobs(Path(master.hydra.sweep.dir).expanduser().absolute())
        frozen.folder.mkdir(parents=True)
        with open_dict(master):
            master.hydra.sweep.dir = str(frozen.folder)
        for run, config, overrides in zip(runs, configs, jobs, strict=True):
            frozen.path(overrides).write_text(json.dumps(resolve(config)))
            _announce(run)
        context.config_loader = frozen  # type: ignore[assignment]
        parallel: Any = getattr(launcher, "joblib", None)
        if parallel and parallel["n_jobs"] == -1:
            parallel["n_jobs"] = count_workers(runs, runs_per_gpu)
        packed = parallel and 0 < count_gpus(runs) < min(parallel["n_jobs"], len(runs))
        with sharing_gpus() if packed else nullcontext(), supervising(frozen.folder) if parallel else nullcontext():
            outcomes = launcher.launch(jobs, initial_job_idx=0)
    failed = [run for run, outcome in zip(runs, outcomes, strict=False) if outcome.status != JobStatus.COMPLETED]
    if master.report:
        from offrl.report.write import report

        with plain_exits():
            say(report(root := Path(master.runs_root).expanduser(), root / "report"))
    else:
        say(f"For the status of every run and their table: offrl-report {master.runs_root}")
    if failed:
        sys.exit("\n  ".join([f"{len(failed)} of {len(runs)} jobs failed:", *(str(run.directory()) for run in failed)]))


def _checked(config: DictConfig, overrides: Sequence[str]) -> RunSettings:
    try:
        return run_settings(config, overrides)
    except InputError as error:
        raise InputError(f"{error}\nNothing was launched. The job at fault: {' '.join(overrides)}") from None


def _varying(overrides: Sequence[str], jobs: Sequence[Sequence[str]]) -> list[str]:
    return [override for override in overrides if not all(override in job for job in jobs)]


def _refuse_shared_directories(runs: Sequence[RunSettings], jobs: Sequence[Sequence[str]]) -> None:
    first: dict[Path, int] = {}
    for number, run in enumerate(runs):
        if (other := first.setdefault(run.directory().resolve(), number)) != number:
            one, two = (" ".join(_varying(jobs[i], jobs) or jobs[i]) for i in (other, number))
            raise InputError(
                f"The jobs `{one}` and `{two}` would share {run.directory()}. Nothing was launched. "
                "Either run_dir is set, or they differ in nothing that shapes learning."
            )


def _announce(run: RunSettings) -> None:
    """A result with no updates, so that a report counts the job even if it never starts."""
    directory = RunDirectory(run.directory())
    if not directory.result.exists():
        with suppress(InputError), directory.owned():  # The job itself says what is wrong with its directory.
            if not directory.earlier_work():
                directory.write_result(unstarted(run))
