import subprocess
import sys

FINISHED_JOB = """
import functools, os, signal
from hydra.core.utils import JobReturn, JobStatus
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher
from hydra_plugins.offrl_sweeps.slurm import RequeueingLauncher

class SignalDuringShutdown:
    def __del__(self, send=signal.raise_signal, write=os.write, number=signal.SIGUSR2):
        send(number)
        write(1, b"survived")

signal.signal(signal.SIGUSR2, print)  # Stands for submitit's handler, which Python drops as it exits.
SlurmLauncher.__call__ = staticmethod(functools.partial(JobReturn, status=JobStatus.COMPLETED))
RequeueingLauncher(wait=False)()
late = SignalDuringShutdown()
"""


def test_a_finished_job_succeeds_when_the_time_limit_signal_comes_during_its_exit():
    done = subprocess.run([sys.executable, "-c", FINISHED_JOB], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "survived"), done.stderr
