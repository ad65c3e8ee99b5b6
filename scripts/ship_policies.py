"""Pick, from the snapshots that collect.py wrote, the policies that generated datasets are made with."""

import argparse
import functools
import json
import shutil
from pathlib import Path

import numpy as np

from offrl.api import configure
from offrl.collect.behaviour import Behaviour, mean_return
from offrl.console import say
from offrl.data.generated import POLICIES
from offrl.envs import simulator
from offrl.envs.catalog import KNOWN
from offrl.envs.task import Reference

MEDIUM_SCORE = {"hopper": 45, "walker2d": 60, "halfcheetah": 40}
MEDIUM_TOLERANCE = 6
CANDIDATES, EPISODES, REPLAY_SNAPSHOTS = 6, 40, 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env")
    parser.add_argument("dir", type=Path)
    parser.add_argument("--best-as", help="ship only the best snapshot, under this name")
    arguments = parser.parse_args()
    env = configure(f"env={arguments.env}", "dataset=generated/expert").env
    spec = simulator.configured(env)
    envs, bounds = [simulator.make(spec) for _ in range(20)], simulator.bounds_of(env, spec)
    returns = json.loads((arguments.dir / "returns.json").read_text())

    @functools.cache
    def measured(name: str) -> float:
        return mean_return(envs, Behaviour.load(arguments.dir / name), bounds, EPISODES, seed=0)

    best = sorted(returns, key=returns.get, reverse=True)[:CANDIDATES]
    picks = {arguments.best_as: best[0]} if arguments.best_as else {"expert": max(best, key=measured)}
    if not arguments.best_as and (ends := KNOWN[env.name].reference):
        score, target = Reference(*ends, "D4RL").score, MEDIUM_SCORE[env.name]
        near = (name for name in returns if abs(score(returns[name]) - target) < 3 * MEDIUM_TOLERANCE)
        picks["medium"] = next(name for name in near if abs(score(measured(name)) - target) < MEDIUM_TOLERANCE)
        before = [name for name in returns if name < picks["medium"]]
        spaced = np.unique(np.linspace(0, len(before) - 1, REPLAY_SNAPSHOTS).round().astype(int))
        picks |= {f"replay-{number}": before[i] for number, i in enumerate(spaced)}
    (POLICIES / env.name).mkdir(parents=True, exist_ok=True)
    for kind, name in picks.items():
        shutil.copyfile(arguments.dir / name, POLICIES / env.name / f"{kind}.npz")
        say(f"{kind}: {name}, return {measured(name):.0f}")


if __name__ == "__main__":
    main()
