"""The parallel jobs of hydra/launcher=local: how many, on which GPU, and how they stop."""

import functools
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from offrl.console import remark
from offrl.run.settings import RunSettings
from offrl.signals import STOP_SIGNALS, Stopped, on_stop_signals, stop_now

STOP_MARK = "stopped"  # A file in the sweep's folder, which keeps the jobs that have not started from starting
MPS, MPS_PIPES = "nvidia-cuda-mps-control", "CUDA_MPS_PIPE_DIRECTORY"


def count_gpus(runs: Sequence[RunSettings]) -> int:
    if all(run.device == "cpu" for run in runs):
        return 0
    import torch

    return torch.cuda.device_count()


def count_workers(runs: Sequence[RunSettings], runs_per_gpu: int) -> int:
    import joblib

    on_cpus = joblib.cpu_count(only_physical_cores=True) // max(run.threads for run in runs)
    return min(len(runs), count_gpus(runs) * runs_per_gpu or on_cpus or 1)


@contextmanager
def sharing_gpus() -> Iterator[None]:
    """Processes take turns on a card, unless NVIDIA's Multi-Process Service runs their kernels side by side."""
    from joblib.externals.loky import get_reusable_executor

    if MPS_PIPES in os.environ:  # The machine has its own.
        yield
    elif not shutil.which(MPS):
        remark(f"Warning: {MPS} is not on the PATH, so the runs on a card will take turns.")
        yield
    else:
        with tempfile.TemporaryDirectory() as folder:
            os.environ[MPS_PIPES] = folder
            try:
                subprocess.run([MPS, "-d"], env=os.environ | {"CUDA_MPS_LOG_DIRECTORY": folder}, check=True)
                yield
            finally:
                get_reusable_executor(reuse=True).shutdown()  # The service waits for its clients to end.
                subprocess.run([MPS], input=b"quit\n")
                del os.environ[MPS_PIPES]


@contextmanager
def supervising(sweep_dir: Path) -> Iterator[None]:
    """Pass a stop signal on to the workers and wait for them to save. Left to itself, joblib would kill them."""
    import psutil

    received = []

    def pass_on(number: int) -> None:
        received.append(number)
        (sweep_dir / STOP_MARK).touch()
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                child.send_signal(signal.SIGTERM)

    try:
        with on_stop_signals(pass_on):
            yield
    finally:
        if received:
            raise Stopped(received[0])


@contextmanager
def as_worker(settings: RunSettings, sweep_dir: Path) -> Iterator[None]:
    """A signal ends the job and not the process, since joblib answers a dead worker by killing the others."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    try:
        with on_stop_signals(stop_now):
            if (sweep_dir / STOP_MARK).exists():
                raise Stopped(signal.SIGTERM)
            if gpus := count_gpus([settings]):
                import torch

                torch.cuda.set_device(take_slot(sweep_dir)[0] % gpus)
            yield
    except Stopped as stop:
        raise InterruptedError(f"stopped by {signal.Signals(stop.number).name}") from None


@functools.cache
def take_slot(sweep_dir: Path) -> tuple[int, object]:
    """The lowest number that no other worker of this sweep holds, and its lock. A worker keeps it for life."""
    slot = 0
    while True:
        with suppress(Timeout):
            return slot, FileLock(sweep_dir / f"worker{slot}.lock").acquire(timeout=0)
        slot += 1
