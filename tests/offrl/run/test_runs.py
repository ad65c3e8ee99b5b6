import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from offrl import api, checkpoint
from offrl.bc import BC
from offrl.errors import InputError
from offrl.learner import Learner
from offrl.run.directory import RunDirectory
from offrl.run.result import scores
from offrl.signals import Stopped
from tests.support import ALGOS, QUICK, ROOT, assert_identical, corridor, metrics_of, result_of, small, state_of, write
from tests.toys import corridor_rows


def at_update(monkeypatch, step, action):
    update = Learner.update

    def watched(self):
        update(self)
        if self.step == step and hasattr(self.model, "policy"):
            action(self)

    monkeypatch.setattr(Learner, "update", watched)


def interrupted(overrides, monkeypatch, step=17, number=signal.SIGINT):
    with monkeypatch.context() as patch, pytest.raises(Stopped):
        at_update(patch, step, lambda _: signal.raise_signal(number))
        api.train(*overrides)


@pytest.mark.parametrize("compile", ["false", "auto"])
@pytest.mark.parametrize("algo", ALGOS)
def test_a_resumed_run_equals_an_uninterrupted_one(algo, compile, monkeypatch):
    overrides = (*corridor(algo), "train.steps=40", "eval.every=10", f"compile={compile}")
    whole = api.train(*overrides, "run_dir=whole")
    interrupted(
        (*overrides, "run_dir=parts"),
        monkeypatch,
        number=(signal.SIGINT, signal.SIGTERM, signal.SIGUSR2)[len(algo) % 3],
    )
    assert (result_of("parts")["status"], result_of("parts")["steps"]) == ("interrupted", 17)
    assert_identical(whole, api.train(*overrides, "run_dir=parts"))
    assert [row["step"] for row in metrics_of("parts")] == list(range(5, 41, 5))
    assert result_of("parts")["return_mean"] == result_of(whole)["return_mean"]


def test_the_same_command_skips_a_finished_run_and_extends_it_if_asked(monkeypatch):
    overrides = (*corridor("combo"), "eval.every=10")
    directory = api.train(*overrides)
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "update", None)
        assert api.train(*overrides, "wandb.project=other", "device=auto", "checkpoint.every=3") == directory
    assert api.train(*overrides, "train.steps=30") == directory
    assert_identical(directory, api.train(*overrides, "train.steps=30", "run_dir=direct"))
    with pytest.raises(InputError, match="30 updates, more than train.steps=20"):
        api.train(*overrides)


def test_a_run_can_be_finished_where_it_was_stopped(monkeypatch):
    interrupted((*corridor("bc"), "run_dir=run"), monkeypatch)
    result = result_of(api.train(*corridor("bc"), "run_dir=run", "train.steps=17"))
    assert (result["status"], result["steps"], result["evaluations_averaged"]) == ("finished", 17, 1)


def test_seeds_differ_and_evaluation_changes_no_weight():
    first, often, other = (
        api.train(*corridor("uwac"), *more) for more in (["run_dir=a"], ["run_dir=b", "eval.every=3"], ["seed=-1"])
    )
    torch.testing.assert_close(state_of(first)["model"], state_of(often)["model"], rtol=0, atol=0)
    assert result_of(first)["final"] == result_of(often)["final"]
    assert metrics_of(first) != metrics_of(other)


def contents(directory):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir() if path.name != ".lock"}


def test_other_settings_or_data_never_overwrite_a_run():
    overrides = (*corridor("bc"), "run_dir=run")
    before = contents(api.train(*overrides))
    for change, message in (
        ("algo.actor_lr=0.5", "algo.actor_lr was 0.0003, now 0.5"),
        ("seed=1", "seed was 0, now 1"),
    ):
        with pytest.raises(InputError, match=message):
            api.train(*overrides, change)
    rows = corridor_rows()
    rows["rewards"][3] += 1
    write("corridor.npz", **rows)
    with pytest.raises(InputError, match="data.hash was"):
        api.train(*overrides, "train.steps=30")
    assert contents("run") == before


@pytest.mark.parametrize("name", ["metrics.csv", "result.json"])
def test_another_programs_files_are_left_alone(name):
    Path(name).write_text("{}")
    with pytest.raises(InputError, match=name):
        api.train(*corridor("bc"), "run_dir=.")
    assert Path(name).read_text() == "{}"


def test_a_run_has_one_owner():
    with RunDirectory(Path("run")).owned(), pytest.raises(InputError, match="already running"):
        api.train(*corridor("bc"), "run_dir=run")


