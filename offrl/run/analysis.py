"""Questioning a finished run's critics."""

import dataclasses

import torch

from offrl import checkpoint
from offrl.agent import ValueAgent
from offrl.data.feed import Feed
from offrl.data.load import Data, load
from offrl.data.settings import GeneratedDataset
from offrl.errors import InputError
from offrl.report.figures import draw_histograms
from offrl.run.directory import Result, RunDirectory
from offrl.run.settings import RunSettings
from offrl.runtime import Runtime
from offrl.uncertainty import auc, contrast

MOST_ROWS = 20_000


def restore_agent(settings: RunSettings, directory: RunDirectory, data: Data) -> ValueAgent:
    """The agent of the run's checkpoint, on the CPU. `data` gives only its sizes."""
    if not settings.algo.uses_rewards:
        raise InputError(f"algo={settings.algo.name} has no critics, and so no uncertainty.")
    agent = settings.algo.build_bare(Feed(data.task, data.labelled), Runtime(torch.device("cpu"), False, False))
    assert isinstance(agent, ValueAgent)
    weights = checkpoint.load(directory.checkpoint)["learner"]["model"]
    agent.load_state_dict({name: weights[name] for name in agent.state_dict()})
    return agent


def analyse(settings: RunSettings, directory: RunDirectory, seed: int) -> Result:
    """Draws uncertainty.png. The rows are new to the agent wherever there are such rows, or they can be made."""
    dataset, kind = settings.dataset, "training"
    if isinstance(dataset, GeneratedDataset):
        dataset, kind = dataclasses.replace(dataset, seed=dataset.seed + 1, size=MOST_ROWS), "held-out"
    data = load(settings.env, {"dataset": dataset})
    rows, kind = (data.heldout, "held-out") if data.heldout else (data.labelled, kind)
    agent = restore_agent(settings, directory, data)
    torch.manual_seed(seed)
    logged, random = contrast(agent, rows, MOST_ROWS)
    area = auc(logged, random)
    title = f"{settings.method()} on {len(logged):,} {kind} rows of {data.summary['source']}: AUC {area:.3f}"
    draw_histograms({"Logged actions": logged, "Random actions": random}, title, directory.path / "uncertainty.png")
    return {"eval/uncertainty_auc": area, "uncertainty_rows": kind}
