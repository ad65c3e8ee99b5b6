"""The time of an update beside d3rlpy's, at equal sizes and threads, on a CPU."""

import argparse
import functools
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from combo_u.fitting import Fit
from combo_u.models import Dynamics, dynamics_examples
from offrl.learner import Learner
from offrl.runtime import Runtime
from scripts.bench.synthetic import WALKER2D, random_agent, random_feed

ROOMY_ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(512 << 20), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}


@dataclass(frozen=True)
class Case:
    overrides: str
    precision: str = "auto"
    compile: bool = True
    threads: int = 1
    batch_size: int = 256
    sizes: tuple[int, int] = WALKER2D
    rows: int = 100_000

    def runtime(self) -> Runtime:
        return Runtime.choose("cpu", self.precision, self.compile, self.threads)


UWAC, COMBO = Case("algo=uwac_released"), Case("algo=combo")
EXACT = Case("algo=combo algo.penalty.gradient=exact")
PLAIN: dict[str, Any] = {"precision": "fp32", "compile": False}
VARIATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "main": {"": {}, ", fp32": {"precision": "fp32"}, ", two threads": {"threads": 2}},
    "sizes": {
        ", Adroit's widths": {"sizes": (45, 30)},
        ", batch 1,024": {"batch_size": 1024},
        ", 10M rows": {"rows": 10**7},
    },
}
SUITES = {
    suite: {
        name + label: replace(case, **changes)
        for name, case in (("uwac_released", UWAC), ("combo", COMBO))
        for label, changes in variations.items()
    }
    for suite, variations in VARIATIONS.items()
}
SUITES["main"]["combo, exact gradient"] = EXACT
SUITES["stages"] = {
    "uwac_released, eager fp32, 100 passes": Case("algo=uwac_released algo.uncertainty=monte_carlo", **PLAIN),
    "  with the closed form": replace(UWAC, **PLAIN),
    "  and bf16": replace(UWAC, compile=False),
    "combo, eager fp32, exact gradient": replace(EXACT, **PLAIN),
    "  with the drawn gradient": replace(COMBO, **PLAIN),
    "  and bf16 ": replace(COMBO, compile=False),
}


def milliseconds(work: Callable[[], object], seconds: float = 4) -> float:
    """The median, after a call that compiles."""
    work()
    times: list[float] = []
    while sum(times) < seconds or len(times) < 3:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


@functools.cache
def product_rate(bf16: bool, threads: int) -> float:
    """GFLOP/s of a large matrix product."""
    torch.set_num_threads(threads)
    x = torch.randn(2048, 2048, dtype=torch.bfloat16 if bf16 else torch.float32)
    return 2 * 2048**3 / milliseconds(lambda: x @ x, 1) / 1e6


@functools.cache
def peer(python: str, *arguments: object, roomy: bool) -> float:
    command = [python, str(Path(__file__).with_name("peer.py")), *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | (ROOMY_ALLOCATOR if roomy else {}), capture_output=True, text=True, check=True
    )
    return float(done.stdout.split()[-1])


def ours(case: Case) -> tuple[float, float]:
    """Milliseconds, with sampling and a share of the rollouts; and the share of the matrix-product rate."""
    runtime = case.runtime()
    agent: Any = random_agent(f"{case.overrides} algo.batch_size={case.batch_size}", runtime, case.rows, case.sizes)
    learner = Learner(agent, runtime)
    update = milliseconds(learner.update)
    rollouts = (
        milliseconds(lambda: agent.prepare(0), 0) / agent.rollouts.settings.every if hasattr(agent, "rollouts") else 0
    )
    with FlopCounterMode(display=False) as counter:
        agent.losses(agent.sample())[0].backward()
    return update + rollouts, counter.get_total_flops() / update / 1e6 / product_rate(runtime.bf16, case.threads)


def models() -> None:
    runtime = COMBO.runtime()
    agent: Any = random_agent(COMBO.overrides, runtime)
    states, parts = torch.randn(50_000, WALKER2D[0]), [dynamics_examples(random_feed(100_000, *WALKER2D).labelled)]
    with torch.no_grad():
        step = milliseconds(lambda: agent.rollouts.step(states, agent.explore))
    settings = agent.settings.dynamics
    update = milliseconds(Learner(Fit(settings, Dynamics(settings, parts), parts), runtime).update)
    print(f"A model step of 50,000 rows, with actor and reward: {step:.0f} ms. A dynamics update: {update:.1f} ms.")
    agent.prepare(0)
    print(f"Sampling a batch: {milliseconds(agent.sample, 1):.2f} ms.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python that has d3rlpy")
    parser.add_argument("suites", nargs="*", default=["main"], help=f"any of {', '.join(SUITES)}")
    arguments = parser.parse_args()
    print(f"One thread's products: {product_rate(True, 1):.0f} GFLOP/s in bf16, {product_rate(False, 1):.0f} in fp32.")
    print(
        "| Update | ms | Share of product rate | d3rlpy ms | Speed-up | d3rlpy with our allocator setting | Speed-up |"
    )
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as os.environ["OFFRL_CACHE"]:
        for name, case in (item for suite in arguments.suites for item in SUITES[suite].items()):
            algo, (time_taken, share) = "bear" if "uwac" in case.overrides else "cql", ours(case)
            theirs = [
                peer(arguments.python, algo, case.threads, case.batch_size, *case.sizes, roomy=roomy)
                for roomy in (False, True)
            ]
            compared = " | ".join(f"{other:.1f} | {other / time_taken:.2f}" for other in theirs)
            print(f"| {name.rstrip()} | {time_taken:.1f} | {share:.0%} | {compared} |", flush=True)
        if "main" in arguments.suites:
            models()


if __name__ == "__main__":
    main()
