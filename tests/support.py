"""Small files, settings and agents for tests."""

import csv
import functools
import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import torch

from offrl import api
from offrl.batch import Batch
from offrl.data.feed import Feed
from offrl.data.transitions import Transitions
from offrl.envs.task import Task
from offrl.run.setup import load_data
from offrl.runtime import Runtime
from tests.toys import corridor_rows

ROOT = Path(__file__).resolve().parents[1]
PLAIN = Runtime(torch.device("cpu"), bf16=False, compile=False)
CORRIDOR = ("env=gym", "env.id=tests.toys:Corridor-v0")
QUICK = ("train.steps=20", "log.every=5", "eval.episodes=2", "wandb.mode=disabled", "compile=false", "device=cpu")
ALGOS = ("uwac", "uwac_released", "uwac_plus", "bear", "combo", "combo_plus", "cql", "bc")

configure = functools.cache(api.configure)


def small(algo):
    """Overrides that shrink an algorithm."""
    overrides = [f"algo={algo}", "algo.hidden=[32,32]", "algo.batch_size=32"]
    overrides += ["reward_model.hidden=[16]", "reward_model.max_updates=20"]
    if algo.startswith("combo"):
        overrides += ["algo.dynamics.hidden=[16]", "algo.dynamics.max_updates=20", "algo.termination.max_updates=20"]
        overrides += ["algo.rollout.starts=100", "algo.rollout.every=7", "algo.rollout.rounds=2"]
    elif algo not in ("cql", "bc"):
        overrides += ["algo.vae.hidden=[32,32]", "algo.warmup=10", "algo.act_samples=10"]
    return tuple(overrides)


def write(path, **arrays):
    if str(path).endswith(".npz"):
        np.savez(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return ("dataset=file", f"dataset.path={path}")


def corridor(algo):
    """The overrides of a tiny whole run."""
    return (*CORRIDOR, *write("corridor.npz", **corridor_rows()), *small(algo), *QUICK)


def load(*overrides):
    return load_data(configure(*overrides))


def transitions(rows=64, seed=0, observation_size=3, action_size=2, **columns):
    rng = np.random.default_rng(seed)
    made = {
        "observation": rng.normal(size=(rows, observation_size)),
        "action": rng.uniform(-1, 1, (rows, action_size)),
        "next_observation": rng.normal(size=(rows, observation_size)),
        "reward": rng.normal(size=rows),
    }
    flags = {"terminated": np.zeros(rows, bool), "next_known": np.ones(rows, bool)}
    return Transitions(**{name: np.float32(column) for name, column in made.items()} | flags | columns)


def task_of(rows, known=None):
    ones = np.ones(rows.action.shape[1], np.float32)
    return Task(known, rows.observation.shape[1], -ones, ones)


def agent_of(algo, *overrides, rows=None, runtime=PLAIN, **feed):
    rows = rows or transitions()
    settings = configure("env=none", "dataset=file", "dataset.path=unused", *small(algo), *overrides).algo
    torch.manual_seed(0)
    return settings.build(Feed(task_of(rows), rows, **feed), runtime, 0)


def batch_of(rows=8, **columns):
    return Batch.of(transitions(rows))._replace(**columns)


def constant(net, *values):
    """Make each member of an MLP give a fixed value."""
    with torch.no_grad():
        net.weights[-1].zero_()
        net.biases[-1].copy_(torch.tensor(values).view(-1, 1, 1))


def reached(loss, agent):
    """The top-level parts of an agent that a loss has a gradient in."""
    agent.zero_grad()
    loss.backward()
    return {
        name.split(".")[0] for name, weight in agent.named_parameters() if weight.grad is not None and weight.grad.any()
    }


def result_of(directory):
    return json.loads(Path(directory, "result.json").read_text())


def metrics_of(directory):
    with Path(directory, "metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [{name: float(value) for name, value in row.items() if value and "per_second" not in name} for row in rows]


def state_of(directory):
    return torch.load(Path(directory, "checkpoint.pt"), weights_only=True)["learner"]


def assert_identical(first, second):
    torch.testing.assert_close(state_of(first), state_of(second), rtol=0, atol=0)
    assert metrics_of(first) == metrics_of(second)


def command(script, *arguments):
    return [sys.executable, str(ROOT / "scripts" / f"{script}.py"), *map(str, arguments)]


def run(script, *arguments, ok=True):
    done = subprocess.run(command(script, *arguments), capture_output=True, text=True, timeout=600)
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done


def wandb_says(*arguments):
    """Read an offline run back."""
    return json.loads(subprocess.check_output([sys.executable, "-m", "wandb", "leet", *map(str, arguments)]))