def test_a_nan_loss_fails_the_run_and_keeps_the_last_good_checkpoint(monkeypatch):
    at_update(monkeypatch, 13, lambda learner: next(learner.model.actor.parameters()).data.fill_(torch.nan))
    with pytest.raises(FloatingPointError, match="actor/loss"):
        api.train(*corridor("bc"), "run_dir=run", "checkpoint.every=2")
    assert (result_of("run")["status"], state_of("run")["step"]) == ("failed", 12)
    assert all(weight.isfinite().all() for weight in state_of("run")["model"].values())
    assert "diverged" in Path("run/traceback.txt").read_text()


def test_a_full_disk_keeps_the_previous_checkpoint(monkeypatch):
    def full(state, file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    overrides = (*corridor("bc"), "checkpoint.every=10")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        at_update(patch, 15, lambda _: patch.setattr(torch, "save", full))
        api.train(*overrides, "run_dir=run")
    assert state_of("run")["step"] == 10
    assert_identical(api.train(*overrides, "run_dir=run"), api.train(*overrides, "run_dir=clean"))
    assert not Path("run/traceback.txt").exists()


def test_a_checkpoint_that_would_run_code_is_refused():
    torch.save({"format": 1, "learner": BC}, "checkpoint.pt")
    with pytest.raises(InputError, match="not a checkpoint"):
        checkpoint.load(Path("checkpoint.pt"))


@pytest.mark.parametrize(("last", "expected"), [(0, 10), (0.1, 10), (0.3, 20), (1, 20)])
def test_the_score_is_a_mean_of_the_last_evaluations(last, expected):
    returns = [0, 0, 90, 0, 0, 0, 50, 30, 20, 10]
    history = [{"step": 100 * (i + 1), "eval/return": value} for i, value in enumerate(returns)]
    assert scores([*history, {"step": 1001, "actor/loss": 1}], last)["return_mean"] == expected


def test_with_no_simulator_a_run_reports_held_out_errors():
    rows = corridor_rows(600)
    rows["actions"] = 40 + 10 * rows["observations"]
    file = ("env=none", *write("log.npz", **rows), *QUICK, "train.steps=200", "algo.actor_lr=1e-2")
    cloned, valued = (result_of(api.train(*file, *small(algo))) for algo in ("bc", "cql"))
    assert (cloned["return_mean"], cloned["normalized_score"], cloned["bellman_error"], cloned["data"]["heldout"]) == (
        None,
        None,
        None,
        60,
    )
    assert cloned["action_error"] < 0.01 and 0 < valued["bellman_error"] < 10


def valve_file():
    rng = np.random.default_rng(0)
    actions = rng.uniform([0, -2], [100, 2], (1000, 2))
    rewards = -np.abs((actions - [75, -1]) / [50, 2]).sum(1)
    observations = np.c_[rng.uniform(-1, 1, (1000, 2)), np.full(1000, 7)]
    return (
        "env.id=tests.toys:Valve-v0",
        *write("valve.npz", obs=observations, acts=actions, rews=rewards, terminals=np.ones(1000)),
    )


@pytest.mark.parametrize("algo", ["uwac", "uwac_released", "uwac_plus", "bear", "cql"])
def test_agents_beat_their_data_and_the_saved_policy_needs_only_torch(algo):
    faster = ("train.steps=400", "algo.actor_lr=3e-3", "algo.critic_lr=3e-3", "eval.episodes=20")
    extra = (
        ("algo.beta=0.1", "algo.entropy_weight=0.01")
        if algo == "cql"
        else ("algo.act_samples=100", "algo.mmd.threshold=0.5")
    )
    averaged = ["algo.actor_average=0.02"] if algo == "uwac_plus" else []
    directory = api.train(*valve_file(), *small(algo), *QUICK, *faster, *extra, *averaged)
    result = result_of(directory)
    assert result["return_mean"] > -0.5 and result["normalized_score"] is None  # Cloning the data would return -1.
    assert yaml.safe_load((directory / "config.yaml").read_text())["algo"]["critic_lr"] == 3e-3
    for rows in (1, 5):
        assert api.load_policy(directory)(torch.tensor([[0.0, 0, 7]] * rows)).shape == (rows, 2)
    assert str(ROOT).encode() not in (directory / "policy.pt2").read_bytes()
    if algo == "bear":
        program = (
            "import sys, torch; sys.modules.update(offrl=None, uwac=None); "
            f"print(*torch.export.load('{directory}/policy.pt2').module()(torch.tensor([[0.0, 0, 7]]))[0].tolist())"
        )
        action = np.array(subprocess.check_output([sys.executable, "-c", program], text=True).split(), float)
        assert (np.abs(action - [75, -1]) < [15, 0.6]).all()
