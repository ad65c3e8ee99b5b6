"""The time of whole commands: start-up, data, parallel jobs and reports."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from offrl.run.directory import RunDirectory

SCRIPTS = Path(__file__).resolve().parents[1]
WALKER = (
    "algo=uwac_released env=walker2d dataset=generated/expert dataset.size=10000 eval.episodes=1 wandb.mode=offline"
)
LOAD = """
import pathlib, sys, time
from offrl.api import configure
from offrl.run.setup import load_data
def peak():
    return int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
settings, before, began = configure(*sys.argv[1:]), peak(), time.perf_counter()
load_data(settings)
print(f"{time.perf_counter() - began:.2f} s, {peak() - before:.2f} GB more at the peak")
"""


def command(script: str, arguments: str) -> list[str]:
    return [sys.executable, str(SCRIPTS / script), *arguments.split()]


def seconds(script: str, arguments: str, ok: bool = True) -> float:
    began = time.perf_counter()
    subprocess.run(command(script, arguments), capture_output=True, check=ok)
    return time.perf_counter() - began


def loading(arguments: str) -> str:
    return subprocess.check_output([sys.executable, "-c", LOAD, *arguments.split()], text=True).strip()


def start_up() -> None:
    print(f"--help: {seconds('train.py', '--help'):.2f} s")
    print(f"A config error: {seconds('train.py', f'{WALKER} algo.tau=2', ok=False):.2f} s")
    for algo in ("uwac_released", "combo algo.dynamics.max_updates=2 reward_model.max_updates=2"):
        for start in ("first", "second"):
            directory = RunDirectory(Path(f"{start}-{algo.split()[0]}"))
            arguments, began = (
                f"{WALKER} algo={algo} train.steps=2 log.every=1 run_dir={directory.path}",
                time.perf_counter(),
            )
            with subprocess.Popen(
                command("train.py", arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as process:
                while process.poll() is None and not (
                    directory.metrics.exists() and "critic" in directory.metrics.read_text()
                ):
                    time.sleep(0.02)
                print(
                    f"{algo.split()[0]}, {start} start, to the first update: {time.perf_counter() - began:.1f} s",
                    flush=True,
                )


def parallel() -> None:
    rates: list[float] = []
    for seeds in ("0", "1,2"):
        seconds(
            "train.py", f"-m {WALKER} train.steps=1000 seed={seeds} hydra/launcher=local runs_root=jobs{len(rates)}"
        )
        results = Path(f"jobs{len(rates)}").glob("*/*/*/*/result.json")
        rates.append(sum(json.loads(path.read_text())["updates_per_second"] for path in results))
    print(f"Two parallel jobs: {rates[1] / rates[0]:.2f} times the throughput of one")


def generated() -> None:
    for what in ("Making", "Loading"):
        print(f"{what} 1M random Hopper rows: {loading('env=hopper dataset=generated/random')}", flush=True)


def files() -> None:
    for rows in (10**6, 10**7):
        rng = np.random.default_rng(0)
        with h5py.File("log.hdf5", "w") as file:
            for name, shape in (("observations", (rows, 17)), ("actions", (rows, 6)), ("rewards", (rows,))):
                file[name] = rng.random(shape, np.float32)
            file["terminals"], file["timeouts"] = np.zeros(rows, bool), np.arange(rows) % 1000 == 999
        size = Path("log.hdf5").stat().st_size / 1e9
        print(
            f"Loading {rows:,} rows of HDF5 ({size:.2f} GB): {loading('env=none dataset=file dataset.path=log.hdf5')}"
        )
    header = [*(f"obs_{i}" for i in range(17)), *(f"action_{i}" for i in range(6)), "reward", "terminated", "episode"]
    table = np.c_[rng.random((10**6, 24)), np.arange(10**6) % 1000 == 999, np.arange(10**6) // 1000]
    np.savetxt("log.csv", table, "%.6g", ",", header=",".join(header), comments="")
    print(f"Loading 1,000,000 rows of CSV: {loading('env=none dataset=file dataset.path=log.csv')}")


def report() -> None:
    """25 datasets, 4 methods and 10 seeds, each with the 1,000 logged rows of a full-length run."""
    seconds("train.py", f"{WALKER} train.steps=1 compile=false run_dir=one")
    result, sample = RunDirectory(Path("one")).read_result() or {}, RunDirectory(Path("one"))
    names = sample.metrics.read_text().splitlines()[0].split(",")
    rng = np.random.default_rng(0)
    sample.write_metrics(
        [
            {name: rng.random() for name in names if i % 10 == 0 or "eval/" not in name} | {"step": 1000 * i}
            for i in range(1, 1001)
        ]
    )
    for i in range(1000):
        directory = RunDirectory(Path("many", str(i)))
        directory.path.mkdir(parents=True)
        directory.write_result(
            result | {"seed": i % 10, "method": f"m{i // 10 % 4}", "sources": {"dataset": f"d{i // 40}"}}
        )
        shutil.copyfile(sample.metrics, directory.metrics)
    print(f"A report over 1,000 runs: {seconds('report.py', 'many'):.1f} s")


def main() -> None:
    parts = {part.__name__: part for part in (start_up, parallel, generated, files, report)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(OFFRL_CACHE=f"{folder}/cache", TORCHINDUCTOR_CACHE_DIR=f"{folder}/compiled")
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
