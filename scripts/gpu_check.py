"""Checks the CUDA path, with no network: agreement with the CPU, fresh noise, resume, learning, speed and memory."""

import argparse
import copy
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from offrl import api
from offrl.learner import Learner
from offrl.runtime import Runtime
from scripts.bench.synthetic import random_agent

Check = tuple[str, bool]
MINUTES_FOR_A_MILLION = {"algo=uwac algo.warmup=0": 8, "algo=combo": 10}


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
        agent = random_agent(overrides.replace("combo", "cql"), Runtime.choose("cpu", "fp32", False)).to(where)
        torch.manual_seed(1)
        with NoiseFromTheCPU():
            agent.losses(agent.sample())[0].backward()
        gradients.append(
            torch.cat([weight.grad.flatten().cpu() for weight in agent.parameters() if weight.grad is not None])
        )
    error = float((gradients[1] - gradients[0]).norm() / gradients[0].norm())
    yield f"gradients differ from the CPU's by {error:.1e}", error < 1e-2


def fast_path(overrides: str, device: str, updates: int) -> Iterator[Check]:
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

    memory, began = torch.cuda.memory_allocated(), time.perf_counter()
    advance(learner, updates)
    minutes, target = (time.perf_counter() - began) / updates * 1e6 / 60, MINUTES_FOR_A_MILLION[overrides]
    print(f"        1M updates would take {minutes:.1f} minutes. The target on an H100 is {target}.")
    growth = (torch.cuda.memory_allocated() - memory) / 1e6
    yield (
        f"memory grew by {growth:.0f} MB, with a peak of {torch.cuda.max_memory_allocated() / 1e6:.0f} MB",
        growth < 50,
    )


def learning(device: str) -> Iterator[Check]:
    result = json.loads(
        (api.train("experiment=demo", f"device={device}", "wandb.mode=disabled") / "result.json").read_text()
    )
    yield f"the demo scores {result['normalized_score']:.1f}", result["normalized_score"] >= 70


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu rehearses this script, and proves nothing about a GPU")
    parser.add_argument("--updates", type=int, default=5000, help="how many to time")
    arguments = parser.parse_args()
    device, passed = arguments.device, []
    if device == "cuda" and not torch.cuda.is_available():
        sys.exit("torch finds no GPU, so nothing was checked.")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["OFFRL_CACHE"] = str(Path(folder, "cache"))
        checks = [
            (name, check)
            for name in MINUTES_FOR_A_MILLION
            for check in (agreement(name, device), fast_path(name, device, arguments.updates))
        ]
        for name, check in [*checks, ("experiment=demo", learning(device))]:
            for finding, ok in check:
                print(f"{'ok' if ok else 'FAILED':<8}{name.split()[0]}: {finding}", flush=True)
                passed.append(ok)
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
