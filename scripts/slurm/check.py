"""On a real SLURM: a sweep survives a time limit and `scontrol requeue`, and its table equals a local run's."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1]
SWEEP = (
    "algo=bc algo.hidden=[64,64] env=hopper dataset=generated/medium dataset.size=5000 seed=0,1 compile=false "
    "train.steps=80000 eval.episodes=2 checkpoint.every=1000000 wandb.mode=offline"
)
# With no periodic checkpoint, a job can only resume from what it saved when SLURM signalled it.
SLURM = "hydra/launcher=slurm hydra.launcher.cpus_per_task=1 hydra.launcher.mem_gb=null"


def shell(*words: object) -> str:
    return subprocess.check_output(list(map(str, words)), text=True)


def train(overrides: str) -> list[str]:
    return [sys.executable, str(SCRIPTS / "train.py"), "-m", *overrides.split()]


def wait_until(what: str, happened: Callable[[], object]) -> None:
    deadline = time.monotonic() + 1800
    while not happened():
        if time.monotonic() > deadline:
            sys.exit(f"Still waiting: {what}")
        time.sleep(0.5)
    print(what, flush=True)


def log_of(job: str) -> str:
    return "".join(path.read_text() for path in sorted(Path("slurm").glob(f".sweeps/*/{job}/*_log.*")))


def saved_updates(seed: int) -> int:
    return json.loads(next(Path("slurm").glob(f"*/*/*/seed{seed}/result.json")).read_text())["steps"]


def table(root: str) -> str:
    shell(sys.executable, SCRIPTS / "report.py", root)
    return Path(root, "report", "table.csv").read_text()


def require(what: str, holds: object) -> None:
    print(f"{what}: {'yes' if holds else 'NO'}", flush=True)
    if not holds:
        sys.exit(1)


def main() -> None:
    os.chdir(tempfile.mkdtemp(prefix="offrl-slurm-"))
    os.environ["OFFRL_CACHE"] = str(Path("cache").absolute())
    print(f"Working in {Path.cwd()}", flush=True)
    # SLURM looks at limits every 30 s or so, and signals a job at the first look that finds it within the delay.
    limit = "hydra.launcher.timeout_min=2 hydra.launcher.signal_delay_s=70 hydra.launcher.wait=false"
    array = re.findall(r"Submitted 2 job\(s\) as (\d+)", shell(*train(f"{SWEEP} {SLURM} {limit} runs_root=slurm")))[0]
    jobs = [f"{array}_0", f"{array}_1"]
    wait_until("Job 1 is training.", lambda: "update 10,000" in log_of(jobs[1]))
    shell("scontrol", "requeue", jobs[1])
    wait_until("Job 1 saved on SIGTERM.", lambda: saved_updates(seed=1) >= 10_000)
    requeued_at = saved_updates(seed=1)
    wait_until("The queue is empty.", lambda: not shell("squeue", "--noheader"))
    require("Job 0 met its time limit and resumed", "timed-out" in log_of(jobs[0]) and "Resuming" in log_of(jobs[0]))
    require("Job 1 resumed after scontrol requeue", f"from update {requeued_at}." in log_of(jobs[1]))
    require("SLURM lists both as completed", shell("scontrol", "show", "job", array).count("JobState=COMPLETED") == 2)

    shell(*train(f"{SWEEP} hydra/launcher=local runs_root=local"))
    print(table("slurm"), end="")
    require("The table equals a local sweep's", table("slurm") == table("local") and ",2,2," in table("slurm"))

    diverging = train(f"{SWEEP} {SLURM} train.steps=20 seed=0 algo.actor_lr=1e-3,1e30 runs_root=failing")
    done = subprocess.run(diverging, capture_output=True, text=True)
    require("A failed job's traceback reaches the command", done.returncode and "FloatingPointError" in done.stderr)
    wait_until("The queue is empty.", lambda: not shell("squeue", "--noheader"))
    statuses = sorted(json.loads(path.read_text())["status"] for path in Path("failing").glob("*/*/*/*/result.json"))
    require("The other job finished", statuses == ["failed", "finished"])
    require("SLURM lists the one as failed", shell("scontrol", "show", "job").count("JobState=FAILED") == 1)


if __name__ == "__main__":
    main()
