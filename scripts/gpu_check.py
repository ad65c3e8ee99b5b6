"""Checks the CUDA path, with no network: agreement with the CPU, fresh noise, resume, learning, speed and memory."""

import argparse
import copy
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from offrl import api
from offrl.learner import Learner
from offrl.report.runs import find_runs
from offrl.run.directory import RunDirectory
from offrl.runtime import Runtime
from scripts.bench.synthetic import random_agent

Check = tuple[str, bool | None]  # Speeds get no verdict, since their targets are one card's.
VERDICTS = {True: "ok", False: "FAILED", None: "speed"}
TRAIN, RATE, PACKED = Path(__file__).resolve().with_name("train.py"), "train/updates_per_second", 5
WALKER2D = ("env=walker2d", "dataset=generated/expert", "dataset.size=100000", "wandb.mode=disabled")
MINUTES_FOR_A_MILLION = {"algo=uwac algo.warmup=0": 8, "algo=combo algo.rollout.length=5 +presets.fit_updates=2000": 10}


class NoiseFromTheCPU(TorchFunctionMode):
    """Gives every device the same random numbers."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function in (torch.rand, torch.randn, torch.randint):
            return function(*args, **kwargs | {"device": "cpu"}).to(kwargs.get("device", "cpu"))
        return function(*args, **kwargs)


def weights(learner: Learner) -> torch.Tensor:
    return torch.cat([weight.detach().flatten() for group, _ in learner.model.rates() for weight in group])


def agreement(overrides: str, device: str) -> Iterator[Check]:
    gradients = []
    for where in ("cpu", device):
        agent = random_agent(
            "algo=cql" if "combo" in overrides else overrides, Runtime.choose("cpu", "fp32", False)
        ).to(where)
        torch.manual_seed(1)
        with NoiseFromTheCPU():
            agent.losses(agent.sample())[0].backward()
        gradients.append(
            torch.cat([weight.grad.flatten().cpu() for weight in agent.parameters() if weight.grad is not None])
        )
    error = float((gradients[1] - gradients[0]).norm() / gradients[0].norm())
    yield f"gradients differ from the CPU's by {error:.1e}", error < 1e-2


def fast_path(overrides: str, device: str) -> Iterator[Check]:
    runtime = Runtime.choose(device, "auto", "auto")
    learner = Learner(random_agent(overrides, runtime), runtime)

    def advance(learner: Learner, count: int) -> dict[str, float]:
        for _ in range(count):
            learner.update()
        return learner.metrics()

    advance(learner, 10)
    state, before = copy.deepcopy(learner.state_dict()), weights(learner)
    advance(learner, 10)
    after = weights(learner)
    resumed = Learner(random_agent(overrides, runtime), runtime)
    resumed.load_state_dict(state)
    advance(resumed, 10)
    error = float((weights(resumed) - after).norm() / (after - before).norm())
    yield f"a resumed run differs by {error:.1e} of ten updates' change", error < 0.05

    targets = []
    for _ in range(5):  # From the same weights, only fresh rows and noise can change the target.
        learner.model.load_state_dict(state["model"])
        targets.append(advance(learner, 1)["critic/q_target"])
    yield f"five replays from one state give {len(set(targets))} different targets", len(set(targets)) == 5

    memory = torch.cuda.memory_allocated()
    advance(learner, 2000)
    growth, peak = (torch.cuda.memory_allocated() - memory) / 1e6, torch.cuda.max_memory_allocated() / 1e6
    yield f"memory grew by {growth:.0f} MB, with a peak of {peak:.0f} MB", growth < 50


def whole_run(overrides: str, device: str, updates: int) -> Iterator[Check]:
    """On Walker2d, with the default evaluation, logging and checkpoints."""
    directory = api.train(*overrides.split(), *WALKER2D, f"device={device}", f"train.steps={updates}")
    seconds = RunDirectory(directory).read_result()["seconds"]  # type: ignore[index]
    total = seconds["updating"] + seconds["waiting"]
    minutes, target = total / updates * 1e6 / 60, MINUTES_FOR_A_MILLION[overrides]
    yield f"1M updates would take {minutes:.1f} minutes. The target on an H100 is {target}", None
    yield f"training waited {seconds['waiting'] / total:.1%} of the time", seconds["waiting"] < 0.15 * total


def packing(overrides: str, device: str, updates: int) -> Iterator[Check]:
    def rates(root: str) -> list[float]:
        """Runs start some seconds apart. If they are long, their medians come from when all five were running."""
        return [statistics.median(run.curves([RATE])[RATE].values()) for run in find_runs(Path(root))]

    sweep = ["-m", "hydra/launcher=local", f"hydra.sweeper.runs_per_gpu={PACKED}", f"seed=range({PACKED})"]
    words = [*overrides.split(), *WALKER2D, f"device={device}", f"train.steps={updates}", "runs_root=packed"]
    subprocess.run([sys.executable, TRAIN, *sweep, *words], check=True, stdout=subprocess.DEVNULL)
    gain = sum(rates("packed")) / rates("runs")[0]
    yield f"{PACKED} runs on one card have {gain:.2f} times the throughput of one. The target on an H100 is 3", None


def learning(device: str) -> Iterator[Check]:
    directory = api.train("experiment=demo", f"device={device}", "wandb.mode=disabled", "runs_root=demo")
    score = RunDirectory(directory).read_result()["normalized_score"]  # type: ignore[index]
    yield f"the demo scores {score:.1f}", score >= 70


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu rehearses this script, and proves nothing about a GPU")
    parser.add_argument("--updates", type=int, default=20_000, help="of each timed run")
    arguments = parser.parse_args()
    device, updates, failed, began = arguments.device, arguments.updates, False, time.perf_counter()
    if device == "cuda" and not torch.cuda.is_available():
        sys.exit("torch finds no GPU, so nothing was checked.")
    uwac, combo = MINUTES_FOR_A_MILLION
    checks = {
        uwac: [whole_run(uwac, device, updates), packing(uwac, device, 4 * updates)],
        combo: [whole_run(combo, device, updates)],
    }
    for name in checks:
        checks[name] += [agreement(name, device), fast_path(name, device)]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["OFFRL_CACHE"] = str(Path(folder, "cache"))
        for name, group in (checks | {"experiment=demo": [learning(device)]}).items():
            for finding, ok in itertools.chain(*group):
                print(f"{VERDICTS[ok]:<8}{name.split()[0]}: {finding}", flush=True)
                failed |= ok is False
    print(f"That took {time.perf_counter() - began:.0f} s on {Runtime.choose(device, 'auto', 'auto').describe()}.")
    sys.exit(failed)


if __name__ == "__main__":
    main()
