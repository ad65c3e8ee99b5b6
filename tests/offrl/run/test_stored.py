"""Runs that earlier releases wrote must still be found, read and extended. Never remake their files."""

import shutil
from pathlib import Path

import pytest
import torch

from offrl import api
from offrl.cli.compose import stored_settings
from offrl.report.write import report
from offrl.run.directory import RunDirectory
from tests.support import ROOT, metrics_of, result_of

STORED = ROOT / "tests" / "stored"
COMMON = (
    "env.id=tests.toys:Corridor-v0 dataset=file dataset.path=corridor.npz algo.hidden=[4,4] train.steps=2 "
    "compile=false wandb.mode=disabled"
)
MODELS = "algo.dynamics.hidden=[4] algo.dynamics.max_updates=2 reward_model.hidden=[4] reward_model.max_updates=2"
COMMANDS = {
    "bc": f"algo=bc {COMMON}".split(),
    "uwac": f"algo=uwac {COMMON} algo.vae.hidden=[4]".split(),
    "combo": f"algo=combo {COMMON} {MODELS} algo.rollout.starts=10".split(),
}


@pytest.mark.parametrize("algo", COMMANDS)
def test_a_run_of_format_1(algo):
    shutil.copytree(STORED / "format1", ".", dirs_exist_ok=True)
    directory = api.configure(*COMMANDS[algo]).directory()
    before = metrics_of(directory)
    assert api.load_policy(directory)(torch.zeros(3, 1)).shape == (3, 1)
    assert "3 finished" in report(Path("runs"), Path("report"))
    assert stored_settings(RunDirectory(directory)).identity() == api.configure(*COMMANDS[algo]).identity()
    api.train(*COMMANDS[algo], "seed=1")
    assert "(n=2)" in report(Path("runs"), Path("report"))  # Old and new seeds share a cell.
    api.train(*COMMANDS[algo], "train.steps=4")
    assert metrics_of(directory)[:-1] == before and result_of(directory)["steps"] == 4
