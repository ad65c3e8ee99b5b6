"""Hydra's submitit launcher, made to save before a requeue, to fail in SLURM's eyes, and to return at once if asked."""

import getpass
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus
from hydra_plugins.hydra_submitit_launcher import config, submitit_launcher
from omegaconf import OmegaConf


class RequeueingLauncher(submitit_launcher.SlurmLauncher):
    def __init__(self, wait: bool, **params: Any) -> None:
        super().__init__(**params)
        self.wait = wait

    def __call__(self, *args: Any, **kwargs: Any) -> JobReturn:
        from offrl.signals import Stopped

        local = f"{os.environ.get('SLURM_TMPDIR', '/tmp')}/torchinductor_{getpass.getuser()}"
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = local  # Concurrent jobs can corrupt a cache on a shared file system.
        try:
            outcome = super().__call__(*args, **kwargs)
        except Stopped as stop:
            if stop.number == signal.SIGUSR2:  # The time limit is near, and the run is saved: submitit may requeue it.
                signal.raise_signal(stop.number)
            sys.exit(128 + stop.number)  # After SIGTERM, SLURM itself requeues a job that it preempted.
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # Python drops handlers as it exits, and nothing is left to save.
        _ = outcome.return_value  # Raises if the job failed, so that the process does.
        return outcome

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        import submitit

        from offrl.console import remark, say

        params = dict(self.params)
        folder, requeues = params.pop("submitit_folder"), params.pop("max_num_timeout")
        executor = submitit.AutoExecutor(folder, cluster="slurm", slurm_max_num_timeout=requeues)
        general = OmegaConf.structured(config.BaseQueueConf)
        executor.update_parameters(
            **{key if key in general else f"slurm_{key}": value for key, value in params.items()}
        )
        with executor.batch():
            jobs = [
                executor.submit(self, list(overrides), "hydra.sweep.dir", number, str(number), Singleton.get_state())
                for number, overrides in enumerate(job_overrides, initial_job_idx)
            ]
        array = jobs[0].job_id.partition("_")[0]
        say(f"Submitted {len(jobs)} job(s) as {array}. Logs: {jobs[0].paths.folder.parent}")
        if not self.wait:
            return []
        outcomes = {}
        for job in submitit.helpers.as_completed(jobs, poll_frequency=2):
            if error := job.exception():
                remark(f"Job {job.job_id} failed:\n{(job.stderr() or str(error))[-4000:]}")
            outcomes[job.job_id] = JobReturn(status=JobStatus.FAILED if error else JobStatus.COMPLETED)
        return [outcomes[job.job_id] for job in jobs]
